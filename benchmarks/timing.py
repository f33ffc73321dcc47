"""Times a piece of work beside its peers, in the same run."""

import time
from collections.abc import Callable

_REPEATS = 3


def best_time(work: Callable[[], object], repeats: int) -> float:
    """The least of several wall-clock times, in seconds: noise only ever adds to one."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def steady_time(work: Callable[[], object]) -> float:
    """As often for a slow peer as for us: more tries would favour the quicker side."""
    return best_time(work, _REPEATS)
