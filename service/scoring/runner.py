"""A worker's side of the queue of scorings."""

import os
import threading
from contextlib import nullcontext
from queue import LifoQueue

from whytree.core.problems import InputError
from whytree.service.base.errors import Problem
from whytree.service.base.outages import outage_of
from whytree.service.context import Service
from whytree.service.processes.cpu_affinity import CORES
from whytree.service.registry.documents import VersionDeleted
from whytree.service.scoring import jobs
from whytree.service.scoring.tables import UNFINISHED

# The child keeps Arrow and Numba loaded for the next part, and gives their memory back if none comes.
_IDLE_SECONDS = 60
# Explaining keeps one core busy. A third child would mostly wait its turn to write.
PARTS_AT_ONCE = min(2, len(CORES) or os.cpu_count() or 1)


class ScoringRunner:
    def __init__(self, service: Service) -> None:
        self._db, self._one_bare_part = service.db, threading.Lock()
        # The lane used last is taken first, so a second child starts only for a second part at once.
        self._free = LifoQueue[_Lane]()
        for _ in range(PARTS_AT_ONCE):
            self._free.put(_Lane(service))

    def run(self, part_id: str) -> None:
        """Takes a part to its end, or raises if it is worth another attempt."""
        job_id, start = jobs.part_of(part_id)
        # Bare rows are quick, and their kernels would double the memory in a second child.
        with self._one_bare_part if jobs.is_bare(self._db, job_id) else nullcontext():
            lane = self._free.get()
            try:
                lane.run(job_id, start)
            finally:
                self._free.put(lane)


class _Lane:
    """One child, and the part that it is at."""

    def __init__(self, service: Service) -> None:
        self._service, self._child = service, service.new_child()
        self._busy = threading.Lock()
        self._idle: threading.Timer | None = None

    def run(self, job_id: str, start: int) -> None:
        with self._busy:
            if self._idle:
                self._idle.cancel()
            try:
                if jobs.state_of(self._service.db, job_id) not in UNFINISHED:
                    return
                self._attempt(job_id, start)
                if jobs.state_of(self._service.db, job_id) not in (*UNFINISHED, "succeeded"):
                    self._child.call(jobs.discard, job_id, start, watch=lambda: None)
            finally:
                self._idle = threading.Timer(_IDLE_SECONDS, self._stop)
                self._idle.daemon = True
                self._idle.start()

    def _stop(self) -> None:
        with self._busy:
            self._child.stop()

    def _attempt(self, job_id: str, start: int) -> None:
        db = self._service.db
        try:
            self._child.call(_score_part, job_id, start, watch=lambda: None)
        except VersionDeleted:
            jobs.fail(db, job_id, "The version was deleted while the scoring ran.")
        except FileNotFoundError:
            jobs.fail(db, job_id, "The dataset's file is not in the storage. Upload it again.")
        except Exception as error:
            if outage_of(error):
                raise
            if isinstance(error, InputError | Problem):
                jobs.fail(db, job_id, str(error))
            elif jobs.may_try_again(db, job_id, start):
                raise
            else:
                jobs.fail(db, job_id, f"The scoring failed unexpectedly. {error}")


def _score_part(service: Service, job_id: str, start: int) -> None:
    from whytree.service.scoring.parts import score_part  # Only the child loads pyarrow.

    score_part(service, job_id, start)
