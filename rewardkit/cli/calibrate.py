"""`rewardkit calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Exit, Option

from rewardkit.cli import flags, terminal
from rewardkit.core.errors import InputError, unknown_name

if TYPE_CHECKING:
    from rewardkit.reports.calibrations import Study

_REPORT, _FIGURES = "report.html", "calibration.json"
_KINDS = ("pairwise", "binary", "rating", "category")


def calibrate(
    data: flags.DataPath,
    human: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="A person's labels; * matches any text. Default: human, annotator1, label...",
        ),
    ] = None,
    verdict: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A judge's verdicts. Default: judge, verdict, value..."),
    ] = None,
    recorded: Annotated[
        list[str] | None, Option(metavar="FILE", help="Take the verdicts from this file, matched by id.")
    ] = None,
    reward: Annotated[
        str | None, Option("--reward", metavar="REWARD", help="Score the items now with this.")
    ] = None,
    signal: Annotated[str | None, Option(metavar="NAME", help="Calibrate this part of --reward.")] = None,
    kind: Annotated[
        str | None,
        Option("--kind", metavar="KIND", help=f"{', '.join(_KINDS)}. Default: what the labels look like."),
    ] = None,
    unreadable: Annotated[
        str | None,
        Option(metavar="LABEL", help="Count unreadable recorded verdicts as this, not as unscored."),
    ] = None,
    epsilon: Annotated[
        float,
        Option(
            min=0, max=1, metavar="LEAD", help="A person's allowed lead in the alternative annotator test."
        ),
    ] = 0.2,
    out: Annotated[Path, Option(metavar="DIR", help="For the report and the fitted rules.")] = Path(
        "runs/calibrate"
    ),
    judge: flags.Judge = None,
    columns: flags.ColumnsOfAnyTable = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    dry_run: flags.DryRun = False,
    json: flags.Json = False,
) -> None:
    """Measure a judge against people's labels, and fit a threshold or mapping that a spec can load.

    \b
    Example:
      rewardkit calibrate labels.csv --human 'annotator*' --reward my-rubric.yaml
    """
    from rewardkit.data.writing import check_output, write_json, write_text
    from rewardkit.judging.pool import Pool
    from rewardkit.reports import calibrations
    from rewardkit.rewards.loading import load_into
    from rewardkit.validation.calibration import labels, sheets, study, verdicts

    if not reward and (signal or judge or base_url):
        raise InputError("--signal, --judge and --base-url are for use with --reward")
    if kind and kind not in _KINDS:
        raise InputError(f"--kind: {unknown_name('kind', kind, _KINDS)}")
    pool = Pool(flags.run_options(base_url, concurrency, max_cost, no_cache, dry_run=dry_run))
    check_output(out, folder=True)
    for name in (_REPORT, _FIGURES):
        check_output(out / name, [data, *(recorded or ())])
    people = labels.read_people(sheets.read_sheet(data), human or (), cast(Any, kind))
    judges = []
    if recorded or verdict or not reward:
        sources = [sheets.read_sheet(path) for path in recorded or ()] or [people.sheet]
        judges += verdicts.recorded(people, sources, verdict or (), unreadable)
    if reward:
        judges.append(verdicts.asked(people, load_into(pool, reward, judge), signal, terminal.progress))
    if dry_run:
        return terminal.report_estimate(pool.usage, json)

    result = study.study(people, judges, epsilon)
    summary = calibrations.as_json(result) | {"usage": terminal.usage_json(pool.usage)}
    files = _write_rules(result, out)
    for name, own in summary["judges"].items():
        own["files"] = files[name]
    if json:
        terminal.print_json(summary)
    else:
        print(f"\n{calibrations.as_text(result)}\n", flush=True)
    write_json(out / _FIGURES, summary)
    write_text(out / _REPORT, calibrations.as_page(result))
    terminal.say_usage(pool.usage)
    written = [out / _REPORT, out / _FIGURES, *(path for own in files.values() for path in own.values())]
    terminal.say_unscored(errors := [error for judged in result.judges for error in judged.errors])
    terminal.say(f"Wrote {', '.join(map(str, written))}")
    raise Exit(terminal.UNSCORED if errors else 0)


def _write_rules(result: "Study", out: Path) -> dict[str, dict[str, str]]:
    """The path of each judge's each rule."""
    from rewardkit.data.writing import file_name, write_json

    files: dict[str, dict[str, str]] = {}
    for judged in result.judges:
        files[judged.name] = {}
        for kind, rule in judged.rules.items():
            path = out / f"{file_name(judged.name)}.{kind}.json"
            about = f"{judged.name}, fitted on {result.n - len(judged.errors):,} labelled items"
            write_json(
                path,
                {"version": rule.version, "description": about, **rule.model_dump(exclude_defaults=True)},
            )
            files[judged.name][kind] = str(path)
    return files
