"""The tables that the benchmarks run on."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_regression

from whytree.core.table.reading import read_table
from whytree.core.table.table import Array, Table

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


def dense_numbers(n_rows: int) -> tuple[Array, Array]:
    """28 columns of floats, and a noisy linear function of 14 of them."""
    X, y = make_regression(n_rows, 28, n_informative=14, noise=20, random_state=0)
    return X, y


def table_index() -> dict[str, dict[str, Any]]:
    """Each public table's `file`, `target`, `task`, `rows`, `categorical`, `ignore` and perhaps `adverse`."""
    return dict(json.loads((PUBLIC_DATA / "tables" / "index.json").read_text()))


def public_table(name: str) -> Table:
    """Typed as the index says, less the columns to ignore, with the target last."""
    entry = table_index()[name]
    table = read_table(PUBLIC_DATA / "tables" / entry["file"]).table
    categorical = {*entry["categorical"], *[entry["target"]] * (entry["task"] == "classification")}
    names = [each for each in table.names if each not in (*entry["ignore"], entry["target"])]
    return Table(
        table[each].as_category() if each in categorical else table[each]
        for each in [*names, entry["target"]]
    )


def public_frame(name: str) -> pd.DataFrame:
    """`public_table` for pandas, with its `category` type for the categories."""
    columns = public_table(name).columns
    return pd.DataFrame(
        {each.name: pd.Categorical(each.cells()) if each.categories else each.values for each in columns}
    )
