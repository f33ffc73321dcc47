"""Columns of text, typed without a file in between."""

import pyarrow as pa

from whytree.core.table.options import ReadOptions
from whytree.core.table.reading.cells import Cells, TextColumn
from whytree.core.table.reading.column_types import type_cells, values_for_schema


def cells_of(columns, delimiter=",", declared=None):
    made = []
    for name, texts in columns.items():
        made.append(TextColumn(name, declared))
        for start in range(0, len(texts), 3):
            made[-1].append(pa.array(texts[start : start + 3], pa.string()))
    return Cells(made, {"delimiter": delimiter}, [])


def typed(texts, delimiter=",", **options):
    """The values of one column, and its warnings by code."""
    table, _, warnings = type_cells(cells_of({"x": texts}, delimiter), ReadOptions(**options))
    return table["x"].cells(), {warning.code: warning.message for warning in warnings}


def scored(texts, kind, known=(), delimiter=",", **options):
    cells = cells_of({"x": texts}, delimiter)
    return values_for_schema(cells, {"x": kind}, ReadOptions(**options), {"x": known})[0]["x"]
