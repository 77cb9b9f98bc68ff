"""People's labels as numbers, on the scale that they turn out to have."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rewardkit.core.columns import as_number, cell, find_column, is_blank, plain_name
from rewardkit.core.errors import InputError, excerpt
from rewardkit.stats.agreement import majority
from rewardkit.stats.clustered import Array
from rewardkit.stats.groups import numbered
from rewardkit.validation.calibration.sheets import PEOPLE, Sheet

Kind = Literal["pairwise", "binary", "rating", "category"]
FIRST, TIE, SECOND = 1.0, 0.5, 0.0

_SIDES = {
    **dict.fromkeys(("a", "model_a", "response_a", "response1", "first", "a>b", "a>>b"), FIRST),
    **dict.fromkeys(("b", "model_b", "response_b", "response2", "second", "b>a", "b>>a"), SECOND),
    **dict.fromkeys(("tie", "draw", "a=b", "tie_(bothbad)"), TIE),
}
_NUMBERED_SIDES = {1.0: FIRST, 2.0: SECOND, 0.0: TIE}
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "pass", "good", "correct"), 1.0),
    **dict.fromkeys(("false", "no", "fail", "bad", "incorrect"), 0.0),
}
_PAIR_COLUMNS = [
    (f"{stem}{first}", f"{stem}{second}")
    for stem in ("response", "output", "answer")
    for first, second in (("_a", "_b"), ("1", "2"), ("_1", "_2"))
]
_MOSTLY = 0.8  # so that a few typos are reported, and do not turn ratings into categories


@dataclass(frozen=True)
class Scale:
    kind: Kind
    categories: tuple[str, ...] = ()

    def read(self, label: Any) -> float:
        """NaN for what is no label of this kind. `binary` takes any number: a judge may give scores."""
        word, number = _word(label), _number(label)
        if self.kind == "pairwise":
            return _SIDES.get(word, _NUMBERED_SIDES.get(number, math.nan))
        if self.kind == "category":
            return float(self.categories.index(word)) if word in self.categories else math.nan
        return _TRUTHS.get(word, number) if self.kind == "binary" else number

    def name(self, value: float) -> str:
        if self.kind == "pairwise":
            return {FIRST: "first", TIE: "tie", SECOND: "second"}[value]
        return self.categories[int(value)] if self.kind == "category" else f"{value:g}"


@dataclass(frozen=True)
class People:
    sheet: Sheet
    """Only the items that somebody labelled."""
    names: list[str]
    scale: Scale
    labels: Array
    """Items by people."""

    @property
    def ordered(self) -> bool:
        return self.scale.kind == "rating"

    @cached_property
    def levels(self) -> Array:
        return np.unique(self.labels[~np.isnan(self.labels)])

    @cached_property
    def means(self) -> Array:
        means: Array = np.nanmean(self.labels, axis=1)
        return means

    @cached_property
    def consensus(self) -> Array:
        """The majority's label, unknown where there is none. For ratings, the lower median."""
        if not self.ordered:
            return majority(self.labels)
        middle = ((~np.isnan(self.labels)).sum(1) - 1) // 2
        medians: Array = np.sort(self.labels, axis=1)[np.arange(len(middle)), middle]
        return medians

    @cached_property
    def clusters(self) -> Array:
        """Items of one `group` are resampled together."""
        groups = (cell(row.cells, "group") for row in self.sheet.items.values())
        return numbered(n if is_blank(group) else str(group) for n, group in enumerate(groups))

    @cached_property
    def pair_columns(self) -> tuple[str, str] | None:
        return _pair_columns(next(iter(self.sheet.items.values())).cells)


def read_people(sheet: Sheet, columns: Sequence[str], kind: Kind | None) -> People:
    names = sheet.matching(columns, PEOPLE)
    unmatched = [pattern for pattern in columns if not sheet.matching([pattern], ())]
    if unmatched or not names:
        what = (
            f"no column matches --human {unmatched[0]}" if unmatched else "name people's columns with --human"
        )
        raise InputError(f"{sheet.path}: {what}; the columns are: {', '.join(sheet.columns[:30])}")
    items = {
        item: row for item, row in sheet.items.items() if not all(is_blank(row.cells.get(n)) for n in names)
    }
    if not items:
        raise InputError(f"{sheet.path}: {', '.join(names)} hold no labels")
    given = [label for row in items.values() for name in names if not is_blank(label := row.cells.get(name))]
    kind = kind or _kind(given, sheet)
    scale = Scale(kind, tuple(sorted({_word(label) for label in given})) if kind == "category" else ())
    labels = [
        [_label(scale, row.source, name, row.cells.get(name)) for name in names] for row in items.values()
    ]
    return People(replace(sheet, items=items), names, scale, np.array(labels))


def _kind(labels: Sequence[Any], sheet: Sheet) -> Kind:
    words, numbers = [_word(label) for label in labels], np.array([_number(label) for label in labels])
    if np.mean([word in _SIDES for word in words]) > _MOSTLY:
        return "pairwise"
    if _pair_columns(next(iter(sheet.items.values())).cells) and np.isin(numbers, (0, 1, 2)).mean() > _MOSTLY:
        if 2 not in numbers:
            raise InputError(f"{sheet.path}: 0 and 1 could name either response; write A, B and tie")
        return "pairwise"
    numeric = numbers[~np.isnan(numbers)]
    if np.isin(numeric, (0, 1)).all() and sum(w in _TRUTHS for w in words) + len(numeric) > _MOSTLY * len(
        words
    ):
        return "binary"
    return "rating" if len(numeric) > _MOSTLY * len(words) else "category"


def _label(scale: Scale, source: str, column: str, label: Any) -> float:
    if is_blank(label):
        return math.nan
    value = scale.read(label)
    if math.isnan(value) or (scale.kind == "binary" and value not in (0, 1)):
        raise InputError(
            f"{source}: column {column!r}: {excerpt(label)} is not a {scale.kind} label (see --kind)"
        )
    return value


def _pair_columns(cells: Mapping[str, Any]) -> tuple[str, str] | None:
    return next((pair for pair in _PAIR_COLUMNS if all(find_column(cells, name) for name in pair)), None)


def _word(label: Any) -> str:
    return plain_name(label) if math.isnan(number := _number(label)) else f"{number:.15g}"


def _number(label: Any) -> float:
    try:
        return as_number(label)
    except InputError:
        return math.nan
