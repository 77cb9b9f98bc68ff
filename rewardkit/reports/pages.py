"""Self-contained HTML pages. Every value is escaped, and a page runs no script."""

from collections import defaultdict
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rewardkit.reports import tables
from rewardkit.reports.plots import interval_plot
from rewardkit.reports.results import Board, Item

_TEMPLATES = Environment(
    loader=PackageLoader("rewardkit.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def leaderboard_page(board: Board) -> str:
    examples: dict[str, list[tuple[str, Item]]] = defaultdict(list)
    for task in board.tasks:
        for standing in board.standings:
            for item in standing.items:
                if item.task == task:
                    examples[item.id].append((standing.model, item))
    plots = {
        task: interval_plot(task, {s.model: s.metrics[task] for s in board.standings if task in s.metrics})
        for task in board.tasks
    }
    return render("leaderboard.html", board=board, tables=tables, plots=plots, examples=examples.values())
