"""Binds many rows a column at a time. It takes only those that `Binder` would take without a word."""

import math
import struct
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.core.table.table import Table
from whytree.core.tree.binding import Binder
from whytree.core.tree.deriving import of_columns
from whytree.core.tree.model import Model


class ColumnBinder:
    def __init__(self, model: Model, binder: Binder) -> None:
        features = model.schema.features
        self._shortcuts = binder.shortcuts
        self._model = model
        self._needed = set(model.inputs)
        self._tested = frozenset(model.used)
        self._categories = [frozenset(feature.categories) for feature in features]
        self._codes = [{name: float(code) for code, name in enumerate(each.categories)} for each in features]
        self._known = {*self._shortcuts, *model.schema.other_columns}

    def bind(self, rows: Sequence[dict[str, Any]]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The numbers of the clean rows, and their values, with a line for each feature that is tested.

        A clean row has the first row's keys, and only categories as training spelled them and usual numbers.
        """
        names = list(rows[0]) if rows else []
        if not (names and self._needed <= rows[0].keys() <= self._known):
            return np.empty(0, np.intp), np.empty((len(self._codes), 0))
        numbers, cells = _cells(rows, names)
        values = np.full((len(self._codes), len(numbers)), math.nan)
        sent = []
        for position, name in enumerate(names):
            if name in self._shortcuts:
                index, codes, low, high = self._shortcuts[name]
                column = cells[position :: len(names)]
                if codes and index not in self._tested and _all_among(column, self._categories[index]):
                    continue
                values[index] = _codes(column, self._codes[index]) if codes else _numbers(column, low, high)
                sent.append(index)
        return self._clean(numbers, values, sent)

    def bind_table(self, table: Table) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """As `bind`, and a clean row may have blanks where the model does not look."""
        values, sent = np.full((len(self._codes), table.n_rows), math.nan), []
        is_plain = np.full(table.n_rows, self._needed <= {*table.names})
        for column in table.columns:
            if column.name not in self._shortcuts:
                continue
            index, codes, low, high = self._shortcuts[column.name]
            if column.type == "category":
                values[index] = _codes([*column.categories, None], self._codes[index])[column.values]
            elif column.type == "number" and not codes:
                numbers = column.values.astype(np.float64) + 0.0  # As JSON has it, zero has no sign.
                values[index] = np.where((low <= numbers) & (numbers <= high), numbers, math.nan)
            if index in self._tested:
                sent.append(index)
            else:
                is_plain &= column.is_missing() | ~np.isnan(values[index])
        return self._clean(np.flatnonzero(is_plain), values[:, is_plain], sent)

    def _clean(
        self, numbers: NDArray[np.intp], values: NDArray[np.float64], sent: list[int]
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        for index, term in self._model.terms.items():
            if index in self._tested:
                values[index] = of_columns(term, self._model.schema, values, len(numbers))
                sent.append(index)
        is_clean = ~np.isnan(values[sent]).any(axis=0)
        for index, (low, high) in self._model.valid_ranges.items():
            is_clean &= ~((values[index] < low) | (values[index] > high))
        return (numbers, values) if is_clean.all() else (numbers[is_clean], values[:, is_clean])


def _cells(rows: Sequence[dict[str, Any]], names: list[str]) -> tuple[NDArray[np.intp], list[Any]]:
    """The rows that have just these keys, and their values in that order, row after row."""
    if list(chain.from_iterable(rows)) == names * len(rows):
        return np.arange(len(rows)), list(chain.from_iterable(map(dict.values, rows)))
    numbers, cells = [], list[Any]()
    for number, row in enumerate(rows):
        if row.keys() == rows[0].keys():
            cells += map(row.get, names)
            numbers.append(number)
    return np.array(numbers, np.intp), cells


def _all_among(column: list[Any], categories: frozenset[str]) -> bool:
    try:
        return categories.issuperset(column)
    except TypeError:
        return False


def _floats(numbers: list[Any]) -> NDArray[np.float64]:
    """Sooner than NumPy's own conversions."""
    return np.frombuffer(struct.Struct(f"{len(numbers)}d").pack(*numbers))


def _codes(column: list[Any], codes: Mapping[str, float]) -> NDArray[np.float64]:
    try:
        return _floats(list(map(codes.get, column, repeat(math.nan))))
    except TypeError:  # A list or an object cannot be looked up.
        return _codes([cell if type(cell) is str else None for cell in column], codes)


def _numbers(column: list[Any], low: float, high: float) -> NDArray[np.float64]:
    if not set(map(type, column)) <= {int, float}:
        column = [cell if type(cell) in (int, float) else math.nan for cell in column]
    try:
        numbers = _floats(column)
    except (OverflowError, struct.error):
        return np.array([cell if low <= cell <= high else math.nan for cell in column], np.float64)
    return np.where((low <= numbers) & (numbers <= high), numbers, math.nan)
