"""Threads that write at the same time share one commit, and so one wait for the disk."""

import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 30


class _Writer(Generic[T]):
    def __init__(self, rows: Sequence[T]) -> None:
        self.rows = rows
        self.is_taken = False
        self.is_done = False
        self.error: BaseException | None = None
        self.asleep = threading.Lock()  # Far cheaper than an Event.
        self.asleep.acquire()


class GroupCommit(Generic[T]):
    """The first in line commits for those behind it, then wakes the next. None waits for a group to fill."""

    def __init__(self, commit: Callable[[list[T]], None], most_rows: int) -> None:
        self._commit = commit
        self._most_rows = most_rows
        self._line: list[_Writer[T]] = []
        self._lock = threading.Lock()

    def write(self, rows: Sequence[T]) -> None:
        """Returns once the rows are committed. If their commit fails, all who shared it get its error."""
        writer = _Writer(rows)
        with self._lock:
            self._line.append(writer)
            is_first = len(self._line) == 1
        if not is_first and not writer.asleep.acquire(timeout=PATIENCE_SECONDS):
            self._leave(writer)
            writer.asleep.acquire()
        if not writer.is_done:
            self._lead()
        if writer.error is not None:
            raise writer.error

    def _leave(self, writer: _Writer[T]) -> None:
        """Behind a stuck commit, gives up; unless its rows are in that commit, or its turn has just come."""
        with self._lock:
            if not writer.is_taken and writer is not self._line[0]:
                self._line.remove(writer)
                raise TimeoutError("An earlier commit has not ended.")

    def _lead(self) -> None:
        group: list[_Writer[T]] = []
        rows: list[T] = []
        with self._lock:
            for writer in self._line:
                if group and len(rows) + len(writer.rows) > self._most_rows:
                    break
                writer.is_taken = True
                group.append(writer)
                rows += writer.rows
        error = None
        try:
            self._commit(rows)
        except BaseException as failure:
            error = failure
        with self._lock:
            del self._line[: len(group)]
            next_leader = self._line[:1]
        for writer in group:
            writer.is_done, writer.error = True, error
        for writer in next_leader + group[1:]:
            writer.asleep.release()
