"""Valid replies on disk, shared between processes. Trouble with the cache never fails a run."""

import logging
import os
import sqlite3
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rewardkit.core.encoding import from_json, to_json
from rewardkit.data.text_files import user_path
from rewardkit.judging.requests import Reply, Tokens

FILE_NAME = "replies-v1.sqlite"  # the format's version

_log = logging.getLogger("rewardkit")


def default_folder() -> Path:
    if folder := os.environ.get("REWARDKIT_CACHE"):
        return user_path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rewardkit"


class Cache:
    """A checksummed key-value store. Each write is its own commit, so `kill -9` loses none."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / FILE_NAME if folder else None
        self._database: sqlite3.Connection | None = None
        self._warned = False

    def get(self, key: bytes) -> Any:
        row = self._execute("SELECT value, checksum FROM entries WHERE key = ?", (key,))
        if row is None or not isinstance(row[0], bytes) or zlib.crc32(key + row[0]) != row[1]:
            return None
        return from_json(row[0])

    def put(self, key: bytes, value: Any) -> None:
        stored = to_json(value)
        self._execute("REPLACE INTO entries VALUES (?, ?, ?)", (key, stored, zlib.crc32(key + stored)))

    def delete(self, key: bytes) -> None:
        self._execute("DELETE FROM entries WHERE key = ?", (key,))

    def get_reply(self, key: bytes) -> Reply | None:
        if (stored := self.get(key)) is None:
            return None
        text, values, finish, tokens, truncated = stored
        return Reply(text, tuple(values), finish, Tokens(*tokens) if tokens else None, truncated)

    def put_reply(self, key: bytes, reply: Reply) -> None:
        used = reply.tokens
        tokens = [used.input, used.output, used.cache_read, used.cache_write] if used else None
        self.put(key, [reply.text, reply.values, reply.finish, tokens, reply.truncated])

    def _execute(self, statement: str, arguments: Sequence[Any], *, again: bool = True) -> Any:
        if self._path is None:
            return None
        try:
            self._database = self._database or _connect(self._path)
            return self._database.execute(statement, arguments).fetchone()
        except (sqlite3.Error, OSError) as error:
            if again and getattr(error, "sqlite_errorname", "").startswith(
                ("SQLITE_CORRUPT", "SQLITE_NOTADB")
            ):
                self._set_aside(self._path)
                return self._execute(statement, arguments, again=False)
            if not self._warned:
                self._warned = True
                _log.warning("the cache %s failed (%s); new replies may not be kept", self._path, error)
            if self._database is None:
                self._path = None
            return None

    def _set_aside(self, path: Path) -> None:
        _log.warning("the cache %s is damaged; it is kept as *.damaged and a new one is started", path)
        if self._database:
            self._database.close()
        self._database = None
        for suffix in ("-wal", "-shm", ""):
            with suppress(OSError):
                Path(f"{path}{suffix}").replace(f"{path}{suffix}.damaged")


def _connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
    for tries_left in reversed(range(50)):
        try:
            database.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # Processes that create the file together get "locked" at once, whatever the timeout.
            if not tries_left or error.sqlite_errorname != "SQLITE_BUSY":
                raise
            time.sleep(0.02)
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute(
        "PRAGMA wal_autocheckpoint = 8000"
    )  # a checkpoint waits for the disk, and so do all calls
    database.execute(
        "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB, checksum INTEGER)"
    )
    return database
