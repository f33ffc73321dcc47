"""Sums and logarithms that round alike on every processor, as `@` and `np.log` do not."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def dot(left: NDArray[Any], right: NDArray[Any]) -> Any:
    """Along the last axis. NumPy adds in a fixed order, where BLAS has one for each processor."""
    return (left * right).sum(axis=-1)


def each_of(function: Callable[[float], float], numbers: NDArray[Any]) -> NDArray[np.float64]:
    """For the functions of `math`. NumPy's own give other last digits where there is AVX-512."""
    return np.fromiter(map(function, numbers.ravel().tolist()), float, numbers.size).reshape(numbers.shape)
