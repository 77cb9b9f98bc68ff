"""Opening a user's text file, whatever saved it."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from rewardkit.core.errors import InputError

MAX_ROW = 64 * 2**20
STDIN = "-"
_PIECE = 2**20

_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def user_path(name: str | PathLike[str]) -> Path:
    try:
        return Path(name).expanduser()
    except RuntimeError:  # not a home folder, as in Excel's ~$book.xlsx
        return Path(name)


def stem_of(path: Path) -> str:
    """`rows` for `rows.jsonl` and for `rows.jsonl.gz`."""
    return Path(path.name.removesuffix(".gz")).stem


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Turn the ways a file cannot be read into one message that names it."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder, not a file") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None


def read_lines(path: Path | str) -> Iterator[str]:
    return as_lines(read_pieces(path), str(path))


def as_lines(pieces: Iterator[str], name: str) -> Iterator[str]:
    """Whole lines, with their endings."""
    for number, piece in enumerate(pieces, 1):
        if len(piece) < _PIECE:
            yield piece
            continue
        line = [piece]
        while len(line[-1]) == _PIECE and line[-1][-1] not in "\r\n":
            line.append(next(pieces, ""))
            if sum(map(len, line)) > MAX_ROW:
                raise InputError(f"{name}, line {number}: longer than the limit of {MAX_ROW:,} characters")
        yield "".join(line)


def read_pieces(path: Path | str) -> Iterator[str]:
    """Lines, a long one in several pieces. Gzip, byte-order marks and UTF-16 are recognised by content."""
    with reading(path), ExitStack() as stack:
        stream: Any = sys.stdin.buffer if str(path) == STDIN else stack.enter_context(Path(path).open("rb"))
        if not hasattr(stream, "peek"):
            stream = io.BufferedReader(stream)
        if stream.peek(2)[:2] == b"\x1f\x8b":
            stream = stack.enter_context(gzip.open(stream))
        if stream.peek(4)[:4] in (b"PAR1", b"PK\x03\x04"):
            raise InputError(f"{path}: not text; Parquet and workbooks must be files named .parquet or .xlsx")
        text = io.TextIOWrapper(stream, _encoding(stream.peek(4)[:4]), "surrogateescape", newline="")
        number = 1
        try:
            while piece := text.readline(_PIECE):
                if not piece.isascii():
                    piece.encode()  # fails on the bytes that could not be decoded
                yield piece
                number += piece[-1] in "\r\n"
        except UnicodeError:
            raise InputError(
                f"{path}, line {number}: not UTF-8 or UTF-16 text; save the file as UTF-8"
            ) from None


def read_text(path: Path | str, limit: int = MAX_ROW) -> str:
    lines, size = [], 0
    for line in read_lines(path):
        size += len(line)
        if size > limit:
            raise InputError(f"{path}: longer than the limit of {limit:,} characters")
        lines.append(line)
    return "".join(lines).replace("\r\n", "\n").replace("\r", "\n")


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if head[1:4:2] == b"\0\0":
        return "utf-16-le"
    return "utf-16-be" if head[0:4:2] == b"\0\0" else "utf-8-sig"
