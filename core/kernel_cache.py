"""Numba's cache of machine code, made safe for constants from other files and for several processes."""

import fcntl
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

_OWN_IMPORT = re.compile(r"^from (whytree[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_IMPORTED_NAME = re.compile(r"#.*|\bas \w+|(\w+)")


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any], sources: tuple[Path, ...]) -> None:
        super().__init__(function)
        self._sources = sources

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """The imports are looked at only now, when every module has loaded."""
        return super()._index_key(sig, codegen), tuple(map(_imported_by, self._sources))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first load its whole compiler, and SciPy's algebra, which takes a second. Machine code
        needs only the allocator."""
        rtsys.initialize(target_context)
        with self._turn(fcntl.LOCK_SH), self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with self._turn(fcntl.LOCK_EX):
            super().save_overload(sig, data)

    @contextmanager
    def _turn(self, kind: int) -> Iterator[None]:
        """Numba takes the first free number from its index, and then writes the index and that file. Two
        processes would take one number for different types, and one would later run the other's code."""
        with ExitStack() as closing:
            with suppress(OSError):  # Some file systems have no locks.
                Path(self.cache_path).mkdir(parents=True, exist_ok=True)
                folder = os.open(self.cache_path, os.O_RDONLY)
                closing.callback(os.close, folder)
                fcntl.flock(folder, kind)
                closing.callback(fcntl.flock, folder, fcntl.LOCK_UN)  # A fork may hold it open too.
            yield


@cache
def _imported_by(source: Path) -> tuple[str, ...]:
    return tuple(
        f"{name}={frozen}"
        for module, names in _OWN_IMPORT.findall(source.read_text(encoding="utf-8"))
        for name in filter(None, _IMPORTED_NAME.findall(names))
        if (frozen := _frozen(getattr(import_module(module), name, None)))
    )


def _frozen(value: Any) -> str:
    """What of an imported value Numba would build into the machine code."""
    if isinstance(value, int | float | str | np.generic):
        return repr(value)
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.tolist()}"
    if isinstance(value, tuple):
        return repr(list(map(_frozen, value)))
    if is_jitted(value):
        return _digest_of(Path(value.py_func.__code__.co_filename))
    return repr(value._fields) if isinstance(value, type) and hasattr(value, "_fields") else ""


@cache
def _digest_of(source: Path) -> str:
    return hashlib.sha256(source.read_bytes()).hexdigest()[:12]
