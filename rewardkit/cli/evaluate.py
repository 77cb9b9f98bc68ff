"""`rewardkit eval`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rewardkit.cli import flags, terminal
from rewardkit.cli.leaderboard import show
from rewardkit.core.errors import InputError

_LIST_FLAGS = ("--generations",)
_REAL_JUDGES = """For a real judge, add one of these to `rewardkit eval {benchmark}`:
  --judge claude-sonnet-4-6    (with ANTHROPIC_API_KEY set)
  --judge openai:Qwen/Qwen3-32B --base-url http://localhost:8000/v1"""


def evaluate(
    benchmark: Annotated[str, Argument(metavar="BENCHMARK", help="See `rewardkit list`.")],
    data: Annotated[
        str | None,
        Option(metavar="PATH", help="A file or folder, hub:200 (the default), hub:1000 or sample."),
    ] = None,
    model: flags.Model = None,
    generations: Annotated[
        list[str] | None, Option(metavar="PATH...", help="Score these files or folders, or hub:NAME.")
    ] = None,
    task: Annotated[str | None, Option(metavar="1|2", help="One task. Default: both.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: runs/BENCHMARK.")] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="The model's name on the leaderboard.")] = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N examples.")] = None,
    prompts: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="Templates for --model: a folder with task1.txt and task2.txt, or upstream's script.",
        ),
    ] = None,
    max_tokens: Annotated[
        int | None, Option(min=1, metavar="N", help="For --model. Default: the protocol's.")
    ] = None,
    model_base_url: flags.ModelBaseUrl = None,
    judge: flags.Judge = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    batch: flags.Batch = False,
    dry_run: flags.DryRun = False,
    json: flags.Json = False,
) -> None:
    """Run a benchmark, and write run folders, a leaderboard and a report.

    Without --model or --generations, it scores a small bundled sample.

    \b
    Example:
      rewardkit eval ablationbench --generations a.jsonl b.jsonl --judge claude-sonnet-4-6
    """
    from rewardkit.data.writing import check_output
    from rewardkit.evals import BENCHMARKS
    from rewardkit.evals.job import Job
    from rewardkit.evals.leaderboard import build_board, write_board
    from rewardkit.evals.runs import write_run
    from rewardkit.judging.policies import resolve_policy
    from rewardkit.judging.pool import Pool, default_judge, run_options
    from rewardkit.judging.specs import models_of, resolve_judge

    run_benchmark = BENCHMARKS.get(benchmark)
    if model and generations:
        raise InputError("give --model or --generations, not both")
    if not model and (prompts or max_tokens or model_base_url):
        raise InputError("--prompts, --max-tokens and --model-base-url are for use with --model")
    out = out or Path("runs", benchmark)
    check_output(out, folder=True)
    options = run_options(
        base_url=base_url,
        concurrency=concurrency,
        max_cost=max_cost,
        cache=not no_cache,
        batch=batch,
        dry_run=dry_run,
    )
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
    if all(spec.backend == "nli" for spec in models_of(job.judge)):
        terminal.say(_REAL_JUDGES.format(benchmark=benchmark))
    terminal.say_usage(job.pool.usage)
    errors = [item.error for run in runs for item in run.items if item.error]
    terminal.say_unscored(errors)
    terminal.say(f"Wrote {out / 'leaderboard.csv'} and {out / 'report.html'}")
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
