"""Columns from NumPy arrays and data frames, with text and missing values as they come."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from whytree.core.table.dates import days_of
from whytree.core.table.numbers import format_number
from whytree.core.table.table import Array, Column
from whytree.core.threads import pieces, thread_count, thread_map

# Rows that are turned at a time, so that both the reads and the writes stay in cache.
_BLOCK_ROWS = 512


def matrix_columns(matrix: Array, names: Sequence[str], n_jobs: int | None) -> list[Column]:
    if matrix.dtype.kind in "iuf" and not matrix.flags.f_contiguous:
        by_column = _transposed(matrix, np.dtype(np.uint8), n_jobs)
        if by_column is None:
            by_column = _transposed(matrix, matrix.dtype, n_jobs)
        assert by_column is not None
    else:
        by_column = matrix.T
    return [array_column(name, values) for name, values in zip(names, by_column, strict=True)]


def frame_columns(frame: Any, names: Sequence[str]) -> list[Column]:
    """From a pandas data frame. Only numeric dtypes, and objects that are all numbers, are numbers."""
    columns = []
    for name, (_, series) in zip(names, frame.items(), strict=True):
        if series.dtype.kind in "iuf":
            is_plain = isinstance(series.dtype, np.dtype)
            values = series.to_numpy() if is_plain else series.to_numpy(np.float64, na_value=np.nan)
            columns.append(Column.of_numbers(name, values))
            continue
        codes, distinct = series.factorize()
        column = array_column(name, np.array([*distinct, None], object)).take(codes)
        columns.append(column.as_category() if series.dtype.name == "category" else column)
    return columns


def array_column(name: str, values: Array) -> Column:
    if values.dtype.kind in "iuf":
        return Column.of_numbers(name, values)
    if values.dtype.kind == "M":
        values = values.astype("datetime64[D]")
    cells = [None if _is_missing(cell) else cell for cell in values.tolist()]
    if all(
        cell is None or (isinstance(cell, (Real, Decimal)) and not isinstance(cell, bool)) for cell in cells
    ):
        return Column.of_numbers(name, cells)
    if all(cell is None or isinstance(cell, date) for cell in cells):
        return Column(
            name, "date", np.array([np.nan if cell is None else days_of(cell) for cell in cells], float)
        )
    return Column.of_texts(name, [None if cell is None else spell(cell) for cell in cells])


def spell(cell: object) -> str:
    """A value as the name of a category or a class."""
    if isinstance(cell, (bool, np.bool_)):
        return "true" if cell else "false"
    if isinstance(cell, (float, np.floating)):
        return format_number(float(cell))
    if isinstance(cell, (dict, list, set, complex)):
        raise TypeError(f"An argument must be a string or a number, not {type(cell).__name__!r}.")
    return str(cell)


def _is_missing(cell: Any) -> bool:
    differs = cell != cell
    # pandas' NA answers a comparison with NA, not with a bool.
    return cell is None or not isinstance(differs, (bool, np.bool_)) or bool(differs)


def _transposed(matrix: Array, dtype: np.dtype[Any], n_jobs: int | None) -> Array | None:
    """A contiguous row per column, or None if `dtype` would lose something."""
    turned = np.empty(matrix.shape[::-1], dtype)

    def turn(part: slice) -> bool:
        for start in range(part.start, part.stop, _BLOCK_ROWS):
            rows = slice(start, min(start + _BLOCK_ROWS, part.stop))
            with np.errstate(invalid="ignore"):
                block = matrix[rows].astype(dtype, copy=False)
            if dtype != matrix.dtype and not (block == matrix[rows]).all():
                return False
            turned[:, rows] = block.T
        return True

    threads = thread_count(n_jobs, matrix.size)
    return turned if all(thread_map(turn, pieces(len(matrix), threads), threads)) else None
