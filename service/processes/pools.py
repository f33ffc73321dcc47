"""A web process's children, shared by the requests that need one."""

import queue
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from whytree.service.base.errors import Problem
from whytree.service.base.line import current_line
from whytree.service.processes.children import WATCH_SECONDS, Child
from whytree.service.processes.limits import Limits
from whytree.service.settings import Settings, variable_name

T = TypeVar("T")


class ChildPool:
    """A few children, each started when it is first needed."""

    def __init__(self, settings: Settings, new_child: Callable[[], Child], size: int) -> None:
        self._settings = settings
        self._children = [new_child() for _ in range(size)]
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()
        for child in self._children:
            self._idle.put(child)

    def call(self, work: Callable[..., T], *args: Any, limits: Limits | None = None) -> T:
        """The deadline covers the wait for a child too."""
        deadline, child = time.monotonic() + self._settings.max_work_seconds, None

        def watch() -> None:
            check_still_wanted(self._settings, deadline)
            if limits is not None and child is not None:
                limits.check(self._settings, child)

        while child is None:
            watch()
            with suppress(queue.Empty):
                child = self._idle.get(timeout=WATCH_SECONDS)
        try:
            if limits is not None:
                limits.make_room(self._settings, child)
            return child.call(work, *args, watch=watch)
        finally:
            self._idle.put(child)

    def stop(self) -> None:
        for child in self._children:
            child.stop()


def check_still_wanted(settings: Settings, deadline: float) -> None:
    if time.monotonic() > deadline:
        seconds, setting = settings.max_work_seconds, variable_name("max_work_seconds")
        cure = f"Ask for less, or raise {setting}."
        raise Problem(503, f"This was stopped at the limit of {seconds:,} seconds. {cure}")
    if current_line.get().has_hung_up():
        raise Problem(400, "This was stopped because you closed the connection. Keep it open to the end.")
