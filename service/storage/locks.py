"""Tasks that one process at a time may do, among all that share the database."""

import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from whytree.service.storage.db import Database
from whytree.service.storage.sqlite import Sqlite

_POLL_SECONDS = 0.1


@contextmanager
def alone(database: Database, task: str) -> Iterator[None]:
    """Waits for its turn. Either lock ends with its process, however that ends."""
    if isinstance(database.backend, Sqlite):
        path = Path(f"{database.engine.url.database}-{task}")
        path.touch()  # filelock would make a mistyped folder, and so an empty database.
        with FileLock(path):
            yield
        return
    # A transaction's lock, which a pooler respects. Its connection is not the pool's, which the task needs.
    lock = f"SELECT pg_try_advisory_xact_lock({zlib.crc32(f'whytree {task}'.encode())})".encode()
    with closing(database.backend.connect(prepare_threshold=None)) as connection:
        # Polled: DBOS builds indexes concurrently, which would wait for a transaction that waits here.
        while connection.execute(lock).fetchone() != (True,):
            connection.rollback()
            time.sleep(_POLL_SECONDS)
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
