"""Typed columns: what every reader makes, and what training and scoring take."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from whytree.core.problems import InputError, unknown
from whytree.core.table.dates import format_date
from whytree.core.table.numbers import format_number, json_number

ColumnType = Literal["number", "category", "date"]
Array = NDArray[Any]
Cell = str | int | float | None

MISSING_CODE = -1


@dataclass(frozen=True)
class ColumnSummary:
    """Enough about a column to check a training against it without reading its rows."""

    name: str
    type: ColumnType
    missing: int
    distinct: int
    low: float | None = None
    high: float | None = None
    whole: bool = False


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, in any dtype that float64 holds exactly and with NaN for missing; dates, as such numbers
    of days; or categories, as signed codes into the sorted `categories`, with MISSING_CODE for missing."""

    name: str
    type: ColumnType
    values: Array
    categories: tuple[str, ...] = ()

    @classmethod
    def of_numbers(cls, name: str, values: Sequence[float | None] | Array) -> "Column":
        numbers = np.asarray(values)
        if numbers.dtype.kind not in "iuf" or numbers.dtype.itemsize > 4 or numbers.dtype == np.float16:
            numbers = np.asarray(values, dtype=np.float64)
        return cls(name, "number", numbers)

    @classmethod
    def of_texts(cls, name: str, texts: Sequence[str | None]) -> "Column":
        categories = sorted({text for text in texts if text is not None})
        code_of: dict[str | None, int] = {text: code for code, text in enumerate(categories)}
        code_of[None] = MISSING_CODE
        codes = np.fromiter(map(code_of.__getitem__, texts), np.int32, len(texts))
        return cls(name, "category", codes, tuple(categories))

    @classmethod
    def of_codes(cls, name: str, codes: Array, texts: Sequence[str | None]) -> "Column":
        """From codes into `texts`, which may be unsorted, repeated or None."""
        dictionary = cls.of_texts(name, [*texts, None])
        return cls(name, "category", dictionary.values[codes], dictionary.categories)

    def __len__(self) -> int:
        return len(self.values)

    def is_missing(self) -> NDArray[np.bool_]:
        missing: NDArray[np.bool_] = self.values < 0 if self.type == "category" else np.isnan(self.values)
        return missing

    def take(self, rows: Array | slice) -> "Column":
        return Column(self.name, self.type, self.values[rows], self.categories)

    def as_category(self) -> "Column":
        """The values that occur, as categories. Numbers stay sorted by value."""
        known = ~self.is_missing()
        codes = np.full(len(self), MISSING_CODE, np.int32)
        if self.type == "category":
            occurs = np.bincount(self.values[known], minlength=len(self.categories)) > 0
            if occurs.all():
                return self
            codes[known] = (np.cumsum(occurs) - 1)[self.values[known]]
            names = [self.categories[code] for code in np.flatnonzero(occurs)]
        else:
            levels, codes[known] = np.unique(self.values[known], return_inverse=True)
            names = list(map(format_date if self.type == "date" else format_number, levels.tolist()))
        return Column(self.name, "category", codes, tuple(names))

    def cells(self, start: int = 0, stop: int | None = None) -> list[Cell]:
        """The values as JSON has them, None where missing."""
        values = self.values[start:stop].tolist()
        if self.type == "category":
            return [None if code < 0 else self.categories[code] for code in values]
        spell = format_date if self.type == "date" else json_number
        return [None if value != value else spell(value) for value in values]

    def summary(self) -> ColumnSummary:
        known = self.values[~self.is_missing()]
        levels = np.flatnonzero(np.bincount(known)) if known.dtype == np.uint8 else np.unique(known)
        missing = len(self) - len(known)
        if self.type == "category" or not len(levels):
            return ColumnSummary(self.name, self.type, missing, len(levels))
        whole = bool((levels == np.floor(levels)).all())
        return ColumnSummary(
            self.name, self.type, missing, len(levels), float(levels[0]), float(levels[-1]), whole
        )


class Table:
    """Columns of equal length with distinct names."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self.columns = tuple(columns)
        self.names = tuple(column.name for column in self.columns)
        self.n_rows = len(self.columns[0]) if self.columns else 0
        if len(self._by_name) != len(self.columns):
            repeated = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(f"Two columns are named {repeated!r}. Rename one of them.")
        if any(len(column) != self.n_rows for column in self.columns):
            raise InputError("The columns differ in length. Give every column one value per row.")

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return dict(zip(self.names, self.columns, strict=True))

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def __getitem__(self, name: str) -> Column:
        if name not in self:
            raise unknown("column", name, self.names, name)
        return self._by_name[name]

    def take(self, rows: Array | slice) -> "Table":
        return Table(column.take(rows) for column in self.columns)
