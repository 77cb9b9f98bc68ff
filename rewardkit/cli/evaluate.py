"""`rewardkit eval`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rewardkit.cli import flags, terminal
from rewardkit.cli.leaderboard import show
from rewardkit.core.errors import InputError

_LIST_FLAGS = ("--generations", "--recorded")
_REAL_JUDGES = """For a real judge, add one of these to `rewardkit eval {benchmark}`:
  --judge claude-sonnet-4-6    (with ANTHROPIC_API_KEY set)
  --judge openai:Qwen/Qwen3-32B --base-url http://localhost:8000/v1"""


def evaluate(
    benchmark: Annotated[str, Argument(metavar="BENCHMARK", help="See `rewardkit list`.")],
    data: Annotated[
        str | None,
        Option(metavar="PATH", help="A file or folder, hub:NAME or sample. Default: the benchmark's own."),
    ] = None,
    model: flags.Model = None,
    generations: Annotated[
        list[str] | None, Option(metavar="PATH...", help="Score these files or folders, or hub:NAME.")
    ] = None,
    recorded: Annotated[
        list[str] | None,
        Option(metavar="PATH...", help="Rescore the benchmark's own saved outputs, with no model call."),
    ] = None,
    reward: Annotated[
        str | None,
        Option(
            "--reward",
            metavar="REWARD",
            help="The reward to test on a judge benchmark or email-trust, or to grade `rubric` by.",
        ),
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="PATH", help="mt-bench: compare with these answers instead of rating.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="NAME", help="ablationbench: 1 or 2. lm-eval: tasks, with commas between.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: runs/BENCHMARK.")] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="The model's name on the leaderboard.")] = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N examples.")] = None,
    prompts: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="For --model. ablationbench: a folder with task1.txt and task2.txt, or upstream's script. "
            "agent-safety: a training config.",
        ),
    ] = None,
    max_tokens: Annotated[
        int | None, Option(min=1, metavar="N", help="For --model. Default: the protocol's.")
    ] = None,
    history: Annotated[
        str | None, Option(metavar="MODE", help="agent-safety: full (the default) or evidence.")
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            min=0, max=100, metavar="RISK", help="agent-safety: an ASK flags from this risk. Default: 50."
        ),
    ] = None,
    max_turns: Annotated[int | None, Option(min=1, metavar="N", help="episodes: default 15.")] = None,
    annotations: Annotated[
        str | None, Option(metavar="FILE", help="email-trust: annotators' scores, for kappa.")
    ] = None,
    model_base_url: flags.ModelBaseUrl = None,
    judge: flags.Judge = None,
    columns: flags.ColumnsOfAnyTable = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    batch: flags.Batch = False,
    dry_run: flags.DryRun = False,
    json: flags.Json = False,
) -> None:
    """Run a benchmark, and write run folders, a leaderboard and a report.

    A judge benchmark tests --judge or --reward. The others grade the responses of --model or in
    --generations; ablationbench without either scores a small bundled sample.

    \b
    Example:
      rewardkit eval ablationbench --generations a.jsonl b.jsonl --judge claude-sonnet-4-6
      rewardkit eval rubric --data prompts.jsonl --generations a.jsonl b.jsonl --reward my-rubric.yaml
      rewardkit eval llmbar --judge claude-sonnet-4-6
    """
    from rewardkit.data.writing import check_output
    from rewardkit.evals import BENCHMARKS
    from rewardkit.evals.job import Job
    from rewardkit.evals.leaderboard import build_board, write_board
    from rewardkit.evals.running import weak_judge_note
    from rewardkit.evals.runs import write_run
    from rewardkit.judging.policies import resolve_policy
    from rewardkit.judging.pool import Pool, default_judge
    from rewardkit.judging.specs import resolve_judge

    run_benchmark = BENCHMARKS.get(benchmark)
    if sum(map(bool, (model, generations, recorded))) > 1:
        raise InputError("give only one of --model, --generations and --recorded")
    if recorded and judge:
        terminal.say("--recorded calls no model, so --judge is not used.")
    if not model and (prompts or max_tokens or model_base_url):
        raise InputError("--prompts, --max-tokens and --model-base-url are for use with --model")
    out = out or Path("runs", benchmark)
    check_output(out, folder=True)
    options = flags.run_options(base_url, concurrency, max_cost, no_cache, batch=batch, dry_run=dry_run)
    job = Job(
        Pool(options),
        resolve_judge(judge) if judge else default_judge(),
        terminal.progress,
        data=data,
        model=resolve_policy(model, model_base_url) if model else None,
        generations=generations or (),
        task=task,
        prompts=prompts,
        max_tokens=max_tokens,
        limit=limit,
        name=name,
        recorded=recorded or (),
        reward=reward,
        baseline=baseline,
        history=history,
        threshold=threshold,
        max_turns=max_turns,
        annotations=annotations,
        judge_was_named=bool(judge),
    )
    runs = []
    for run in run_benchmark(job):
        run.folder = None if dry_run else write_run(run, out)
        runs.append(run)
    if dry_run:
        return terminal.report_estimate(job.pool.usage, json)

    board = build_board(runs)
    show(board, json)
    for file in ("leaderboard.csv", "leaderboard.md", "report.html"):
        write_board(board, out / file)
    if any(note in board.notes for note in weak_judge_note(job.judge)):
        terminal.say(_REAL_JUDGES.format(benchmark=benchmark))
    terminal.say_usage(job.pool.usage)
    errors = [item.error for run in runs for item in run.items if item.error]
    if not recorded:
        terminal.say_unscored(errors)
    elif errors:
        terminal.say(f"{len(errors):,} unscored in the saved outputs, such as: {errors[0]}")
    terminal.say(f"Wrote {out / 'leaderboard.csv'}, {out / 'leaderboard.md'} and {out / 'report.html'}")
    raise Exit(terminal.UNSCORED if errors else 0)


def spread_lists(arguments: list[str]) -> list[str]:
    """Turn `--generations a b`, as a shell's `*` leaves it, into the repeated flags that typer reads."""
    spread: list[str] = []
    flag = None
    for argument in arguments:
        if argument.startswith("-") and argument != "-":
            flag = next((name for name in _LIST_FLAGS if argument.partition("=")[0] == name), None)
        elif flag and spread[-1] != flag:
            spread.append(flag)
        spread.append(argument)
    return spread
