"""Plots as images that live inside a page."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rewardkit.core.encoding import well_formed
from rewardkit.stats.intervals import Estimate

ACCENT = "#2458a6"
_STYLE = {
    "svg.hashsalt": "rewardkit",  # the same input gives the same bytes
    "svg.fonttype": "none",  # the browser sets the text, so that every script is shaped properly
    "text.parse_math": False,  # a `$` in a model's name is not TeX
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e6ea",
}


class Plot:
    """The `axes` to draw on and, after the `with` block, the `image` for an `<img src>`."""

    axes: Any
    image: str


@contextmanager
def plotting(width: float, height: float) -> Iterator[Plot]:
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, plot, svg = Figure((width, height), layout="constrained"), Plot(), io.BytesIO()
        plot.axes = figure.subplots()
        yield plot
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    plot.image = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def interval_plot(title: str, estimates: Mapping[str, Estimate]) -> str:
    """A dot and a whisker for each name, from the top down."""
    with plotting(5.4, 1.0 + 0.34 * len(estimates)) as plot:
        for row, estimate in enumerate(estimates.values()):
            if estimate.low is not None:
                plot.axes.plot([estimate.low, estimate.high], [row, row], color=ACCENT, linewidth=2)
            if estimate.value is not None:
                plot.axes.plot(estimate.value, row, "o", color=ACCENT)
        plot.axes.set_yticks(range(len(estimates)), [_label(name) for name in estimates])
        plot.axes.set_ylim(len(estimates) - 0.4, -0.6)
        plot.axes.set_title(title, loc="left")
        plot.axes.grid(axis="x")
    return plot.image


def _label(name: str, limit: int = 30) -> str:
    name = "".join(character for character in well_formed(name) if character.isprintable())
    return name if len(name) <= limit else "…" + name[1 - limit :]
