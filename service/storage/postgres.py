"""PostgreSQL: a process's few connections, and the watch that closes idle ones and ends hopeless waits."""

import threading
import time
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.psycopg import dialect as psycopg_dialect

from whytree.service.base.outages import READ_ONLY
from whytree.service.storage.direct_sql import KeptConnections, Rows, Statement
from whytree.service.storage.group_commit import GroupCommit
from whytree.service.storage.postgres_connection import FOR_TRANSACTION, PostgresConnection, is_silent
from whytree.service.storage.postgres_url import connection_parameters

IDLE_SECONDS = 10
SILENCE_SECONDS = 4
_ROUND_SECONDS = 0.5
_REFUSING_SECONDS = 1
_KEPT = 2  # For predictions, whatever the pool is busy with: one to look up, and one to commit.
_MOST_SHARING = 64


class _Question:
    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self.answer: Rows | Exception = []


class Postgres:
    dialect = psycopg_dialect(paramstyle="format")
    turn = nullcontext()

    def __init__(self, url: str, create_engine: Callable[..., sa.Engine], pool_size: int) -> None:
        self.parameters = connection_parameters(url)
        self.engine = create_engine(
            "postgresql+psycopg://", pool_size=pool_size, max_overflow=0, pool_use_lifo=True
        )
        self._kept = KeptConnections(self.engine, _KEPT, PostgresConnection.is_fit)
        self._lookups = GroupCommit[_Question](self._answer, _MOST_SHARING)
        self._lock = threading.RLock()
        self._open = weakref.WeakSet[PostgresConnection]()
        self._idle_since = weakref.WeakKeyDictionary[PostgresConnection, float]()
        self._watch: threading.Thread | None = None
        self._refusing_until = 0.0
        sa.event.listen(self.engine, "do_connect", lambda _d, _r, _a, options: self.connect(**options))
        sa.event.listen(self.engine, "checkout", self._lend)
        sa.event.listen(self.engine, "checkin", self._take_back)
        sa.event.listen(self.engine, "begin", _configure_transaction)
        sa.event.listen(self.engine, "handle_error", _discard_if_read_only)

    def connect(self, **options: Any) -> PostgresConnection:
        """A new connection. Those who queued behind a silent server fail together, and not one by one."""
        if time.monotonic() < self._refusing_until:
            raise psycopg.errors.ConnectionTimeout("the server does not answer")
        try:
            connection = PostgresConnection.connect(**self.parameters | options)
        except psycopg.errors.ConnectionTimeout:
            self._refusing_until = time.monotonic() + _REFUSING_SECONDS
            raise
        with self._lock:
            self._open.add(connection)
            if self._watch is None or not self._watch.is_alive():  # A fork leaves threads behind.
                self._watch = threading.Thread(target=self._keep_watch, daemon=True)
                self._watch.start()
        try:
            connection.configure()
        except BaseException:
            connection.close()
            raise
        return connection

    def look_up(self, statement: Statement) -> Rows:
        """Threads that ask the same share one query, which starts after the last of them has asked."""
        self._lookups.write([question := _Question(statement)])
        if isinstance(question.answer, Exception):
            raise question.answer
        return question.answer

    def commit(self, statement: Statement) -> None:
        self._kept.run(PostgresConnection.store, statement)

    def _answer(self, questions: list[_Question]) -> None:
        answers: dict[Statement, Rows | Exception] = {}
        for question in questions:
            if question.statement not in answers:
                try:
                    answers[question.statement] = self._fetch(question.statement)
                except (sa.exc.DataError, UnicodeError) as error:  # One caller's value must fail no other.
                    answers[question.statement] = error
            question.answer = answers[question.statement]

    def _fetch(self, statement: Statement) -> Rows:
        began = time.monotonic()
        try:
            return self._kept.run(PostgresConnection.fetch_current, statement)
        except sa.exc.OperationalError:
            if time.monotonic() - began > SILENCE_SECONDS:
                raise
        # The server may have closed the connection while it was kept.
        return self._kept.run(PostgresConnection.fetch, statement)

    def _lend(self, connection: Any, *_: Any) -> None:
        with self._lock:
            is_new = self._idle_since.pop(connection, None) is None
        if is_new and not connection.closed:
            return
        try:
            connection.ping()  # First, since only an answer tells that the server has turned read-only.
            if connection.is_fit():
                return
        except psycopg.Error:
            pass
        raise sa.exc.DisconnectionError  # The pool opens another in its place.

    def _take_back(self, connection: Any, _record: Any) -> None:
        if connection is not None:
            with self._lock:
                self._idle_since[connection] = time.monotonic()

    def _keep_watch(self) -> None:
        """Ends with the last connection."""
        next_probe = 0.0
        while True:
            time.sleep(_ROUND_SECONDS)
            moment = time.monotonic()
            self._kept.close_idle(moment - IDLE_SECONDS)
            with self._lock:
                for connection, since in list(self._idle_since.items()):
                    if since < moment - IDLE_SECONDS:
                        connection.close()
                waits = {
                    each: moment - (each.waiting_since or moment) for each in self._open if not each.closed
                }
                if not waits:
                    self._watch = None
                    return
            for connection, seconds in waits.items():
                if seconds > connection.most_seconds:
                    connection.cut_off()
            slowest = max(waits, key=waits.__getitem__)
            if waits[slowest] > SILENCE_SECONDS and moment > next_probe and not self._give_up(slowest):
                next_probe = time.monotonic() + SILENCE_SECONDS / 2

    def _give_up(self, slow: PostgresConnection) -> bool:
        """A long query is left to run, as long as its server answers others."""
        if (address := slow.address()) is None or not is_silent(self.parameters | address):
            return False
        self._refusing_until = time.monotonic() + _REFUSING_SECONDS
        self._kept.close_idle()
        with self._lock:
            for connection in list(self._open):
                if connection in self._idle_since:
                    connection.close()
                elif connection.address() == address:
                    connection.cut_off()
        return True


def _configure_transaction(connection: sa.Connection) -> None:
    driver: Any = connection.connection.dbapi_connection
    if driver.has_pooler and not driver.autocommit:
        driver.execute(FOR_TRANSACTION)


def _discard_if_read_only(context: sa.engine.ExceptionContext) -> None:
    """It counts as lost. So the pool drops the others too, and the job queue tries again."""
    if getattr(context.original_exception, "sqlstate", None) == READ_ONLY:
        context.is_disconnect = True
