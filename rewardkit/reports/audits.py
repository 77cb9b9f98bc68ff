"""The result of `rewardkit validate`, as text, JSON and a page."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rewardkit.reports.findings import FORMAT, Finding, Section, figures_json, worst_first
from rewardkit.reports.pages import render
from rewardkit.reports.tables import plain_table

_WIDTH = 110


@dataclass(frozen=True)
class Route:
    name: str | None
    """None for a reward without routes."""
    formula: str
    sections: list[Section]


@dataclass(frozen=True)
class Audit:
    reward: str
    n: int
    errors: Sequence[str]
    """Why each unscored row went unscored."""
    general: list[Finding]
    routes: list[Route]

    @property
    def findings(self) -> list[Finding]:
        own = (
            replace(finding, message=f"[{route.name}] {finding.message}") if route.name else finding
            for route in self.routes
            for section in route.sections
            for finding in section.findings
        )
        return worst_first([*self.general, *own])

    @property
    def passed(self) -> bool:
        return all(finding.severity != "fail" for finding in self.findings)

    @property
    def verdict(self) -> str:
        kinds = [f.severity if f.checked or f.severity == "fail" else "skip" for f in self.findings]
        words = {"fail": "failed", "warn": "warned", "ok": "ok", "skip": "not checked"}
        tally = ", ".join(f"{kinds.count(kind)} {word}" for kind, word in words.items() if kind in kinds)
        untaught = any(f.check == "spread" and not f.checked for f in self.findings)
        passed = "passed, but whether it will teach was not checked" if untaught else "passed"
        return f"{self.reward} {passed if self.passed else 'FAILED'}: {tally}"


def as_json(audit: Audit) -> dict[str, Any]:
    routes = [
        {
            "route": route.name,
            "formula": route.formula,
            "figures": figures_json(route.sections),
            "examples": [example for section in route.sections for example in section.examples],
        }
        for route in audit.routes
    ]
    return {
        "format": FORMAT,
        "reward": audit.reward,
        "passed": audit.passed,
        "findings": audit.findings,
        "n": audit.n,
        "unscored": len(audit.errors),
        "routes": routes,
    }


def as_text(audit: Audit) -> str:
    blocks = [f"{audit.verdict} ({audit.n:,} rows, {len(audit.errors):,} unscored)", listed(audit.findings)]
    blocks += [
        f"{route.name or ''}\n{plain_table(figures.table())}".lstrip("\n")
        for route in audit.routes
        for section in route.sections
        for figures in section.figures
        if figures.key == "comparison"
    ]
    return printable("\n\n".join(blocks))


def as_page(audit: Audit) -> str:
    return render("audit.html", audit=audit)


def listed(findings: Iterable[Finding]) -> str:
    lines = []
    for finding in findings:
        # One line for a message, however long, so that a log can be searched for it.
        lines.append(f"{finding.severity.upper():4}  {finding.check}: {' '.join(finding.message.split())}")
        lines += textwrap.wrap(finding.advice, _WIDTH, initial_indent="      -> ", subsequent_indent=" " * 9)
    return "\n".join(lines)


def printable(text: str) -> str:
    """Messages can hold users' names and labels, which must not drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
