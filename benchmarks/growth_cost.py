"""The memory that growing a tree adds to a new process, and how it and the time rise with the rows."""

import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from benchmarks.data import dense_classes, mnist
from benchmarks.findings import Limit
from benchmarks.timing import best_time
from whytree.core.estimators import CARTClassifier
from whytree.core.table.table import Array

_DEPTH = 8
_FEW, _MANY = 200_000, 2_000_000


def mnist_memory() -> list[Limit]:
    _, megabytes = in_a_new_process(CARTClassifier(n_jobs=2), *mnist(), 0)
    return [Limit("memory added by growing MNIST", megabytes, 300, " MB", "a full Gini tree")]


def ten_times_the_rows() -> list[Limit]:
    X, y = dense_classes(_MANY)
    tree = CARTClassifier(max_depth=_DEPTH, n_jobs=2)
    few, many = (in_a_new_process(tree, X[:rows], y[:rows], 2) for rows in (_FEW, _MANY))
    work = f"{_FEW:,} to {_MANY:,} rows at depth {_DEPTH}"
    return [
        Limit(f"{work}: time", many[0] / few[0], 12, "×", f"{few[0]:.2f} s to {many[0]:.2f} s"),
        Limit(f"{work}: memory", many[1] / few[1], 11, "×", f"{few[1]:.0f} MB to {many[1]:.0f} MB"),
    ]


def in_a_new_process(estimator: Any, X: Array, y: Array, repeats: int) -> tuple[float, float]:
    if sys.platform != "linux":
        raise SystemExit("Memory is read from /proc, which needs Linux. Choose other benchmarks with --only.")
    # Compiled here if need be, or the compiler's memory would be counted.
    clone(estimator).fit(X[:_FEW], y[:_FEW])
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        # From a file, the arrays leave behind no freed memory for the fit to use unseen.
        paths = Path(folder, "X.npy"), Path(folder, "y.npy")
        np.save(paths[0], X)
        np.save(paths[1], y)
        return pool.submit(_grow, estimator, paths, repeats).result()


def _grow(estimator: Any, paths: tuple[Path, Path], repeats: int) -> tuple[float, float]:
    """The least seconds, and the MB by which the first fit's peak passes what the process held before it:
    the arrays, the libraries and the kernels that a small fit loads."""
    X, y = map(np.load, paths)
    estimator.fit(X[:500], y[:500])
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, fit = _megabytes("VmRSS"), partial(estimator.fit, X, y)
    first = best_time(fit, 1)
    added = _megabytes("VmHWM") - before
    return min(first, best_time(fit, repeats)) if repeats else first, added


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
