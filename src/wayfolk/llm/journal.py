"""Requests and their replies, in one SQLite file. A run has one, and the shared cache is another."""

import json
import math
import sqlite3
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

from wayfolk.core.errors import InputError, require_known_format
from wayfolk.llm.model import Json, Reply

JOURNAL_VERSION = 1
JOURNAL_FILE = "journal.sqlite"
_SHARED_EVERY_S = 1.0
_MOST_HELD = 64  # Older releases of SQLite take only 999 values in a statement.

Outcome = Literal["answered", "repaired", "retried", "failed"]
"""A try that went wrong is `retried`. The last try is then `repaired` or `failed`."""

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS calls (
    id INTEGER PRIMARY KEY,
    key TEXT,  -- Null where the reply is not to be used again.
    model TEXT NOT NULL,
    purpose TEXT NOT NULL,
    request TEXT NOT NULL,
    outcome TEXT NOT NULL,
    failure TEXT NOT NULL,
    cached INTEGER NOT NULL,
    seconds REAL NOT NULL,
    text TEXT NOT NULL,
    log_odds REAL NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    reasoning_tokens INTEGER NOT NULL,
    UNIQUE (key, model)
);
PRAGMA user_version = {JOURNAL_VERSION};
"""
_REPLY = ", ".join(field.name for field in fields(Reply))
_TOTALS = """total(outcome != 'retried'), total(cached), total(NOT cached), total(outcome = 'repaired'),
    total(outcome = 'failed' AND key NOT NULL), total(prompt_tokens * (NOT cached)),
    total(output_tokens * (NOT cached)), total(reasoning_tokens * (NOT cached)), total(seconds)"""


class Entry(NamedTuple):
    reply: Reply
    outcome: Outcome
    failure: str = ""


@dataclass(frozen=True)
class Usage:
    """What was asked. Tokens and seconds leave out the calls that the cache answered."""

    calls: int = 0
    cached_calls: int = 0
    requests: int = 0
    """Tries that reached the model."""
    repaired_calls: int = 0
    failed_calls: int = 0
    prompt_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    seconds: float = 0.0

    @classmethod
    def of(cls, *totals: float) -> "Usage":
        return cls(*map(int, totals[:-1]), round(totals[-1], 1))  # type: ignore[call-arg]


class Journal:
    """A shared one tells models apart. A run's own does not, so that its server may move.

    A run's own has each reply on record at once. A shared one holds back those that come thick and fast, and
    writes them together, since the run has them in any case.
    """

    def __init__(self, path: Path, *, is_shared: bool = False, is_read_only: bool = False) -> None:
        self._is_read_only, self._is_writing = is_read_only, False
        self._path, self._is_shared, self._lock = path, is_shared, threading.Lock()
        self._held, self._written_at = deque[tuple[object, ...]](), -math.inf
        try:
            self._db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise InputError(f"{path} cannot be opened ({error}). Check that you may write there.") from error
        try:
            version = self._query("PRAGMA user_version")[0][0]
            require_known_format(version, path, newest=JOURNAL_VERSION)
            for statement in _SCHEMA.split(";") if not version else ():
                self._query(statement)
        except InputError:
            self.close()
            raise

    def find(self, key: str, model: str) -> Entry | None:
        query = f"SELECT outcome, failure, {_REPLY} FROM calls WHERE key = ? AND (model = ? OR NOT ?)"
        rows = self._query(query, key, model, self._is_shared)
        return Entry(Reply(*rows[0][2:]), *rows[0][:2]) if rows else None

    def add(
        self, key: str, model: str, purpose: str, request: str, entry: Entry, seconds: float | None
    ) -> None:
        """`seconds` is None for a reply that came from a cache."""
        if self._is_read_only or (self._is_shared and entry.failure):
            return
        row = (
            None if entry.outcome == "retried" else key,
            model,
            purpose,
            request,
            entry.outcome,
            entry.failure,
        )
        values = (*row, seconds is None, seconds or 0.0, *vars(entry.reply).values())
        if not self._is_shared:
            self._insert([values])
            return
        self._held.append(values)
        if len(self._held) >= _MOST_HELD or time.monotonic() - self._written_at >= _SHARED_EVERY_S:
            self._write_held()

    def adopt(self, other: Path) -> None:
        """Take over another journal's replies, at no cost."""
        self._query("ATTACH ? AS other", str(other))
        columns = f"key, model, purpose, request, outcome, failure, 1, 0, {_REPLY}"
        self._query(
            f"INSERT INTO calls SELECT NULL, {columns} FROM other.calls WHERE key NOT NULL ORDER BY id"
        )
        self._query("DETACH other")

    def forgive_after(self, usage: Usage) -> None:
        """Let the calls that failed since this much was used be asked again. Their cost stays on record."""
        rows = usage.requests + usage.cached_calls
        self._query("UPDATE calls SET key = NULL WHERE outcome = 'failed' AND id > ?", rows)

    def usage(self) -> Usage:
        return Usage.of(*self._query(f"SELECT {_TOTALS} FROM calls")[0])

    def ledger(self) -> dict[str, Usage]:
        """Return the usage for each purpose, in the order in which they first came up."""
        rows = self._query(f"SELECT purpose, {_TOTALS} FROM calls GROUP BY purpose ORDER BY min(id)")
        return {purpose: Usage.of(*totals) for purpose, *totals in rows}

    def failures(self) -> dict[str, int]:
        """Count the tries that went wrong, by their commonest causes."""
        query = (
            "SELECT failure, count(*) FROM calls WHERE failure != '' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"
        )
        return dict(self._query(query))

    def exchanges(self, purpose: str) -> list[tuple[Json, str]]:
        """Return each request that was answered, with the reply."""
        rows = self._query("SELECT request, text FROM calls WHERE purpose = ? AND failure = ''", purpose)
        return [(json.loads(request), text) for request, text in rows]

    def timings(self, model: str, count: int) -> list[tuple[int, int, float]]:
        """Return the prompt tokens, output tokens and seconds of a model's latest replies."""
        query = (
            "SELECT prompt_tokens, output_tokens, seconds FROM calls WHERE model = ? ORDER BY id DESC LIMIT ?"
        )
        return self._query(query, model, count)

    def close(self) -> None:
        with suppress(InputError):  # It costs only what a deleted cache would, and must hide no other error.
            while self._held:
                self._write_held()
        with self._lock:
            if self._is_writing and not self._is_shared:
                with suppress(sqlite3.Error):  # A reader may have it open. It is whole either way.
                    self._db.execute("PRAGMA busy_timeout = 0")
                    self._db.execute("PRAGMA journal_mode = DELETE")
            self._db.close()

    def _write_held(self) -> None:
        self._written_at, rows = time.monotonic(), list[tuple[object, ...]]()
        with suppress(IndexError):  # Another thread may take the last.
            while self._held and len(rows) < _MOST_HELD:
                rows.append(self._held.popleft())
        if rows:
            self._insert(rows)

    def _insert(self, rows: list[tuple[object, ...]]) -> None:
        if not self._is_writing:
            self._begin_writing()
        marks = ", ".join(f"(NULL{', ?' * len(row)})" for row in rows)
        self._query(f"INSERT OR IGNORE INTO calls VALUES {marks}", *chain(*rows))

    def _begin_writing(self) -> None:
        """Do not wait for the disk after each reply, of which a server gives hundreds a second.

        A power cut may then cost a run its last replies, and may spoil the cache, which can be deleted. The
        cache has no write-ahead log, since machines that share a home folder cannot share one.
        """
        self._query(f"PRAGMA journal_mode = {'TRUNCATE' if self._is_shared else 'WAL'}")
        self._query(f"PRAGMA synchronous = {'OFF' if self._is_shared else 'NORMAL'}")
        self._is_writing = True

    def _query(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._db.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            is_mendable = isinstance(error, sqlite3.OperationalError) and "no such" not in str(error)
            remedy = (
                "Mend that and run the same command again."
                if is_mendable
                else "Move it away, and the model is asked again."
            )
            raise InputError(f"{self._path} cannot be used ({error}). {remedy}") from error
