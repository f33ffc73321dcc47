"""The database: one code path for SQLite and PostgreSQL, whose differences all live here."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from whytree.core.problems import InputError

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


def now() -> datetime:
    return datetime.now(UTC)


class Database:
    """Connects on first use, so it can be built before a fork."""

    def __init__(self, url: str) -> None:
        if not url.startswith(("sqlite:///", "postgresql://", "postgresql+psycopg://")):
            raise InputError("WHYTREE_DATABASE_URL must start with sqlite:/// or postgresql://.")
        self.is_sqlite = url.startswith("sqlite")
        self.engine = sa.create_engine(
            url,
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
            hide_parameters=True,  # Errors are logged, and parameters hold applicants' data.
            pool_pre_ping=not self.is_sqlite,
            connect_args={"timeout": _LOCK_WAIT_SECONDS} if self.is_sqlite else {},
        )
        # SQLite's writers wait for each other by sleeping. Threads do better to queue on a lock.
        self._turn: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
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


def _configure_sqlite(connection: Any, _record: Any) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
