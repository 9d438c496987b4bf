"""OpenTripPlanner's replies, in one SQLite file of the cache that several runs may use at once."""

import sqlite3
import threading
import zlib
from pathlib import Path
from typing import Any

from wayfolk.core.errors import InputError


class ReplyCache:
    """The file is opened on first use."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._db: sqlite3.Connection | None = None

    def get(self, key: bytes) -> str | None:
        rows = self._query("SELECT value FROM replies WHERE key = ?", key)
        try:
            return zlib.decompress(rows[0][0]).decode() if rows else None
        except zlib.error:
            return None

    def put(self, key: bytes, text: str) -> None:
        self._query("INSERT OR REPLACE INTO replies VALUES (?, ?)", key, zlib.compress(text.encode()))

    def clear(self) -> None:
        self._query("DELETE FROM replies")

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None

    def _query(self, statement: str, *values: bytes) -> list[Any]:
        try:
            with self._lock:
                if not self._db:
                    self._db = sqlite3.connect(
                        self._path, timeout=60, isolation_level=None, check_same_thread=False
                    )
                    self._db.execute("PRAGMA synchronous = OFF")  # What is lost can be asked for again.
                    self._db.execute("CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, value BLOB)")
                return self._db.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise InputError(
                f"{self._path} cannot be used ({error}). Delete it, and it is made again."
            ) from error
