"""Typed cells of a benchmark's row. Every error names the file, the row and the column."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from rewardkit.core.chat import Content, as_content
from rewardkit.core.columns import as_id, as_number, as_structure, cell, is_blank
from rewardkit.core.errors import InputError, excerpt
from rewardkit.data.tables import Row

T = TypeVar("T")


def read(row: Row, column: str, convert: Callable[[Any], T]) -> T:
    try:
        return convert(cell(row.cells, column))
    except ValueError as error:
        raise InputError(f"{row.source}: column {column!r}: {error}") from None


def content(row: Row, column: str) -> Content:
    return read(row, column, as_content)


def label(row: Row, column: str, default: str | None = None) -> str:
    value = cell(row.cells, column)
    if is_blank(value):
        if default is None:
            raise InputError(f"{row.source}: column {column!r} is empty")
        return default
    return as_id(value)


def one_of(row: Row, column: str, choices: Collection[str]) -> str:
    if (value := label(row, column)) not in choices:
        raise InputError(
            f"{row.source}: column {column!r} is {excerpt(value)}, not one of {', '.join(choices)}"
        )
    return value


def listed(row: Row, column: str, convert: Callable[[Any], T], size: int | None = None) -> list[T]:
    def each(value: Any) -> list[T]:
        items = as_structure(value)
        if not isinstance(items, list) or not items or len(items) != (size or len(items)):
            raise InputError(f"expected a list{f' of {size}' if size else ''}, not {excerpt(value)}")
        return [convert(item) for item in items]

    return read(row, column, each)


def as_score(value: Any) -> float | None:
    """A recorded number, which some pipelines wrap in a list. None where the model gave none."""
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return None if is_blank(value) else as_number(value)


def as_share(value: Any) -> float:
    if not 0 <= (share := as_number(value)) <= 1:
        raise InputError(f"{share:g} is not a share from 0 to 1")
    return share
