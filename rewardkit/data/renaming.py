"""`--column`: other names for the columns of every table that a command reads."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from rewardkit.core.columns import find_column, plain_name
from rewardkit.core.errors import InputError, unknown_name

_MAIN = ("prompt", "response")


@dataclass
class _Renaming:
    sources: Mapping[str, str]
    """By the name that rewardkit reads, the column that holds it."""
    in_every_row: bool
    used: set[str] = field(default_factory=set)


_current: ContextVar[_Renaming | None] = ContextVar("renaming", default=None)


@contextmanager
def renaming(pairs: Sequence[str], *, in_every_row: bool) -> Iterator[None]:
    """Each pair is `NAME=COLUMN`. A command with several tables cannot ask for a column in every row."""
    sources: dict[str, str] = {}
    for pair in pairs:
        name, _, column = (part.strip() for part in pair.partition("="))
        if not name or not column or sources.setdefault(name, column) != column:
            raise InputError(f"--column takes each NAME=COLUMN once, as in response=answer, not {pair!r}")
        if plain_name(name) not in _MAIN and get_close_matches(plain_name(name), _MAIN, cutoff=0.85):
            logging.getLogger("rewardkit").warning("--column: %s", unknown_name("name", name, _MAIN))
    token = _current.set(active := _Renaming(sources, in_every_row))
    try:
        yield
    finally:
        _current.reset(token)
        for name in sources.keys() - active.used if not in_every_row else ():
            logging.getLogger("rewardkit").warning("--column: no table had a column %r", sources[name])


def mapped_columns() -> set[str]:
    return set(map(plain_name, active.sources.values())) if (active := _current.get()) else set()


def renamed(row: dict[str, Any], place: str) -> dict[str, Any]:
    if (active := _current.get()) is None:
        return row
    added = {}
    for name, column in active.sources.items():
        if key := find_column(row, column):
            added[name] = row[key]
            active.used.add(name)
        elif active.in_every_row:
            raise InputError(f"{place}: --column {name}={column}: {unknown_name('column', column, row)}")
    taken = set(map(plain_name, added))
    return {key: value for key, value in row.items() if plain_name(key) not in taken} | added
