"""Columns from NumPy arrays and data frames, with text and missing values as they come."""

from collections.abc import Container, Sequence
from datetime import date
from numbers import Real
from typing import Any

import numpy as np

from whytree.core.table.dates import days_of
from whytree.core.table.numbers import format_number
from whytree.core.table.scalars import as_printed, cells_of, plain, series_of
from whytree.core.table.table import Array, Column
from whytree.core.threads import pieces, thread_count, thread_map

# Rows that are turned at a time, so that both the reads and the writes stay in cache.
_BLOCK_ROWS = 512
_BLOCK_CELLS = 1 << 14
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
_DECADES = np.array([float(f"1e{power}") for power in range(-12, 6)])


def matrix_columns(
    matrix: Array, names: Sequence[str], n_jobs: int | None, coded: Container[str] = (), *, copy: bool = True
) -> list[Column]:
    """`coded` names the columns whose numbers are categories. A `copy` by column is quicker to read often."""
    if copy and matrix.dtype.kind in "iuf" and not matrix.flags.f_contiguous:
        by_column = _transposed(matrix, np.dtype(np.uint8), n_jobs)
        if by_column is None:
            by_column = _transposed(matrix, matrix.dtype, n_jobs)
        assert by_column is not None
    else:
        by_column = matrix.T
    return [
        array_column(name, values, is_coded=name in coded)
        for name, values in zip(names, by_column, strict=True)
    ]


def frame_columns(frame: Any, names: Sequence[str], coded: Container[str] = ()) -> list[Column]:
    """From pandas or polars. Only numeric dtypes, durations and objects that are all numbers are numbers."""
    convert = _from_pandas if hasattr(frame, "iloc") else _from_polars
    return [
        convert(name, series, name in coded) for name, series in zip(names, series_of(frame), strict=True)
    ]


def _from_pandas(name: str, series: Any, is_coded: bool) -> Column:
    dtype = series.dtype
    if dtype.kind in "iufm" and isinstance(dtype, np.dtype):
        return array_column(name, series.to_numpy(), is_coded=is_coded)
    if dtype.kind == "f" or (dtype.kind in "iu" and not is_coded):
        floats = getattr(dtype, "numpy_dtype", np.float64) if dtype.kind == "f" else np.float64
        return array_column(name, series.to_numpy(floats, na_value=np.nan))
    codes, distinct = series.factorize()
    is_category = dtype.name == "category"
    cells = np.array([*cells_of(distinct), None], object)
    column = array_column(name, cells, is_coded=is_coded or is_category).take(codes)
    return column.as_category() if is_category else column


def _from_polars(name: str, series: Any, is_coded: bool) -> Column:
    dtype = series.dtype
    if dtype.is_float() or (dtype.is_integer() and not is_coded):
        return array_column(name, series.to_numpy())
    return array_column(name, np.fromiter(cells_of(series), object), is_coded=is_coded)


def array_column(name: str, values: Array, *, is_coded: bool = False) -> Column:
    """With `is_coded`, whole numbers that are too long for a float become categories, digit for digit."""
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    if values.dtype.kind == "f":
        return Column.of_numbers(name, widened(values))
    if values.dtype.kind in "iu" and not (is_coded and (np.abs(values, dtype=float) >= 2**53).any()):
        return Column.of_numbers(name, values)
    if values.dtype.kind == "M":
        values = values.astype("datetime64[D]")
    cells = list(map(plain, values.tolist()))
    if all(cell is None or (isinstance(cell, Real) and not isinstance(cell, bool)) for cell in cells):
        if not (is_coded and any(type(cell) is int and abs(cell) >= 2**53 for cell in cells)):
            return Column.of_numbers(name, cells)
    elif all(cell is None or isinstance(cell, date) for cell in cells):
        return Column(
            name, "date", np.array([np.nan if cell is None else days_of(cell) for cell in cells], float)
        )
    return Column.of_texts(name, [None if cell is None else spell(cell) for cell in cells])


def widened(values: Array) -> Array:
    """`as_printed` for a whole array. One that this would not change is returned as it is."""
    if values.dtype.kind != "f" or values.itemsize >= 8:
        return values
    flat, wide = values.ravel(), None
    # Up to here every whole number has a float of its own, and so prints as itself.
    exact = 2 ** (np.finfo(values.dtype).nmant + 1)
    for start in range(0, len(flat), _BLOCK_CELLS):
        block = flat[start : start + _BLOCK_CELLS]
        places = np.flatnonzero(((block != np.rint(block)) & ~np.isnan(block)) | (np.abs(block) > exact))
        if len(places):
            wide = flat.astype(np.float64) if wide is None else wide
            wide[start + places] = _shortest(block[places])
    return values if wide is None else wide.reshape(values.shape)


def _shortest(narrow: Array) -> Array:
    """Rounds to ever more digits until the float comes back, which is far sooner than printing each."""
    wide = narrow.astype(np.float64)
    sizes = np.abs(wide)
    # Beyond these, the powers of ten that rounding takes are not exact.
    is_usual = (sizes > 1e-12) & (sizes < 1e6) & (narrow.itemsize == 4)
    left = np.flatnonzero(is_usual)
    decimals = len(_DECADES) - np.searchsorted(_DECADES, sizes[left], side="right")  # Six digits in all.
    while len(left):
        scale = _POWERS_OF_TEN[decimals]
        rounded = np.rint(wide[left] * scale) / scale
        is_back = rounded.astype(np.float32) == narrow[left]
        back, rest = np.flatnonzero(is_back), np.flatnonzero(~is_back)
        wide[left[back]] = rounded[back]
        left, decimals = left[rest], decimals[rest] + 1
    if not is_usual.all():
        distinct, codes = np.unique(wide[~is_usual], return_inverse=True)
        wide[~is_usual] = np.array([as_printed(each, narrow.itemsize) for each in distinct.tolist()])[codes]
    return wide


def spell(cell: object) -> str:
    """A value as the name of a category or a class."""
    if isinstance(cell, (bool, np.bool_)):
        return "true" if cell else "false"
    if isinstance(cell, (float, np.floating)):
        return format_number(float(cell))
    if isinstance(cell, (dict, list, set, complex)):
        raise TypeError(f"An argument must be a string or a number, not {type(cell).__name__!r}.")
    return str(cell)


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
