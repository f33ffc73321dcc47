"""Numba in a process of the service: where it keeps kernels, and when it is busy."""

import os
from collections.abc import Callable
from pathlib import Path

import whytree.core
from whytree.service.settings import Settings


def place_kernel_cache(settings: Settings) -> None:
    """An installed package's folder may be read-only. Call this before Numba is imported."""
    if not os.access(Path(whytree.core.__file__).parent, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(settings.folder("kernels")))


def around_compiling(before: Callable[[], None], after: Callable[[], None]) -> Callable[[], None]:
    """Calls these whenever a thread compiles a kernel, loads one, or waits for another thread that does.

    Returns a function that ends this.
    """
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            before()

        def on_end(self, _: object) -> None:
            after()

    listener = Listener()
    event.register("numba:compiler_lock", listener)
    return lambda: event.unregister("numba:compiler_lock", listener)
