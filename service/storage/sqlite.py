"""SQLite: its settings, and the turn that every write and every checkpoint takes.

Before SQLite 3.51.3, a checkpoint that races a writer can lose commits (sqlite.org/wal.html#walresetbug).
A commit's own checkpoint ends before its turn does. The one at closing runs only with no other connection.
"""

import fcntl
import os
import re
import sqlite3
import threading
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from whytree.service.storage.direct_sql import KeptConnections, Rows, Statement

LOCK_WAIT_SECONDS = 30
INCREMENTAL_VACUUM = 2
# Without `fullfsync`, macOS leaves a commit in the drive's cache.
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON", "secure_delete=ON")
_ONLY_READS = re.compile(
    r"[\s(]*(SELECT|EXPLAIN|WITH(?!.*\b(INSERT|UPDATE|DELETE)\b)"
    r"|PRAGMA (?!wal_checkpoint|incremental_vacuum))",
    re.IGNORECASE | re.DOTALL,
)


class Turn:
    """SQLite's writers wait for each other by sleeping. Threads and processes do better to queue on locks.

    filelock cannot queue: it sleeps and tries again too, and a process that keeps writing starves the others.
    """

    def __init__(self, database: str) -> None:
        self._path = f"{database}-turn"
        self._threads = threading.Lock()
        # Not an RLock: the thread that collects a dropped connection has to be able to end its turn.
        self._holder: int | None = None
        self._depth = 0

    @cached_property
    def _file(self) -> int:
        descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o644)
        weakref.finalize(self, os.close, descriptor)
        return descriptor

    def __enter__(self) -> None:
        if self._holder != threading.get_ident():
            if not self._threads.acquire(timeout=LOCK_WAIT_SECONDS):
                raise TimeoutError("The database is locked by another writer.")
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX)
            except BaseException:
                self._threads.release()
                raise
            self._holder = threading.get_ident()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._holder = None
            fcntl.flock(self._file, fcntl.LOCK_UN)
            self._threads.release()


class Sqlite:
    """A connection has the turn from its first write until it is given back, whoever uses the engine."""

    dialect = sqlite.dialect(paramstyle="qmark")

    def __init__(self, url: str, create_engine: Callable[..., sa.Engine]) -> None:
        # No limit, so that writers who wait for the turn keep no reader waiting.
        self.engine = create_engine(url, max_overflow=-1, connect_args={"timeout": LOCK_WAIT_SECONDS})
        self.turn = Turn(self.engine.url.database or "")
        self._kept = KeptConnections(self.engine)
        sa.event.listen(self.engine, "connect", _configure)
        sa.event.listen(self.engine, "before_cursor_execute", self._take_turn)
        sa.event.listen(self.engine, "checkin", self._end_turn)

    def look_up(self, statement: Statement) -> Rows:
        return self._kept.run(_fetch, statement)

    def commit(self, statement: Statement) -> None:
        with self.turn:
            self._kept.run(_fetch, statement)

    def _take_turn(self, connection: sa.Connection, _cursor: Any, sql: str, *_: Any) -> None:
        # Unlike `info`, this outlives an invalidated connection.
        if _ONLY_READS.match(sql) or (notes := connection.connection.record_info) is None or "turn" in notes:
            return
        try:
            self.turn.__enter__()
        except TimeoutError:
            raise sqlite3.OperationalError("database is locked") from None  # The job queue retries on this.
        notes["turn"] = True

    def _end_turn(self, _connection: Any, record: Any) -> None:
        if record.record_info.pop("turn", False):
            self.turn.__exit__()


def _fetch(connection: sqlite3.Connection, statement: Statement) -> Rows:
    return connection.execute(*statement).fetchall()


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    # Only an empty file can take this, and on any other it would be a write.
    if connection.execute("PRAGMA page_count").fetchall() == [(0,)]:
        connection.execute(f"PRAGMA auto_vacuum={INCREMENTAL_VACUUM}")
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
