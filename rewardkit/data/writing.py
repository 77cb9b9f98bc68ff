"""Writing results: whole or not at all, and never over an input."""

import csv
import io
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from rewardkit.core.encoding import to_json, well_formed
from rewardkit.core.errors import InputError
from rewardkit.data.text_files import user_path


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path`, then rename, so that a failure leaves the old file as it was."""
    is_stream = path.exists() and not path.is_file()  # a pipe or device must not be replaced
    target = path if is_stream else path.resolve()
    draft = path if is_stream else target.with_name(f".{os.getpid()}-{threading.get_ident()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
        if not is_stream:
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        if not is_stream:
            with suppress(OSError):
                draft.unlink()


def check_output(path: Path, inputs: Iterable[str | Path] = (), *, folder: bool = False) -> None:
    """Refuse now what would otherwise fail, or destroy an input, after the work is paid for."""
    if path.exists():
        if path.is_dir() != folder:
            raise InputError(f"{path}: this is a {'file, not a folder' if folder else 'folder, not a file'}")
        if any(_is_same(path, str(source)) for source in inputs):
            raise InputError(f"{path}: this is an input; write the result somewhere else")
        if not folder and not path.is_file():
            return
    home = next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())
    home = home.parent if home == path.absolute() and not folder else home
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise InputError(f"{path}: cannot be written, because {home} is not a writable folder")


def _is_same(path: Path, source: str) -> bool:
    with suppress(OSError, ValueError):
        # Standard input may be redirected from the very file.
        found = os.fstat(0) if source == "-" else user_path(source).stat()
        return path.is_file() and os.path.samestat(path.stat(), found)
    return False


def write_text(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(well_formed(text).encode())


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as file:
        file.write(to_json(value, indent=True) + b"\n")


def write_jsonl(path: Path, rows: Iterable[Any]) -> None:
    with atomic(path) as file:
        file.writelines(to_json(row) + b"\n" for row in rows)


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    write_csv(text := io.StringIO(), list(dict.fromkeys(column for row in rows for column in row)), rows)
    return text.getvalue()


def write_csv(
    text: IO[str], columns: Sequence[str], rows: Iterable[Mapping[str, Any]], delimiter: str = ","
) -> None:
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(_spreadsheet_cell, columns))
    writer.writerows([_spreadsheet_cell(row.get(column)) for column in columns] for row in rows)


def file_name(name: str) -> str:
    """A model's name as one safe path component."""
    return re.sub(r"[^\w.-]+", "-", name).strip(".-").encode()[:100].decode(errors="ignore") or "model"


def _spreadsheet_cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return to_json(value).decode()
    if isinstance(value, str):
        value = value.replace("\r\n", "\n").replace("\r", "\n")  # csv leaves a lone CR unquoted
        if value.lstrip().startswith(("=", "+", "-", "@")):
            return "'" + value  # a spreadsheet would run it as a formula
    return value
