"""Times a piece of work beside its peers, in the same run."""

import time
from collections.abc import Callable

# Noise is a small part of a run this long, so one timing is enough.
_LONG_SECONDS = 3.0


def best_time(work: Callable[[], object], repeats: int) -> float:
    """The least of several wall-clock times, in seconds: noise only ever adds to one."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def steady_time(work: Callable[[], object]) -> float:
    """One timing of long work, and otherwise the best of three, or of seven when they are short."""
    first = best_time(work, 1)
    return first if first > _LONG_SECONDS else min(first, best_time(work, 6 if first < 0.3 else 2))
