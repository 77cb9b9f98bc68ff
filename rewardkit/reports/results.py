"""The plain results that leaderboards are drawn from."""

from dataclasses import dataclass, field

from rewardkit.stats.intervals import Estimate

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Reason:
    """One line of a judge's rationale."""

    label: str
    score: float | None = None
    text: str = ""


@dataclass(frozen=True)
class Item:
    """One model's result on one task of one example."""

    id: str
    task: str
    value: float | None
    """On the scale of the task's metric, which is the mean of these."""
    error: str | None = None
    title: str = ""
    response: str = ""
    reasons: list[Reason] = field(default_factory=list)
    truncated: bool = False


@dataclass(frozen=True)
class Standing:
    model: str
    metrics: dict[str, Estimate]
    items: list[Item]
    judge: str
    cost: float | None
    """Dollars for all the replies behind the row, cached or not; None when a price is unknown."""

    @property
    def n(self) -> int:
        return len({item.id for item in self.items})

    @property
    def unscored(self) -> int:
        """Examples that lack a score in any task."""
        return len({item.id for item in self.items if item.value is None})


@dataclass(frozen=True)
class Comparison:
    """Two neighbours in one task, on the examples that both have a score for."""

    task: str
    higher: str
    lower: str
    n: int
    difference: Estimate
    p_value: float
    """Corrected for the number of neighbours in the task."""

    @property
    def verdict(self) -> str:
        if self.p_value >= SIGNIFICANCE:
            return "cannot be told apart"
        return "really differ" if (self.difference.value or 0) > 0 else "really differ, the other way round"


@dataclass(frozen=True)
class Board:
    benchmark: str
    tasks: list[str]
    standings: list[Standing]
    comparisons: list[Comparison]
    notes: list[str]

    @property
    def other_metrics(self) -> list[str]:
        return sorted({name for standing in self.standings for name in standing.metrics} - {*self.tasks})
