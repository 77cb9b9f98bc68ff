"""CSV and TSV as spreadsheets and people write them. Every cell stays text."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from rewardkit.core.errors import InputError
from rewardkit.data.grids import Header, Record, find_header, named_rows
from rewardkit.data.text_files import MAX_ROW

_DELIMITERS = ",;\t|"
_SAMPLE_LINES = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.DOTALL)


def read_delimited(lines: Iterator[str], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each record with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    head = list(islice(lines, _SAMPLE_LINES))
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    if hint:
        head[0] = "\n"
    headers = {delimiter: _header(head, delimiter) for delimiter in (hint[1] if hint else _DELIMITERS)}
    delimiter = max(headers, key=lambda delimiter: headers[delimiter][:2])
    records = islice(_records(chain(head, lines), delimiter, name), headers[delimiter].titles, None)
    return named_rows(records, f"put quotes around text that holds {delimiter!r} or a line break")


def _records(lines: Iterator[str], delimiter: str, name: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield f"{name}, line {start}", cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {start}: broken quoting ({error})") from None


def _header(head: list[str], delimiter: str) -> Header:
    try:
        return find_header(c for c in csv.reader(head, delimiter=delimiter) if any(map(str.strip, c)))
    except csv.Error:  # reading the records will say where
        return Header(False, 0, 0)
