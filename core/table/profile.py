"""What a table holds, column by column, for a person to look over before training."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from whytree.core.problems import Caveat
from whytree.core.table.dates import format_date
from whytree.core.table.numbers import json_number
from whytree.core.table.table import Array, Column, ColumnSummary

_MOST_BINS = 20
_MOST_COMMONEST = 10
_FEWEST_ROWS = 50
_ID_SHARE = 0.95


def profile_of(
    column: Column, summary: ColumnSummary, tally: tuple[Array, Array] | None = None
) -> dict[str, Any]:
    """The commonest categories, or a range and a histogram. Only the last bin holds its own `to`."""
    profile = {key: getattr(summary, key) for key in ("name", "type", "missing", "distinct")}
    levels, counts = tally or tally_of(column)
    if column.type == "category":
        top = np.argsort(-counts, kind="stable")[:_MOST_COMMONEST]
        commonest = [{"value": column.categories[levels[at]], "count": int(counts[at])} for at in top]
        return profile | {"commonest": commonest, "others": int(counts.sum() - counts[top].sum())}
    if not len(levels):
        return profile | {"min": None, "max": None, "histogram": []}
    spell = format_date if column.type == "date" else json_number
    histogram = [
        {"from": spell(low), "to": spell(high), "count": count}
        for low, high, count in _bins(levels.astype(np.float64), counts, summary.whole)
    ]
    return profile | {"min": spell(float(levels[0])), "max": spell(float(levels[-1])), "histogram": histogram}


def tally_of(column: Column) -> tuple[Array, Array]:
    """The sorted distinct values, and the rows that have each."""
    values = column.values[~column.is_missing()]
    if values.dtype != np.uint8:
        return np.unique(values, return_counts=True)
    counts = np.bincount(values)
    return np.flatnonzero(counts), counts[counts > 0]


def _bins(levels: Array, counts: Array, whole: bool) -> Iterable[tuple[float, float, int]]:
    low, high = float(levels[0]), float(levels[-1])
    if whole and max(-low, high) < 2**52:
        starts = np.arange(low, high + 1, math.ceil((high - low + 1) / _MOST_BINS))
    else:
        # Weighing the ends cannot overflow, as their difference can.
        shares = np.arange(_MOST_BINS) / _MOST_BINS
        starts = np.unique((low * (1 - shares) + high * shares).clip(low, high))
    totals = np.bincount(np.searchsorted(starts, levels, "right") - 1, counts, len(starts)).astype(int)
    return zip(starts.tolist(), [*starts[1:].tolist(), high], totals.tolist(), strict=True)


def is_unique(column: ColumnSummary, n_rows: int) -> bool:
    """Whether nearly every row has a value of its own."""
    # A handful of values in a column that is mostly blank differ by chance.
    known = max(n_rows - column.missing, _FEWEST_ROWS)
    return n_rows >= _FEWEST_ROWS and column.distinct > _ID_SHARE * known


def counts_up(column: ColumnSummary) -> bool:
    """Whether whole numbers fill their range, as a row counter's do."""
    if column.type != "number" or not column.whole or column.low is None or column.high is None:
        return False
    return column.distinct > _ID_SHARE * (column.high - column.low + 1)


def column_warnings(columns: Iterable[ColumnSummary], n_rows: int) -> list[Caveat]:
    found = []
    for column in columns:
        name = column.name
        if n_rows > 1 and (column.distinct == 0 or (column.distinct == 1 and not column.missing)):
            state = "the same" if column.distinct else "missing"
            message = f"{name!r} is {state} in every row, so a tree can learn nothing from it."
            found.append(Caveat("constant_column", name, message))
        elif is_unique(column, n_rows) and column.type == "category":
            message = (
                f"{name!r} has {column.distinct:,} different values in {n_rows:,} rows, like an ID or a "
                "name. A training leaves it out, unless it is named in `keep`."
            )
            found.append(Caveat("id_column", name, message))
        elif is_unique(column, n_rows) and counts_up(column):
            message = f"{name!r} looks like a row counter. If it is one, name it in a training's `ignore`."
            found.append(Caveat("row_counter", name, message))
    return found
