"""The one budget of threads for requests that wait, or whose work is heavy."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from whytree.service.base.errors import Problem
from whytree.service.base.line import current_line
from whytree.service.processes.draining import is_draining
from whytree.service.settings import variable_name

Purpose = Literal["waiting", "work", "release", "small batch"]

RELEASE_PLACES = SMALL_BATCH_PLACES = 4
_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.02, 0.25


class BudgetSpent(Problem):
    def __init__(self, size: int) -> None:
        super().__init__(
            503,
            f"The service is at its limit of {size:,} slow requests. Try again shortly, or raise "
            f"{variable_name('max_slow_requests')}.",
        )


class Budget:
    """Waiting leaves half of it to work, and promotions and small batches have a few places beyond it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._ceilings = {"waiting": (size + 1) // 2, "release": size + RELEASE_PLACES}
        self._holders: set[int] = set()
        self._small_batches: set[int] = set()
        self._lock = threading.Lock()

    @contextmanager
    def place(self, purpose: Purpose = "work") -> Iterator[None]:
        """A thread that has a place needs no second one."""
        thread, line = threading.get_ident(), current_line.get()
        if thread in self._holders or thread in self._small_batches:
            yield
            return
        with self._lock:
            if purpose == "small batch" and len(self._small_batches) < SMALL_BATCH_PLACES:
                holders = self._small_batches
            else:
                self.require_room(purpose)
                holders = self._holders
            holders.add(thread)
        line.allow_waiting(True)
        try:
            yield
        finally:
            line.allow_waiting(False)
            holders.remove(thread)

    def require_room(self, purpose: Purpose = "work") -> None:
        """Takes no place. It spares a caller the sending of a body that would then be refused."""
        if len(self._holders) >= self._ceilings.get(purpose, self._size):
            raise BudgetSpent(self._size)

    def wait_until(self, is_done: Callable[[], bool], seconds: float) -> None:
        """Returns early if there is no place, the server is stopping or the caller has left."""
        if is_done() or seconds <= 0:
            return
        deadline, pause, line = time.monotonic() + seconds, _FIRST_POLL_SECONDS, current_line.get()
        try:
            with self.place("waiting"):
                while (left := deadline - time.monotonic()) > 0 and not (is_draining() or line.has_hung_up()):
                    time.sleep(min(pause, left))
                    if is_done():
                        return
                    pause = min(pause * 1.1, _LAST_POLL_SECONDS)
        except BudgetSpent:
            line.pace(seconds)
