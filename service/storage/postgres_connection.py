"""One connection to PostgreSQL: its settings, a prediction's statements on it, and ways to end it."""

import os
import select
import socket
import threading
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import Transformer

from whytree.service.storage.direct_sql import Rows, Statement

LOCK_WAIT_SECONDS = 10
IDLE_TRANSACTION_SECONDS = 60
_PREDICTION_SECONDS = 15
_LIFE_SECONDS = 300  # Then a new one picks up the server's new settings, or its new address.
_READ_ONLY_LIFE_SECONDS = 1
_PROBE_SECONDS = 3
_MOST_VALUES_PREPARED = 300
# Each setting, the value of it that is unsafe, and what replaces that. Any other is the operator's choice.
_SETTINGS = f"""
    SELECT set_config(name, coalesce(nullif(current_setting(name), unsafe), safe), %s)
    FROM (VALUES
        ('synchronous_commit', 'off', 'on'),
        ('lock_timeout', '0', '{LOCK_WAIT_SECONDS}s'),
        ('idle_in_transaction_session_timeout', '0', '{IDLE_TRANSACTION_SECONDS}s')
    ) AS settings (name, unsafe, safe)
"""
_FOR_SESSION, FOR_TRANSACTION = (_SETTINGS % "false").encode(), (_SETTINGS % "true").encode()
_SUCCESS = (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK)


class PostgresConnection(psycopg.Connection[tuple[Any, ...]]):
    """It notes when it began to wait, so that another thread can end the wait."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.waiting_since: float | None = None
        self.most_seconds = float("inf")
        self.has_pooler = False
        self._opened_at = time.monotonic()
        self._closing = threading.Lock()
        self._statement_names: dict[bytes, bytes] = {}

    def configure(self) -> None:
        # A pooler makes up a process id. Behind one, nothing may be left in the session.
        self._loader = Transformer(self)
        backend = self._call(self.pgconn.exec_, b"SELECT pg_backend_pid()").get_value(0, 0)
        self.has_pooler = int(backend) != self.info.backend_pid
        if self.has_pooler:
            self.prepare_threshold = None
        else:
            self._call(self.pgconn.exec_, _FOR_SESSION)

    def is_fit(self) -> bool:
        """A read-only one is soon replaced: the primary may be elsewhere by now."""
        if self.closed:
            return False
        status = self.pgconn.parameter_status
        is_read_only = b"on" in (status(b"in_hot_standby"), status(b"default_transaction_read_only"))
        return time.monotonic() - self._opened_at < (
            _READ_ONLY_LIFE_SECONDS if is_read_only else _LIFE_SECONDS
        )

    def ping(self) -> None:
        self._call(self.pgconn.exec_, b"SELECT 1")

    def fetch(self, statement: Statement) -> Rows:
        """By libpq's blocking calls. A cursor costs more, and gives up the GIL more often."""
        self.most_seconds = _PREDICTION_SECONDS
        sql, values = _numbered(statement[0]), list(map(_encoded, statement[1]))
        formats = [int(isinstance(value, bytes)) for value in statement[1]]
        if self.has_pooler or len(values) > _MOST_VALUES_PREPARED:
            result = self._call(self.pgconn.exec_params, sql, values, None, formats)
        else:
            result = self._call(self.pgconn.exec_prepared, self._name_of(sql), values, formats)
        if not result.ntuples:
            return []
        self._loader.set_pgresult(result)
        return self._loader.load_rows(0, result.ntuples, tuple)

    def fetch_current(self, statement: Statement) -> Rows:
        """Only an answer tells that the server has turned read-only, and such an answer may be stale."""
        rows = self.fetch(statement)
        if not self.is_fit():
            raise psycopg.OperationalError("the connection is due to be replaced")
        return rows

    def store(self, statement: Statement) -> Rows:
        if not self.has_pooler:
            return self.fetch(statement)
        self._call(self.pgconn.exec_, b"BEGIN;" + FOR_TRANSACTION)
        rows = self.fetch(statement)
        self._call(self.pgconn.exec_, b"COMMIT")
        return rows

    def wait(self, *arguments: Any, **options: Any) -> Any:
        self.waiting_since = time.monotonic()
        try:
            return super().wait(*arguments, **options)
        finally:
            self.waiting_since = None

    def close(self) -> None:
        with self._closing:
            super().close()

    def cut_off(self) -> None:
        """From another thread: whatever waits on it fails, as if the server had gone."""
        with self._closing, suppress(psycopg.Error, OSError):
            if self.waiting_since is not None:
                with socket.socket(fileno=os.dup(self.pgconn.socket)) as copy:
                    copy.shutdown(socket.SHUT_RDWR)

    def address(self) -> dict[str, str] | None:
        """Which of the URL's hosts it reached. None once it is closed."""
        with self._closing, suppress(psycopg.Error):
            return {"host": self.info.host, "hostaddr": self.info.hostaddr, "port": str(self.info.port)}
        return None

    def _name_of(self, sql: bytes) -> bytes:
        if (name := self._statement_names.get(sql)) is None:
            name = b"whytree_%d" % len(self._statement_names)
            self._call(self.pgconn.prepare, name, sql)
            self._statement_names[sql] = name
        return name

    def _call(self, function: Any, *arguments: Any) -> Any:
        self.waiting_since = time.monotonic()
        try:
            result = function(*arguments)
        finally:
            self.waiting_since = None
        if result.status in _SUCCESS:
            return result
        if self.closed:
            raise psycopg.OperationalError("the connection was lost")
        raise psycopg.errors.error_from_result(result)


def is_silent(parameters: dict[str, Any]) -> bool:
    """Whether the server ignores a new caller. A refusal is an answer."""
    asking: dict[str, Any] = parameters | {"connect_timeout": _PROBE_SECONDS, "target_session_attrs": "any"}
    try:
        probe = psycopg.connect(**asking)
    except psycopg.Error as error:
        return isinstance(error, psycopg.errors.ConnectionTimeout)
    try:
        probe.pgconn.send_query(b"SELECT 1")  # A pooler lets callers in by itself.
        answer = select.poll()
        answer.register(probe.pgconn.socket, select.POLLIN)
        return not answer.poll(_PROBE_SECONDS * 1000)
    except psycopg.Error:
        return False
    finally:
        probe.close()


@lru_cache(128)
def _numbered(sql: str) -> bytes:
    return (sql % tuple(f"${place + 1}" for place in range(sql.count("%s")))).encode()


def _encoded(value: Any) -> bytes | None:
    if value is None or isinstance(value, bytes):
        return value
    if "\0" in (text := str(value)):  # libpq would cut the text short there.
        raise psycopg.DataError("PostgreSQL's text cannot hold a NUL")
    return text.encode()
