"""Tasks that one process at a time may do, among all that share the database."""

import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from whytree.service.storage.db import Database

_POLL_SECONDS = 0.1


@contextmanager
def alone(database: Database, task: str) -> Iterator[None]:
    """Waits for its turn. Either lock ends with its process, however that ends."""
    if database.is_sqlite:
        path = Path(f"{database.engine.url.database}-{task}")
        path.touch()  # filelock would make a mistyped folder, and so an empty database.
        with FileLock(path):
            yield
        return
    lock = sa.select(sa.func.pg_try_advisory_lock(zlib.crc32(f"whytree {task}".encode())))
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        # Polled: DBOS builds indexes concurrently, which would wait for a statement that waits for the lock.
        while not connection.scalar(lock):
            time.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            connection.invalidate()
