"""What trainers need to know of a reward to log it: its parts, its gates, and a batch's means."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from rewardkit.core.errors import Unscorable
from rewardkit.core.formula import Range
from rewardkit.core.score import Score
from rewardkit.rewards.recipe import Recipe, Router


@dataclass(frozen=True)
class Outline:
    signals: list[str]
    """Of all routes."""
    gates: dict[str, list[str]]
    """By route, "" for none: the verifiers that at 0 settle the value whatever the others say."""

    @classmethod
    def of(cls, plan: Recipe | Router) -> "Outline":
        recipes = list(plan.recipes())
        signals = dict.fromkeys(name for recipe in recipes for name in recipe.signals)
        return cls(list(signals), {recipe.route or "": _gates(recipe) for recipe in recipes})

    def measures(self, score: Score) -> dict[str, float]:
        """Everything about one score that is worth averaging. What it lacks is left out, never 0."""
        route = score.details.get("route", "")
        found = {f"parts/{name}": value for name, value in score.parts.items() if value is not None}
        found["unscored_rate"] = float(score.value is None)
        if gates := self.gates.get(route):
            found["gate_rate"] = float(all(score.parts.get(name) != 0 for name in gates))
        if score.value is not None:
            found |= {"value": score.value} | ({f"routes/{route}": score.value} if route else {})
        return found

    def columns(self, scores: Iterable[Score]) -> dict[str, list[float]]:
        columns = defaultdict(list)
        for score in scores:
            for name, value in self.measures(score).items():
                columns[name].append(value)
        return dict(sorted(columns.items()))


def bounds_of(plan: Recipe | Router) -> dict[str, Range]:
    """The limits of each of `Outline.measures`, over all routes."""
    found = defaultdict(list, unscored_rate=[(0.0, 1.0)], gate_rate=[(0.0, 1.0)])
    for recipe in plan.recipes():
        for name in ("value", f"routes/{recipe.route}"):
            found[name].append(recipe.formula.span(recipe.bounds))
        for name, bounds in recipe.bounds.items():
            found[f"parts/{name}"].append(bounds)
    return {name: (min(a[0] for a in spans), max(a[1] for a in spans)) for name, spans in found.items()}


def _gates(recipe: Recipe) -> list[str]:
    gates = []
    for name in recipe.verifiers:
        with suppress(Unscorable):
            closed = recipe.formula.value(recipe.bounds | {name: (0.0, 0.0)})
            if closed is not None and name in recipe.formula.names and len(recipe.formula.names) > 1:
                gates.append(name)
    return gates
