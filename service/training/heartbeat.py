"""How workers notice that one of them is gone. Each counts up a number in the database and watches the rest.

Silence is measured in a watcher's own rounds, so machines need not agree on the time, and an outage of the
database makes nobody look dead.
"""

import logging
import time
from collections.abc import Container, Hashable
from typing import NoReturn

import sqlalchemy as sa
from dbos import DBOS

from whytree.service.storage.db import Database, upsert
from whytree.service.training.tables import workers

log = logging.getLogger(__name__)

_BEATS_PER_TIMEOUT = 6


class Stillness:
    """Finds the values that have stayed the same for a whole timeout."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[Hashable, int]] = {}

    def overdue(self, values: dict[str, Hashable]) -> set[str]:
        before, self._seen = self._seen, {}
        for name, value in values.items():
            is_same = name in before and before[name][0] == value
            self._seen[name] = (value, before[name][1] + 1 if is_same else 0)
        return {name for name, (_, rounds) in self._seen.items() if rounds >= _BEATS_PER_TIMEOUT}


class Heartbeat:
    def __init__(self, db: Database, identity: str, running: Container[str]) -> None:
        """`running` holds the ids of the jobs that this worker is at."""
        self._db, self._identity, self._running = db, identity, running
        self._has_left = False

    def keep_watch(self, timeout_seconds: int) -> NoReturn:
        stillness = Stillness()
        while True:
            try:
                if not self._has_left:
                    self._beat()
                    self._recover(stillness)
            except Exception:
                log.warning("The worker's heartbeat failed, and will be tried again", exc_info=True)
                stillness = Stillness()
            time.sleep(timeout_seconds / _BEATS_PER_TIMEOUT)

    def leave(self) -> None:
        """For a worker that has stopped working: the others may take its job at once."""
        self._has_left = True
        DBOS.recover_workflows([self._identity])
        self._forget(self._identity)

    def _beat(self) -> None:
        with self._db.write() as connection:
            insert = upsert(connection, workers).values(id=self._identity, beats=0)
            change = {"beats": workers.c.beats + 1}
            connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=change))

    def _recover(self, stillness: Stillness) -> None:
        taken = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        signs: dict[str, Hashable] = {job.executor_id: None for job in taken if job.executor_id}
        with self._db.read() as connection:
            signs |= {row.id: row.beats for row in connection.execute(sa.select(workers))}
        # A worker can hold a job unawares, if it lost the database in the moment that it took the job.
        own = [job.workflow_id for job in taken if job.executor_id == self._identity]
        if own and not any(job in self._running for job in own):
            signs[self._identity] = own[0]
        for identity in stillness.overdue(signs):
            for job in DBOS.recover_workflows([identity]):
                log.warning("The job %s lost its worker, and is queued again", job.workflow_id)
            self._forget(identity)

    def _forget(self, identity: str) -> None:
        with self._db.write() as connection:
            connection.execute(workers.delete().where(workers.c.id == identity))
