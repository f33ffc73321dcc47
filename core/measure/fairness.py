"""Outcome rates per group of people, by columns that the tree never sees.

Web processes import this, so it needs neither Numba nor scikit-learn.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from whytree.core.problems import InputError
from whytree.core.table.numbers import json_number
from whytree.core.table.table import Array, Column, ColumnType
from whytree.core.tree.binding import category_text, number_of
from whytree.core.tree.schema import Feature

MISSING = "(missing)"
OTHER = "(other)"
SMALL_GROUP = 30

_MOST_CATEGORIES = 50
_MOST_NUMBERS_UNBANDED = 10
_BANDS = 5
MOST_CUTS = 50


@dataclass(frozen=True)
class Grouping:
    """How one column parts people: into the bands between `edges` if it has any, or else by `categories`.

    An edge ends its band, unless the user gave it: then it starts one, as in "62 and over".
    """

    column: str
    categories: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()
    type: ColumnType = "category"
    edges_start: bool = False

    @classmethod
    def cut_at(cls, column: str, type: ColumnType, cuts: object, field: str) -> "Grouping":
        """`field` is the option that gave the cuts."""
        if type == "category":
            raise InputError(
                f"{column!r} holds categories, and only numbers and dates can be cut. Leave out its cuts.",
                field,
            )
        kind = "dates, such as 1964-01-01" if type == "date" else "numbers, such as 62"
        fault = InputError(f"The cuts of {column!r} must be a list of 1 to {MOST_CUTS} {kind}.", field)
        if not isinstance(cuts, list | tuple) or not 1 <= len(cuts) <= MOST_CUTS:
            raise fault
        try:
            edges = {float(number_of(Feature(column, type), cut)) for cut in cuts}
        except InputError:
            raise fault from None
        if not all(map(math.isfinite, edges)):
            raise fault
        return cls(column, edges=tuple(sorted(edges)), type=type, edges_start=True)

    @classmethod
    def of(cls, column: Column, bands: int | None = None) -> "Grouping":
        if column.type != "category":
            known = column.values[~column.is_missing()]
            levels = np.unique(known)
            if len(levels) > (bands or _MOST_NUMBERS_UNBANDED):
                bands = bands or _BANDS
                cuts = np.quantile(known, np.arange(1, bands) / bands, method="lower")
                edges = tuple(np.unique(np.minimum(cuts, levels[-2])).tolist())
                return cls(column.name, edges=edges, type=column.type)
        column = column.as_category()
        sizes = np.bincount(column.values[column.values >= 0], minlength=len(column.categories))
        commonest = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CATEGORIES])
        return cls(column.name, tuple(column.categories[code] for code in commonest))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Grouping":
        categories, edges = tuple(stored["categories"]), tuple(stored["edges"])
        return cls(stored["column"], categories, edges, stored["type"], stored.get("edges_start", False))

    def to_json(self) -> dict[str, Any]:
        edges = [json_number(edge) for edge in self.edges]
        kept = {"column": self.column, "categories": list(self.categories), "edges": edges, "type": self.type}
        return {**kept, "edges_start": True} if self.edges_start else kept

    @cached_property
    def groups(self) -> tuple[str, ...]:
        """Every group's name, in the order to show them."""
        if self.edges:
            edges = [self._feature.to_json(edge) for edge in self.edges]
            above, below = (">=", "<") if self.edges_start else (">", "<=")
            between = [f"{above} {low} and {below} {high}" for low, high in pairwise(edges)]
            return (f"{below} {edges[0]}", *between, f"{above} {edges[-1]}", OTHER, MISSING)
        return (
            *(f'"{each}"' if each in (OTHER, MISSING) else each for each in self.categories),
            OTHER,
            MISSING,
        )

    @cached_property
    def _feature(self) -> Feature:
        return Feature(self.column, self.type, self.categories)

    def group_of(self, value: object) -> str:
        """The group of a value as a request gives it. One that fits no group is in OTHER."""
        try:
            if self.edges:
                number = number_of(self._feature, value)
                place = bisect_right if self.edges_start else bisect_left
                return MISSING if math.isnan(number) else self.groups[place(self.edges, number)]
            text = category_text(self.column, value)
        except InputError:
            return OTHER
        if text is None or not text.strip():
            return MISSING
        code = self._feature.code_of(text)
        return OTHER if code is None else self.groups[code]

    def places(self, column: Column) -> Array:
        """Each row's group, as an index into `groups`."""
        if self.edges and column.type == self.type == "number":
            numbers = column.values.astype(np.float64)
            bands = np.searchsorted(self.edges, numbers, "right" if self.edges_start else "left")
            return np.where(column.is_missing(), self.groups.index(MISSING), bands)
        values = column.as_category()
        index_of = {group: index for index, group in enumerate(self.groups)}
        groups = np.array([index_of[self.group_of(value)] for value in (*values.categories, None)])
        places: Array = groups[values.values]
        return places

    def count(self, column: Column, outcomes: Array, classes: Sequence[str]) -> dict[str, dict[str, float]]:
        """Rows per group and class, given each row's class as an index."""
        cells = self.places(column) * len(classes) + outcomes
        counts = np.bincount(cells, minlength=len(self.groups) * len(classes)).reshape(-1, len(classes))
        return {
            group: dict(zip(classes, row, strict=True))
            for group, row in zip(self.groups, counts.tolist(), strict=True)
        }


def grouping_of(
    column: Column, cuts: Mapping[str, Any] | None, field: str, bands: int | None = None
) -> Grouping:
    """At the column's `cuts`, if it has any."""
    if cuts and column.name in cuts:
        return Grouping.cut_at(column.name, column.type, cuts[column.name], field)
    return Grouping.of(column, bands)


def group_rates(counts: Mapping[str, Mapping[str, float]], adverse: str | None) -> dict[str, Any]:
    """Each group's rates, from its count of each class. A ratio compares a rate with the highest such rate.

    Small groups set no standard, unless all are small. Nor do MISSING and OTHER, which are nobody in
    particular, though they can fall short of it. Groups without rows are left out.
    """
    classes = list(dict.fromkeys(name for by_class in counts.values() for name in by_class))
    groups: list[dict[str, Any]] = []
    for name, by_class in counts.items():
        if rows := sum(by_class.values()):
            refused = None if adverse is None else by_class.get(adverse, 0)
            groups.append(
                {
                    "group": name,
                    "rows": rows,
                    "small": rows < SMALL_GROUP,
                    "rates": {each: by_class.get(each, 0) / rows for each in classes},
                    "adverse_rate": None if refused is None else refused / rows,
                    "approval_rate": None if refused is None else (rows - refused) / rows,
                }
            )
    named = [group for group in groups if group["group"] not in (MISSING, OTHER)]
    standard = [group for group in named if not group["small"]] or named
    highest = {each: max((group["rates"][each] for group in standard), default=0) for each in classes}
    best = (
        max(standard, key=lambda group: group["approval_rate"]) if standard and adverse is not None else None
    )
    for group in groups:
        group["ratios"] = {each: _ratio(group["rates"][each], highest[each]) for each in classes}
        group["approval_ratio"] = _ratio(group["approval_rate"], best["approval_rate"]) if best else None
    counted = [group for group in groups if not group["small"]] or groups
    ratios = [ratio for group in counted if (ratio := group["approval_ratio"]) is not None and ratio <= 1]
    return {
        "groups": groups,
        "reference": best["group"] if best else None,
        "lowest_approval_ratio": min(ratios) if len(ratios) > 1 else None,
    }


def _ratio(rate: float, highest: float) -> float | None:
    return rate / highest if highest else None
