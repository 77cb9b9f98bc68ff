"""`rewardkit optimize` and `rewardkit distill`."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from rewardkit.cli import flags, terminal
from rewardkit.cli.allocator import keep_freed_memory
from rewardkit.core.errors import InputError

if TYPE_CHECKING:
    from rewardkit.tuning.bench import Bench

Config = Annotated[
    str, Argument(metavar="CONFIG", help="A YAML file (see examples/trust), or a reward such as email-trust.")
]
Data = Annotated[str | None, Option(metavar="PATH", help="The chains: a table, mail files, or sample.")]
Gold = Annotated[str | None, Option(metavar="PATH", help="The gold set. Default: a tenth of the data.")]
Teacher = Annotated[str | None, Option("--judge", metavar="SPEC", help="The teacher: any judge.")]
MaxMinutes = Annotated[float | None, Option(min=0.001, metavar="N", help="Pause the run after this long.")]


def optimize(
    config: Config,
    data: Data = None,
    gold: Gold = None,
    out: flags.RunFolder = None,
    overrides: flags.Overrides = None,
    judge: Teacher = None,
    proposer: Annotated[
        str | None, Option(metavar="SPEC", help="The model that writes edits. Default: the teacher.")
    ] = None,
    no_distill: Annotated[bool, Option("--no-distill", help="Stop once the soft labels are frozen.")] = False,
    columns: flags.ColumnsOfAnyTable = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    max_minutes: MaxMinutes = None,
    no_cache: flags.NoCache = False,
    dry_run: flags.DryRun = False,
    json: flags.Json = False,
) -> None:
    """Improve a multi-axis judge's prompt under three gates, and then distil it. It resumes.

    \b
    Example:
      rewardkit optimize email-trust --data chains.jsonl --judge claude-haiku-4-5 --max-cost 20
    """
    from rewardkit.tuning import soft_labels, stages
    from rewardkit.tuning.config import read_config
    from rewardkit.tuning.search import PromptSearch, tuned_teacher

    named = {"data": data, "gold": gold, "teacher": judge, "proposer": proposer}
    settings, raw = read_config(config, named, overrides or ())
    options = flags.run_options(base_url, concurrency, max_cost, no_cache, dry_run=dry_run)
    out = out or Path("runs", Path(config).stem)
    bench, writer = stages.set_up(settings, options, out, max_minutes, terminal.say, terminal.progress)
    search = PromptSearch(bench, writer)
    if dry_run:
        search.estimate()
        terminal.say(f"This is for one experiment, of at most {settings.search.experiments + 1}.")
        return terminal.report_estimate(bench.pool.usage, json)
    try:
        students = None if no_distill else stages.prepare_students(bench, raw)
    except InputError as error:
        raise InputError(f"{error}\nTo search the prompt alone, add --no-distill.") from None

    def work() -> bool:
        search.run()
        return students() if students else bool(soft_labels.freeze(bench, tuned_teacher(bench)))

    return _run(bench, work, json)


def distill(
    config: Config,
    data: Data = None,
    gold: Gold = None,
    out: flags.RunFolder = None,
    overrides: flags.Overrides = None,
    judge: Teacher = None,
    columns: flags.ColumnsOfAnyTable = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    max_minutes: MaxMinutes = None,
    no_cache: flags.NoCache = False,
    dry_run: flags.DryRun = False,
    json: flags.Json = False,
) -> None:
    """Train small students on a teacher's soft labels or the data's own: dense, then MoE. It resumes.

    \b
    Example:
      rewardkit distill email-trust --data emails.jsonl --set student.targets=labels
    """
    from rewardkit.tuning import soft_labels, stages
    from rewardkit.tuning.config import read_config
    from rewardkit.tuning.search import tuned_teacher

    settings, raw = read_config(config, {"data": data, "gold": gold, "teacher": judge}, overrides or ())
    options = flags.run_options(base_url, concurrency, max_cost, no_cache, dry_run=dry_run)
    out = out or Path("runs", Path(config).stem)
    bench, _ = stages.set_up(settings, options, out, max_minutes, terminal.say, terminal.progress)
    students = stages.prepare_students(bench, raw)
    if not dry_run:
        return _run(bench, students, json)
    if asked := soft_labels.unanswered(bench):
        bench.assess("Counting", bench.teacher, tuned_teacher(bench), asked)
    return terminal.report_estimate(bench.pool.usage, json)


def _run(bench: "Bench", work: Callable[[], bool], as_json: bool) -> None:
    from rewardkit.reports.tables import plain_table
    from rewardkit.tuning import report, stages
    from rewardkit.tuning.bench import Paused

    keep_freed_memory()
    notes, code = stages.notes(bench), 0
    try:
        with redirect_stdout(sys.stderr):
            if not work():
                code = terminal.CHECK_FAILED
                notes.append(
                    "No dense student converged, so none was tested; add changes to `student.dense`."
                )
    except Paused as pause:
        code = terminal.UNSCORED
        notes.append(f"Paused, because {pause}. The same command resumes.")
    finally:
        if ledgers := report.ledgers_in(bench.out):
            report.write_page(bench.out, ledgers, notes)
    if as_json:
        terminal.print_json(report.as_json(ledgers) | {"usage": terminal.usage_json(bench.pool.usage)})
    for stage, ledger in ledgers.items():
        if not as_json:
            tables = [report.experiment_table(ledger), *[report.test_table(ledger)] * bool(ledger.tested)]
            print("\n\n".join([f"\n{report.TITLES[stage]}", *map(plain_table, tables)]))
        notes += report.warnings(ledger)
    for note in notes:
        terminal.say(note)
    terminal.say_usage(bench.pool.usage)
    made = [bench.out / name for name in ("best.yaml", "student", stages.CASCADE, "report.html")]
    if written := [str(path) for path in made if path.exists()]:
        terminal.say(f"Wrote {', '.join(written)}")
    raise Exit(code)
