"""The tables that the benchmarks run on."""

import gzip
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification

from whytree.core.table.table import Array

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def mnist(part: str = "train") -> tuple[Array, Array]:
    """The pixels and the digits of `train` or `t10k`."""

    def read(kind: str, header_bytes: int) -> Array:
        content = gzip.decompress((PUBLIC_DATA / "mnist" / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)


def dense_classes(n_rows: int) -> tuple[Array, Array]:
    """28 columns of floats that hardly repeat, and two classes with 5% of the labels redrawn."""
    X, y = make_classification(n_rows, 28, n_informative=14, flip_y=0.05, random_state=0)
    return X, y
