"""The database: one code path for SQLite and PostgreSQL, whose differences all live in this folder."""

import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from whytree.core.problems import InputError
from whytree.service.base.line import current_line
from whytree.service.settings import Settings
from whytree.service.storage.direct_sql import Append, Lookup
from whytree.service.storage.sqlite import INCREMENTAL_VACUUM, LOCK_WAIT_SECONDS, Sqlite

if TYPE_CHECKING:
    from whytree.service.storage.postgres import Postgres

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

_PAGES_PER_SHRINK = 64
_SCRUB_ATTEMPTS = 20
_SCRUB_WAIT_SECONDS = 0.1
_create_engine = partial(
    sa.create_engine,
    json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
    json_deserializer=orjson.loads,
    hide_parameters=True,  # Errors are logged, and parameters hold applicants' data.
)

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


Values = dict[str, str | int]


class _Foresight(threading.local):
    """The lookup that this thread expects to make, and then its row, once that has been fetched."""

    expected: tuple[Lookup, Values] | None = None
    fetched: tuple[Lookup, Values, tuple[Any, ...]] | None = None


class Database:
    """Connects on first use, so it can be built before a fork."""

    def __init__(self, url: str, pool_size: int = Settings.database_pool_size) -> None:
        self.backend: Sqlite | Postgres
        if url.startswith("sqlite:///"):
            self.backend = Sqlite(url, _create_engine)
        elif url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            from whytree.service.storage import postgres  # Its driver would slow every start on SQLite.

            self.backend = postgres.Postgres(url, _create_engine, pool_size)
        else:
            raise InputError("WHYTREE_DATABASE_URL must start with sqlite:/// or postgresql://.")
        self.is_sqlite = isinstance(self.backend, Sqlite)
        self.engine, self._dialect = self.backend.engine, self.backend.dialect
        self._foresight = _Foresight()
        self._all_but_one = threading.Semaphore(max(1, pool_size - 1))

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._sparing_one(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends, or is rolled back if the block raises."""
        with self._sparing_one(), self.backend.turn, self.engine.begin() as connection:
            if self.is_sqlite:
                # Stands in for FOR UPDATE: what the block reads cannot change before it commits.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def _sparing_one(self) -> Iterator[None]:
        """A prediction needs the pool too: to load a version, and for an idempotency key or a rate limit."""
        if self.is_sqlite or not current_line.get().gives_way:
            yield
            return
        if not self._all_but_one.acquire(timeout=LOCK_WAIT_SECONDS):
            raise TimeoutError("Other requests have the pool's connections.")
        try:
            yield
        finally:
            self._all_but_one.release()

    def first(self, lookup: Lookup, **values: str | int) -> tuple[Any, ...] | None:
        """The first row, as of now; or, if it was expected, as of this thread's previous lookup."""
        foresight = self._foresight
        expected, fetched = foresight.expected, foresight.fetched
        foresight.expected = foresight.fetched = None
        if fetched is not None and fetched[:2] == (lookup, values):
            return fetched[2]
        if expected is None:
            rows = self.backend.look_up(lookup.statement(self._dialect, values))
            return rows[0] if rows else None
        both = lookup.along_with(expected[0])
        if not (rows := self.backend.look_up(both.statement(self._dialect, values | expected[1]))):
            return None
        if rows[0][lookup.width] is not None:
            foresight.fetched = (*expected, rows[0][lookup.width :])
        return rows[0][: lookup.width]

    def expect(self, lookup: tuple[Lookup, Values] | None) -> None:
        """This thread's next lookup also fetches this one, to save a round trip. End a request with None."""
        self._foresight.expected, self._foresight.fetched = lookup, None

    def append(
        self, insert: Append, rows: Sequence[tuple[Any, ...]], within: sa.Connection | None = None
    ) -> None:
        """All the rows are on disk when this returns, or none; or else they join the write given."""
        sql, parameters = insert.statement(self._dialect, rows)
        if within is not None:
            within.exec_driver_sql(sql, parameters)
            return
        self.backend.commit((sql, parameters))

    def checkpoint(self) -> None:
        """For a heavy writer, between commits. It empties SQLite's log, so that no prediction has to."""
        if self.is_sqlite:
            self.backend.commit(("PRAGMA wal_checkpoint(PASSIVE)", ()))

    def shrink(self) -> bool:
        """Gives a few of SQLite's free pages back to the file system, and says whether there are more."""
        if not self.is_sqlite:
            return False
        with self.write() as connection:
            if connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() != INCREMENTAL_VACUUM:
                return False
            free: int = connection.exec_driver_sql("PRAGMA freelist_count").scalar_one()
            # The driver steps a pragma once, which frees one page.
            for _ in range(min(free, _PAGES_PER_SHRINK)):
                connection.exec_driver_sql("PRAGMA incremental_vacuum(1)").close()
        self.checkpoint()
        return free > _PAGES_PER_SHRINK

    def compact(self) -> None:
        """Rewrites SQLite's file with no free page, in the form that can shrink. Writers wait meanwhile."""
        with self.backend.turn, self.engine.connect() as connection:
            connection.exec_driver_sql(f"PRAGMA auto_vacuum={INCREMENTAL_VACUUM}")
            connection.exec_driver_sql("VACUUM")
        self.scrub()

    def scrub(self) -> bool:
        """Empties SQLite's log, which still holds deleted rows. False if a long reader is in the way."""
        if not self.is_sqlite:
            return True
        for _ in range(_SCRUB_ATTEMPTS):
            with self.engine.connect() as connection:
                # Writers wait for as long as a checkpoint does, so each attempt is brief.
                connection.exec_driver_sql(f"PRAGMA busy_timeout={_SCRUB_WAIT_SECONDS * 1000:.0f}")
                try:
                    if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                        return True
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout={LOCK_WAIT_SECONDS * 1000}")
            time.sleep(_SCRUB_WAIT_SECONDS)
        return False


def lock_table(connection: sa.Connection, table: sa.Table) -> None:
    """Keeps other writers off the table until this write ends, as SQLite does for every table."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(f"LOCK TABLE {table.name} IN SHARE ROW EXCLUSIVE MODE")


def upsert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
