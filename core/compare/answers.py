"""What a model answers to the rows under comparison, be they a table's or recorded requests."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from whytree.core.explain.explainer import Explainer
from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.binding import Binder
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import align, conform, find_visits, predict_rows
from whytree.core.tree.tree import BLEND


@dataclass(frozen=True)
class Requests:
    """`outcomes` holds what truly came of each, where that is known."""

    ids: Sequence[str]
    features: Sequence[Mapping[str, Any]]
    outcomes: Sequence[str | None]


Rows = Table | Requests


class Answers:
    """`refused` marks the rows that a prediction would refuse, and `refusal` says why of the first.

    Row `i` is answered by `values[source[i]]`. Where rows only reach leaves, those are the tree's own values.
    """

    def __init__(self, model: Model, rows: Rows) -> None:
        self.model, self._rows = model, rows
        columns, self.refused, self.refusal = (
            _from_table(model, rows) if isinstance(rows, Table) else _from_requests(model, rows)
        )
        tree, everyone = model.trees[0], np.arange(len(self.refused))
        self._columns = columns
        self.by_leaf = len(model.trees) == 1 and not tree.blends and tree.formulas is None
        if self.by_leaf:
            self.values, self.source = tree.value, find_visits(tree, columns, everyone).leaf
        else:
            self.values, self.source = predict_rows(model.trees, columns, everyone), everyone

    @cached_property
    def predictions(self) -> Array:
        """Class indexes, or numbers."""
        return (self.model.choose(self.values) if self.model.classes else self.values[:, 0])[self.source]

    def leaves(self, rows: Array) -> Array:
        """In a single tree; BLEND for a row that a split divides."""
        if self.by_leaf:
            return np.asarray(self.source[rows])
        position, leaf, _ = find_visits(self.model.trees[0], self._columns, rows)
        leaves = np.full(len(rows), BLEND)
        leaves[position] = leaf
        return np.where(np.bincount(position, minlength=len(rows)) == 1, leaves, BLEND)

    def explained(self, row: int, lang: str = "en") -> dict[str, Any]:
        return self._explainer.answer(features_of(self._rows, row, self.model.inputs), lang=lang)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.model)


def features_of(rows: Rows, row: int, names: Sequence[str]) -> dict[str, Any]:
    if isinstance(rows, Table):
        return {name: rows[name].cells(row, row + 1)[0] for name in names}
    return {name: rows.features[row][name] for name in names}


def _from_table(model: Model, table: Table) -> tuple[dict[int, Column], Array, str | None]:
    columns, refused, refusal = align(model, table), np.zeros(table.n_rows, bool), None
    for feature in (model.schema.features[index] for index in model.required):
        lacks = conform(feature, table[feature.name]).is_missing()
        if lacks.any():
            refused |= lacks
            refusal = refusal or f"{feature.name!r} is required, and is missing or was never seen."
    return columns, refused, refusal


def _from_requests(model: Model, requests: Requests) -> tuple[dict[int, Column], Array, str | None]:
    binder, refused, refusal = Binder(model), np.zeros(len(requests.ids), bool), None
    values = np.full((len(refused), len(model.tested)), math.nan)
    for row, sent in enumerate(requests.features):
        try:
            bound = binder.bind(sent).values
            values[row] = [bound[index] for index in model.tested]
        except InputError as error:
            refused[row], refusal = True, refusal or error.message
    columns = {}
    for index, numbers in zip(model.tested, values.T, strict=True):
        feature = model.schema.features[index]
        if feature.type == "category":
            numbers = np.nan_to_num(numbers, nan=-1).astype(np.int32)
        columns[index] = Column(feature.name, feature.type, numbers, feature.categories)
    return columns, refused, refusal
