"""Asks the database whether it is there, without waiting on one that hangs."""

import threading
import time
from concurrent.futures import Future

import sqlalchemy as sa

from whytree.service.access.tables import api_keys
from whytree.service.context import Service
from whytree.service.storage.direct_sql import Lookup

PATIENCE_SECONDS = 2
_ANY_KEY = Lookup(sa.select(api_keys.c.id).limit(1))


class DatabaseProbe:
    """Callers share the question that is under way, so a hung database holds one thread at most."""

    def __init__(self, service: Service) -> None:
        self._db = service.db
        self._lock = threading.Lock()
        self._answer: Future[None] | None = None
        self._due = 0.0

    def check(self) -> None:
        """Raises the database's error, or TimeoutError: at once, if the question is overdue already."""
        with self._lock:
            if self._answer is None or self._answer.done():
                self._answer, self._due = Future(), time.monotonic() + PATIENCE_SECONDS
                threading.Thread(target=self._ask, args=(self._answer,), daemon=True).start()
            answer, due = self._answer, self._due
        answer.result(max(0, due - time.monotonic()))

    def _ask(self, answer: Future[None]) -> None:
        try:
            self._db.first(_ANY_KEY)  # As a prediction asks, so a busy pool does not count.
        except Exception as error:
            answer.set_exception(error)
        else:
            answer.set_result(None)
