"""Spreads work that releases the GIL over threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# With fewer cells than this, starting threads costs more than they save.
_FEWEST_CELLS = 50_000


def thread_count(n_jobs: int | None, cells: int) -> int:
    """None means every core, and so does -1; -2 means all but one, as in scikit-learn."""
    if cells < _FEWEST_CELLS:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not n_jobs:
        return cores
    return n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)


def thread_map(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    if threads == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def pieces(length: int, threads: int) -> list[slice]:
    """`range(length)` cut so that threads which run unevenly still finish together."""
    count = max(1, min(length, 1 if threads == 1 else threads * 4))
    return [slice(*ends) for ends in pairwise(length * piece // count for piece in range(count + 1))]
