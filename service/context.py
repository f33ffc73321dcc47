"""The long-lived parts that a process's requests share."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeVar, TypeVarTuple

from whytree.service.processes.children import Child, ChildPool
from whytree.service.processes.compiler import place_kernel_cache
from whytree.service.settings import Settings
from whytree.service.storage.dataset_files import DatasetFiles
from whytree.service.storage.db import Database

T = TypeVar("T")
Args = TypeVarTuple("Args")
Pool = Literal["files", "engine", "batches"]


class Service:
    """Building one opens no connection and starts no process."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.database)
        self.files = DatasetFiles(settings)
        self._parts: dict[Callable[[Service], Any], Any] = {}
        self._parts_lock = threading.RLock()
        self._pools: dict[Pool, ChildPool] = {
            "files": ChildPool(self.new_child, size=2),
            # Apart from the others, so that compiling the engine holds up no upload or export.
            "engine": ChildPool(self.new_child, size=1, most_callers=16),
            "batches": ChildPool(self.new_child, size=2, most_callers=16),
        }

    def part(self, make: Callable[["Service"], T]) -> T:
        """A subject's one object of this kind, such as its cache. It is made when first asked for."""
        if make not in self._parts:
            with self._parts_lock:
                if make not in self._parts:
                    self._parts[make] = make(self)
        return self._parts[make]

    def in_child(self, work: Callable[["Service", *Args], T], *args: *Args, pool: Pool = "files") -> T:
        """Run `work(service, *args)` in a child process, which has a service of its own."""
        return self._pools[pool].call(work, *args, seconds=self.settings.max_work_seconds)

    def new_child(self, warm_up: Callable[[], None] | None = None) -> Child:
        return Child(partial(_for_a_child, self.settings), warm_up)

    def close(self) -> None:
        """It can still be used: connections and children start again when they are needed."""
        for pool in self._pools.values():
            pool.stop()
        self.db.engine.dispose()


def _for_a_child(settings: Settings) -> Service:
    place_kernel_cache(settings)
    return Service(settings)
