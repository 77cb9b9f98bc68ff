"""`rewardkit score`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from rewardkit.cli import flags, terminal
from rewardkit.core.errors import InputError


def score(
    reward: flags.RewardName,
    data: flags.DataPath,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="A .jsonl, .json, .csv or .tsv file. Default: standard output."),
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add each signal's reasons, as `details`.")] = False,
    judge: flags.Judge = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    batch: flags.Batch = False,
    dry_run: flags.DryRun = False,
    json: flags.Json = False,
) -> None:
    """Score every row of a table: one {id, value, parts, error} for each, in order.

    \b
    Example:
      rewardkit score my-rubric.yaml replies.csv --out scores.jsonl
    """
    from rewardkit.data.writing import check_output, table_writer
    from rewardkit.judging.pool import Pool
    from rewardkit.rewards.loading import load_into
    from rewardkit.stats.intervals import mean_interval

    options = flags.run_options(base_url, concurrency, max_cost, no_cache, batch=batch, dry_run=dry_run)
    loaded = load_into(Pool(options), reward, judge)
    if out:
        check_output(out, [data, reward, judge or reward])
        write = table_writer(out)
    samples = list(loaded._samples(data))
    loaded._check(samples)  # so that a bad row is the only message
    with terminal.progress("Scoring", len(samples)) as advance:
        scores = loaded.score(samples, progress=advance)
    if dry_run:
        return terminal.report_estimate(loaded.usage, json)

    rows: list[dict[str, Any]] = [
        {"id": position if sample.id is None else sample.id, **result.to_row(explain=explain)}
        for position, (sample, result) in enumerate(zip(samples, scores, strict=True))
    ]
    if out:
        try:
            write(rows)
        except InputError:
            if not json:
                terminal.say(f"{out} could not be written, so the scores go to standard output.")
                _print_rows(rows)
            raise
    elif not json:
        _print_rows(rows)
    values = [result.value for result in scores if result.value is not None]
    mean, unscored = mean_interval(values), len(scores) - len(values)
    terminal.say(f"{len(values):,} scored, {unscored:,} unscored; mean {mean.text(3)}")
    terminal.say_usage(loaded.usage)
    terminal.say_unscored(result.error for result in scores if result.error)
    if json:
        summary = {"reward": loaded.name, "n": len(scores), "unscored": unscored, "mean": mean}
        terminal.print_json(
            summary | {"usage": terminal.usage_json(loaded.usage)} | ({} if out else {"rows": rows})
        )
    raise Exit(terminal.UNSCORED if unscored else 0)


def _print_rows(rows: list[dict[str, Any]]) -> None:
    for row in rows:
        terminal.print_json(row)
