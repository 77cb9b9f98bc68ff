"""A leaderboard as CSV, Markdown, JSON and terminal text."""

import re
from collections.abc import Sequence
from typing import Any

from rewardkit.data.writing import csv_text
from rewardkit.reports.results import Board, Standing
from rewardkit.stats.intervals import Estimate

Table = list[list[str]]
"""A header row, then the rows."""


def as_csv(board: Board) -> str:
    def columns(standing: Standing, names: Sequence[str]) -> dict[str, float | None]:
        estimates = {name: standing.metrics.get(name, Estimate(None)) for name in names}
        return {
            name + suffix: None if number is None else round(number, 4)
            for name, e in estimates.items()
            for suffix, number in (("", e.value), ("_low", e.low), ("_high", e.high))
        }

    return csv_text(
        [
            {"model": s.model, **columns(s, board.tasks), "n": s.n, "unscored": s.unscored, "judge": s.judge}
            | {"cost": None if s.cost is None else round(s.cost, 6), "source": s.source}
            | ({"part": s.part} if any(board.parts) else {})
            | columns(s, board.other_metrics)
            for s in board.standings
        ]
    )


def as_json(board: Board) -> dict[str, Any]:
    rows = [
        {
            "model": s.model,
            "n": s.n,
            "unscored": s.unscored,
            "metrics": s.metrics,
            "judge": s.judge,
            "cost": s.cost,
            "source": s.source,
            "part": s.part,
            "details": s.details,
        }
        for s in board.standings
    ]
    return {"benchmark": board.benchmark, "rows": rows}


def as_markdown(board: Board) -> str:
    parts = [f"# {_escaped(board.benchmark)}", *map(_escaped, board.notes), markdown_table(main_table(board))]
    judged_by = f" Judge: {_escaped(judges(board))}." if judges(board) else ""
    parts.append(f"Brackets hold 95% intervals.{judged_by}")
    for section in board.sections:
        if section.table:
            parts += [f"## {section.title}", section.text, markdown_table(section.table)]
    if board.comparisons:
        parts += ["## Neighbours", markdown_table(comparison_table(board))]
    return "\n\n".join(parts) + "\n"


def main_table(board: Board) -> Table:
    rows = board.standings
    columns = {"model": [s.model for s in rows]}
    columns |= {name: _figures(board, name, "not run") for name in board.tasks}
    columns |= {name: _figures(board, name) for name in board.beside}
    columns |= {"n": [str(s.n) for s in rows], "unscored": [_unscored(s) for s in rows]}
    columns["cost"] = [_dollars(s.cost) for s in rows]
    if any(s.recorded for s in rows):
        columns["source"] = [s.source for s in rows]
    if len(board.parts) > 1:
        columns["part"] = [s.part for s in rows]
    return _transposed([[name, *cells] for name, cells in columns.items()])


def other_metrics_table(board: Board) -> Table:
    """The longer side runs down the page."""
    names = [name for name in board.other_metrics if name not in board.beside]
    table = [["model", *(s.model for s in board.standings)], *([n, *_figures(board, n)] for n in names)]
    if len(names) <= max(5, len(board.standings)):
        return _transposed(table)
    return [["figure", *table[0][1:]], *table[1:]]


def comparison_table(board: Board) -> Table:
    rows = [
        [
            c.task,
            c.higher,
            c.lower,
            c.difference.text(board.digits.get(c.task, 1)),
            str(c.n),
            f"{c.p_value:.2g}",
            c.verdict,
        ]
        for c in board.comparisons
    ]
    return [["task", "higher", "lower", "difference", "n", "p", "verdict"], *rows]


def judges(board: Board) -> str:
    return ", ".join(dict.fromkeys(standing.judge for standing in board.standings if standing.judge))


def markdown_table(table: Table) -> str:
    header, *rows = ([_escaped(cell) for cell in row] for row in table)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def plain_table(table: Table) -> str:
    """Aligned columns that are never cut or wrapped, so that a log keeps every digit."""
    from rich.cells import cell_len

    table = [["".join(c if c.isprintable() else "?" for c in cell) for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    header, *rows = (
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in table
    )
    return "\n".join([header, "  ".join("-" * width for width in widths), *rows])


def _figures(board: Board, name: str, absent: str = "n/a") -> list[str]:
    digits = board.digits.get(name, 1)
    return [s.metrics[name].text(digits) if name in s.metrics else absent for s in board.standings]


def _transposed(table: Table) -> Table:
    return [list(row) for row in zip(*table, strict=True)]


def _unscored(standing: Standing) -> str:
    if standing.unscored is None:
        return "unknown"
    return f"{standing.unscored} ({standing.unscored / standing.n:.1%})" if standing.unscored else "0"


def _dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def _escaped(text: str) -> str:
    """Brackets are harmless unless a link's target follows them."""
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*|~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]", r"\\\g<0>", text)
