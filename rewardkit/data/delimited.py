"""CSV and TSV as spreadsheets and people write them. Every cell stays text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from rewardkit.core.columns import plain_name
from rewardkit.core.errors import InputError
from rewardkit.data.text_files import MAX_LINE

_DELIMITERS = ",;\t|"
_SAMPLE_LINES = 200
_MOST_TITLE_ROWS = 10
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.DOTALL)
_COLUMN_NAME = re.compile(r"\s*[^\W\d][\w .()/-]{0,60}\s*")
# A header that holds one of these is recognised beyond doubt, even above one column of prose.
_USUAL_NAMES = frozenset({"id", "prompt", "response", "completion", "output", "messages", "pdf_url"})


def read_delimited(lines: Iterator[str], name: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each record with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    head = list(islice(lines, _SAMPLE_LINES))
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    if hint:
        head[0] = "\n"
    delimiter, titles = max(
        (_layout(head, delimiter) for delimiter in (hint[1] if hint else _DELIMITERS)), key=lambda x: x[0]
    )[1:]
    records = islice(_records(chain(head, lines), delimiter, name), titles, None)
    first = next(records, None)
    if first is None:
        return
    header = [column.strip() for column in first[1]]
    repeated = [key for key, count in Counter(map(plain_name, header)).items() if key and count > 1]
    if repeated:
        raise InputError(f"{name}, line {first[0]}: the column {repeated[0]!r} appears twice")
    width = max(position for position, column in enumerate(header, 1) if column)
    for line, cells in records:
        if len(cells) < width or any(cell.strip() for cell in cells[len(header) :]):
            raise InputError(
                f"{name}, line {line}: {len(cells)} cells under a header of {width}; "
                f"put quotes around text that holds {delimiter!r} or a line break"
            )
        if cells != first[1]:  # files joined with `cat` repeat their header
            yield line, {column: cell for column, cell in zip(header, cells, strict=False) if column}


def _records(lines: Iterator[str], delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {start}: broken quoting ({error})") from None


def _layout(head: list[str], delimiter: str) -> tuple[tuple[bool, int], str, int]:
    """How convincing the best header is under this delimiter, and how many title rows precede it."""
    rows = (cells for cells in csv.reader(head, delimiter=delimiter) if any(map(str.strip, cells)))
    best, titles = (False, 0), 0
    for position, cells in enumerate(islice(rows, _MOST_TITLE_ROWS)):
        usual = any(plain_name(cell) in _USUAL_NAMES for cell in cells)
        names = sum(bool(_COLUMN_NAME.fullmatch(cell)) for cell in cells)
        if (usual, names) > best and (usual or best[1] < 2):
            best, titles = (usual, names), position
        if usual:
            break
    return best, delimiter, titles
