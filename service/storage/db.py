"""The database: one code path for SQLite and PostgreSQL, whose differences all live here."""

import fcntl
import os
import threading
import time
import uuid
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from whytree.core.problems import InputError
from whytree.service.storage.direct_sql import POSITIONAL, Append, KeptConnections, Lookup

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite numbers rows by itself only for a key that is declared INTEGER, which there has 64 bits.
BigSerial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MAX_INTEGER = 2**31 - 1
Row = sa.Row[*tuple[Any, ...]]
Select = sa.Select[*tuple[Any, ...]]

_LOCK_WAIT_SECONDS = 30
_SCRUB_ATTEMPTS = 20
_SCRUB_WAIT_SECONDS = 0.1
# Without these, a PostgreSQL machine that vanishes is waited for from minutes to hours.
_NETWORK_LIMITS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 15_000,
}


# Earlier moments are raised to this one: the first hours of the year 1 overflow when moved to UTC.
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Timestamp(sa.TypeDecorator[datetime]):
    """A moment in UTC. SQLite forgets the zone, and PostgreSQL answers in the session's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class _UuidBytes(sa.TypeDecorator[uuid.UUID]):
    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: uuid.UUID | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else value.bytes

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> uuid.UUID | None:
        return None if value is None else uuid.UUID(bytes=value)


# 16 bytes in both databases. On SQLite, sa.Uuid is 32 characters.
CompactUuid = sa.Uuid().with_variant(_UuidBytes(), "sqlite")


def who_and_when() -> tuple[sa.Column[int], sa.Column[datetime]]:
    key = sa.Column[int]("key_id", sa.ForeignKey("api_keys.id"), nullable=False)
    return key, sa.Column("created_at", Timestamp, nullable=False)


def now() -> datetime:
    return datetime.now(UTC)


class _Turn:
    """SQLite's writers wait for each other by sleeping. Threads and processes do better to queue on locks.

    filelock cannot queue: it sleeps and tries again too, and a process that keeps writing starves the others.
    """

    def __init__(self, database: str) -> None:
        self._path = f"{database}-turn"
        self._threads = threading.Lock()

    @cached_property
    def _file(self) -> int:
        descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o644)
        weakref.finalize(self, os.close, descriptor)
        return descriptor

    def __enter__(self) -> None:
        if not self._threads.acquire(timeout=_LOCK_WAIT_SECONDS):
            raise TimeoutError("Another writer has the database.")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX)
        except BaseException:
            self._threads.release()
            raise

    def __exit__(self, *_: object) -> None:
        fcntl.flock(self._file, fcntl.LOCK_UN)
        self._threads.release()


class Database:
    """Connects on first use, so it can be built before a fork."""

    def __init__(self, url: str) -> None:
        if not url.startswith(("sqlite:///", "postgresql://", "postgresql+psycopg://")):
            raise InputError("WHYTREE_DATABASE_URL must start with sqlite:/// or postgresql://.")
        try:
            parsed = sa.make_url(url)
        except (ValueError, sa.exc.ArgumentError):  # Its message may quote the password.
            raise InputError(
                "WHYTREE_DATABASE_URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/NAME. The port "
                "is a number, and an @ in the password is written %40."
            ) from None
        self.is_sqlite = url.startswith("sqlite")
        self.engine = sa.create_engine(
            parsed,
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
            hide_parameters=True,  # Errors are logged, and parameters hold applicants' data.
            pool_pre_ping=not self.is_sqlite,
            connect_args={"timeout": _LOCK_WAIT_SECONDS} if self.is_sqlite else _network_limits(parsed),
        )
        self._dialect = POSITIONAL[self.engine.dialect.name]
        self._kept = KeptConnections(self.engine)
        self._turn: AbstractContextManager[Any] = nullcontext()
        if self.is_sqlite:
            self._turn = _Turn(self.engine.url.database or "")
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    def read(self) -> sa.Connection:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends, or is rolled back if the block raises."""
        with self._turn, self.engine.begin() as connection:
            if self.is_sqlite:
                # Stands in for FOR UPDATE: what the block reads cannot change before it commits.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def first(self, lookup: Lookup, **values: str | int) -> tuple[Any, ...] | None:
        """The first row, as of now."""
        try:
            rows = self._kept.run(*lookup.statement(self._dialect, values))
        except sa.exc.OperationalError:  # The server may have closed a connection while it was kept.
            rows = self._kept.run(*lookup.statement(self._dialect, values))
        return rows[0] if rows else None

    def append(
        self, insert: Append, rows: Sequence[tuple[Any, ...]], within: sa.Connection | None = None
    ) -> None:
        """All the rows are on disk when this returns, or none; or else they join the write given."""
        sql, parameters = insert.statement(self._dialect, rows)
        if within is not None:
            within.exec_driver_sql(sql, parameters)
            return
        with self._turn:
            self._kept.run(sql, parameters)

    def checkpoint(self) -> None:
        """For a heavy writer, between commits. It empties SQLite's log while others go on writing.

        Otherwise whoever fills the log has to, and keeps the turn meanwhile.
        """
        if self.is_sqlite:
            self._kept.run("PRAGMA wal_checkpoint(PASSIVE)", ())

    def scrub(self) -> bool:
        """Empties SQLite's log, which still holds deleted rows. False if a long reader is in the way."""
        if not self.is_sqlite:
            return True
        with self.engine.connect() as connection:
            # Writers wait for as long as a checkpoint does, so each attempt is brief.
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_SCRUB_WAIT_SECONDS * 1000:.0f}")
            try:
                for _ in range(_SCRUB_ATTEMPTS):
                    if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                        return True
                    time.sleep(_SCRUB_WAIT_SECONDS)
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={_LOCK_WAIT_SECONDS * 1000}")
        return False


def lock_table(connection: sa.Connection, table: sa.Table) -> None:
    """Keeps other writers off the table until this write ends, as SQLite does for every table."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(f"LOCK TABLE {table.name} IN SHARE ROW EXCLUSIVE MODE")


def upsert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _network_limits(url: sa.URL) -> dict[str, int]:
    return {name: value for name, value in _NETWORK_LIMITS.items() if name not in url.query}


def _configure_sqlite(connection: Any, _record: Any) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
