"""Asks the database whether it is there, without waiting on one that hangs."""

import threading
from concurrent.futures import Future

import sqlalchemy as sa

from whytree.service.access.tables import api_keys
from whytree.service.context import Service

PATIENCE_SECONDS = 2


class DatabaseProbe:
    """Callers share the question that is under way, so a hung database holds one thread at most."""

    def __init__(self, service: Service) -> None:
        self._db = service.db
        self._lock = threading.Lock()
        self._answer: Future[None] | None = None

    def check(self) -> None:
        """Raises the database's error, or TimeoutError."""
        with self._lock:
            if self._answer is None or self._answer.done():
                self._answer = Future()
                threading.Thread(target=self._ask, args=(self._answer,), daemon=True).start()
            answer = self._answer
        answer.result(PATIENCE_SECONDS)

    def _ask(self, answer: Future[None]) -> None:
        try:
            with self._db.read() as connection:
                connection.execute(sa.select(api_keys.c.id).limit(1)).all()
        except Exception as error:
            answer.set_exception(error)
        else:
            answer.set_result(None)
