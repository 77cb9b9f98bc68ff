"""Merging runs into one ranking, if they can be compared."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from rewardkit.core.encoding import digest, to_json
from rewardkit.core.errors import InputError
from rewardkit.data.writing import write_text
from rewardkit.evals.runs import Run
from rewardkit.reports import tables
from rewardkit.reports.pages import leaderboard_page
from rewardkit.reports.results import Board, Comparison, Standing
from rewardkit.stats.intervals import mean_interval
from rewardkit.stats.paired import holm, paired_p_value

_FORMATS: dict[str, Callable[[Board], str]] = {
    ".csv": tables.as_csv,
    ".md": tables.as_markdown,
    ".html": leaderboard_page,
    ".json": lambda board: to_json(tables.as_json(board), indent=True).decode() + "\n",
}


def build_board(runs: Sequence[Run]) -> Board:
    """The same runs give the same board, in whatever order they come."""
    _check_comparable(runs)
    runs = sorted(runs, key=lambda run: (run.manifest.model, -len(run.manifest.protocol), _content(run)))
    tasks = sorted({task for run in runs for task in run.manifest.protocol})
    standings = sorted(_standings(runs), key=lambda standing: _rank(standing, tasks))
    comparisons = [comparison for task in tasks for comparison in _neighbours(standings, task)]
    notes = list(dict.fromkeys(note for run in runs for note in run.manifest.notes))
    return Board(runs[0].manifest.benchmark, tasks, standings, comparisons, notes)


def write_board(board: Board, path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a leaderboard is written as {', '.join(_FORMATS)}")
    write_text(path, _FORMATS[path.suffix.lower()](board))


def _check_comparable(runs: Sequence[Run]) -> None:
    seen: dict[tuple[str, str], dict[str, Run]] = defaultdict(dict)
    for run in runs:
        seen["benchmark", ""].setdefault(run.manifest.benchmark, run)
        seen["judge", ""].setdefault(run.manifest.judge, run)
        for task, protocol in run.manifest.protocol.items():
            for aspect, value in protocol.items():
                if value is not None:
                    seen[aspect, task].setdefault(value, run)
    conflicts = {
        aspect: " but ".join(
            f"{value} in {run.folder or run.manifest.model}" for value, run in values.items()
        )
        for (aspect, _), values in seen.items()
        if len(values) > 1
    }
    if conflicts:
        lines = "".join(f"\n  {aspect.replace('_', ' ')}: {which}" for aspect, which in conflicts.items())
        raise InputError(f"these runs cannot be ranked together, because they differ in{lines}")


def _standings(runs: Sequence[Run]) -> list[Standing]:
    """A model's runs of different tasks make one row. Another result for the same task gets its own."""
    rows: dict[str, Standing] = {}
    for run in runs:
        about = run.manifest
        new, old = (
            Standing(about.model, about.metrics, run.items, about.judge, about.cost),
            rows.get(about.model),
        )
        if old is None:
            rows[about.model] = new
        elif not about.protocol.keys() & old.metrics.keys():
            cost = None if old.cost is None or new.cost is None else old.cost + new.cost
            rows[about.model] = replace(
                old, metrics=old.metrics | new.metrics, items=old.items + new.items, cost=cost
            )
        elif not _results(new) <= _results(old):
            name = f"{about.model} ({digest(sorted(_results(new), key=str))[:6]})"
            rows.setdefault(name, replace(new, model=name))
    return list(rows.values())


def _results(standing: Standing) -> set[tuple[str, str, float | None, str]]:
    return {(item.id, item.task, item.value, item.response) for item in standing.items}


def _content(run: Run) -> tuple[int, str]:
    return sum(item.value is None for item in run.items), digest([run.items, run.manifest.cost])


def _value(standing: Standing, task: str) -> float | None:
    return standing.metrics[task].value if task in standing.metrics else None


def _rank(standing: Standing, tasks: Sequence[str]) -> tuple[int, float, str]:
    values = [value for task in tasks if (value := _value(standing, task)) is not None]
    return -len(values), -fmean(values or [0]), standing.model


def _neighbours(standings: Sequence[Standing], task: str) -> list[Comparison]:
    ranked = sorted((s for s in standings if _value(s, task) is not None), key=lambda s: _rank(s, [task]))
    pairs = [
        (higher.model, lower.model, _differences(higher, lower, task)) for higher, lower in pairwise(ranked)
    ]
    p_values = holm([paired_p_value(differences) for _, _, differences in pairs])
    return [
        Comparison(task, higher, lower, len(differences), mean_interval(differences), p_value)
        for (higher, lower, differences), p_value in zip(pairs, p_values, strict=True)
    ]


def _differences(higher: Standing, lower: Standing, task: str) -> list[float]:
    a, b = (
        {i.id: i.value for i in s.items if i.task == task and i.value is not None} for s in (higher, lower)
    )
    return [a[key] - b[key] for key in sorted(a.keys() & b.keys())]
