"""Which cores a process runs on. Only Linux lets it choose."""

import os
from collections.abc import Collection

# Read on import, before any web process has been tied to one core.
CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def set_affinity(process_id: int, cores: Collection[int]) -> None:
    """Threads and children that the process starts later inherit this."""
    if cores:
        os.sched_setaffinity(process_id, cores)
