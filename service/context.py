"""The long-lived parts that a process's requests share."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeVar, TypeVarTuple

from whytree.service.processes.budget import Budget
from whytree.service.processes.children import Child
from whytree.service.processes.compiler import place_kernel_cache
from whytree.service.processes.limits import Limits
from whytree.service.processes.pools import ChildPool
from whytree.service.settings import Settings
from whytree.service.storage.dataset_files import DatasetFiles
from whytree.service.storage.db import Database

T = TypeVar("T")
Args = TypeVarTuple("Args")
Pool = Literal["files", "engine", "batches", "releases"]
# Apart, so that compiling the engine holds up no upload, and nothing holds up a promotion.
_POOL_SIZES: dict[Pool, int] = {"files": 2, "engine": 1, "batches": 2, "releases": 1}


class Service:
    """Building one opens no connection and starts no process."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.database, settings.database_pool_size)
        self.files = DatasetFiles(settings)
        self._parts: dict[Callable[[Service], Any], Any] = {}
        self._parts_lock = threading.RLock()
        self.budget = Budget(settings.max_slow_requests)
        self._pools = {name: ChildPool(settings, self.new_child, size) for name, size in _POOL_SIZES.items()}

    def part(self, make: Callable[["Service"], T]) -> T:
        """A subject's one object of this kind, such as its cache. It is made when first asked for."""
        if make not in self._parts:
            with self._parts_lock:
                if make not in self._parts:
                    self._parts[make] = make(self)
        return self._parts[make]

    def in_child(
        self,
        work: Callable[["Service", *Args], T],
        *args: *Args,
        pool: Pool = "files",
        limits: Limits | None = None,
    ) -> T:
        """Run `work(service, *args)` in a child process, which has a service of its own."""
        with self.budget.place("release" if pool == "releases" else "work"):
            return self._pools[pool].call(work, *args, limits=limits)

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
