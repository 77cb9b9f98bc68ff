"""The one reader of users' tables: files, data frames, data sets and lists of rows."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from rewardkit.core.encoding import from_json
from rewardkit.core.errors import InputError, excerpt
from rewardkit.core.sample import Sample
from rewardkit.data.delimited import read_delimited
from rewardkit.data.text_files import STDIN, read_lines, reading

Table = str | PathLike[str] | Iterable[Mapping[str, Any] | Sample]


class Row(NamedTuple):
    source: str
    """Where it is, for messages: `"rows.jsonl, line 3"`."""
    cells: dict[str, Any]


def read_rows(path: str | PathLike[str]) -> Iterator[Row]:
    """Stream a JSONL, JSON, CSV, TSV or Parquet file, gzipped or not; `-` is standard input."""
    path = Path(path).expanduser()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: workbooks are not read; save the sheet as CSV (UTF-8)")
    rows = _parquet_rows(path) if suffix in (".parquet", ".pq") else _text_rows(path, suffix)
    empty = True
    for source, cells in rows:
        if not isinstance(cells, dict):
            raise InputError(f"{source}: a row must be an object with named columns, not {excerpt(cells)}")
        empty = False
        yield Row(source, cells)
    if empty:
        raise InputError(f"{path}: the file has no rows")


def rows_of(table: Table) -> Iterator[Row]:
    """Rows from a path, a pandas or `datasets` table, or any iterable of mappings."""
    for sample in _entries(table):
        yield Row(sample.source, dict(sample.fields)) if isinstance(sample, Sample) else sample


def read_samples(table: Table, *, answered: bool = True) -> Iterator[Sample]:
    for row in _entries(table):
        yield row if isinstance(row, Sample) else Sample.from_row(row.cells, row.source, answered=answered)


def _entries(table: Table) -> Iterator[Row | Sample]:
    if isinstance(table, str | PathLike):
        yield from read_rows(table)
        return
    if isinstance(table, Mapping | Sample):
        raise InputError("expected a list of rows, not one row: put it in [brackets]")
    for number, row in enumerate(_frame_rows(table) if hasattr(table, "iloc") else table, 1):
        if isinstance(row, Sample):
            yield row
        elif isinstance(row, Mapping):
            yield Row(f"row {number}", row if isinstance(row, dict) else dict(row))
        else:
            raise InputError(f"row {number}: expected a mapping with a 'response', not {excerpt(row)}")


def _frame_rows(frame: Any) -> Iterable[Mapping[str, Any]]:
    rows: list[dict[str, Any]] = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return rows


def _text_rows(path: Path, suffix: str) -> Iterator[tuple[str, Any]]:
    name = "standard input" if str(path) == STDIN else str(path)
    lines, head = read_lines(path), []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    opening = head[-1].strip() if head else ""
    lines = chain(head, lines)
    if suffix in (".csv", ".tsv") or (not suffix.startswith((".json", ".nd")) and opening[:1] not in "[{"):
        return ((f"{name}, line {number}", cells) for number, cells in read_delimited(lines, name))
    if opening.startswith("[") or opening == "{":
        return _json_document_rows("".join(lines), name)
    return _json_line_rows(lines, name)


def _json_line_rows(lines: Iterator[str], name: str) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(lines, 1):
        if text := line.strip().lstrip("\ufeff"):  # files joined with `cat` keep their byte-order marks
            try:
                yield f"{name}, line {number}", from_json(text)
            except ValueError as error:
                raise InputError(f"{name}, line {number}: not valid JSON ({_cause(error)})") from None


def _json_document_rows(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """One array, or pretty-printed objects one after another, as `jq` writes them."""
    decoder, position, number = json.JSONDecoder(), 0, 0
    while position < len(text):
        if text[position].isspace():
            position += 1
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1)
            raise InputError(f"{name}, line {line}: not valid JSON ({_cause(error)})") from None
        for row in value if isinstance(value, list) else [value]:
            number += 1
            yield f"{name}, row {number}", row


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return "nested too deeply" if isinstance(error, RecursionError) else str(error)


def _parquet_rows(path: Path) -> Iterator[tuple[str, Any]]:
    import pyarrow
    import pyarrow.parquet

    with reading(path), path.open("rb") as file:
        try:
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(batch_size=1024)
            for number, row in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
                yield f"{path}, row {number}", row
        except pyarrow.ArrowException as error:
            raise InputError(f"{path}: not a readable Parquet file ({error})") from None
