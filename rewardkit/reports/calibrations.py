"""The result of `rewardkit calibrate`, as text, JSON and a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rewardkit.reports.audits import listed, printable
from rewardkit.reports.findings import FORMAT, Cell, Figures, Section, figures_json
from rewardkit.reports.pages import render
from rewardkit.reports.tables import plain_table
from rewardkit.stats.calibration import Calibration

_HEADLINE = ("accuracy", "macro_f1", "cohen_kappa", "spearman")


@dataclass(frozen=True)
class Judged:
    name: str
    errors: Sequence[str]
    """Why each unscored item went unscored."""
    section: Section
    rules: Mapping[str, Calibration]


@dataclass(frozen=True)
class Study:
    kind: str
    people: Sequence[str]
    n: int
    among_people: Section
    judges: Sequence[Judged]

    @property
    def about(self) -> str:
        sides = " (A or 1 is the first response, B or 2 the second, 0 a tie)" * (self.kind == "pairwise")
        names = ", ".join(self.people[:12]) + ", ..." * (len(self.people) > 12)
        return f"{self.n:,} items with {self.kind} labels{sides} by {names}."

    @property
    def summary(self) -> Figures:
        rows: dict[str, dict[str, Cell]] = {}
        for judge in self.judges:
            found = figures_json([judge.section]).get("agreement", {})
            rows[judge.name] = {name: found[name]["with_consensus"] for name in _HEADLINE if name in found}
            rows[judge.name]["unscored"] = len(judge.errors)
        return Figures("judge", rows, "Each judge against people's consensus.", digits=2)


def as_json(study: Study) -> dict[str, Any]:
    def body(section: Section) -> dict[str, Any]:
        return {"findings": section.findings, "figures": figures_json([section])}

    return {
        "format": FORMAT,
        "kind": study.kind,
        "n": study.n,
        "people": {"names": study.people, **body(study.among_people)},
        "judges": {j.name: {"unscored": len(j.errors), **body(j.section)} for j in study.judges},
    }


def as_text(study: Study) -> str:
    blocks = [study.about]
    for section in (study.among_people, *(judge.section for judge in study.judges)):
        blocks.append(f"== {section.title} ==\n{listed(section.findings)}")
        blocks += [
            plain_table(figures.table()) for figures in section.figures if figures.key != "reliability"
        ]
    return printable("\n\n".join([*blocks, plain_table(study.summary.table())]))


def as_page(study: Study) -> str:
    return render("calibration.html", study=study)
