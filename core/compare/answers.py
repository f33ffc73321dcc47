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
from whytree.core.tree.binding import Binder, outside_range
from whytree.core.tree.firing import Policy
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import align, columns_for, find_visits, predict_rows
from whytree.core.tree.table_decisions import Decisions, decided, fired_in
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
        columns, self._fired, self.refused, self.refusal = (
            _from_table(model, rows) if isinstance(rows, Table) else _from_requests(model, rows)
        )
        tree, everyone = model.trees[0], np.arange(len(self.refused))
        self._columns = columns
        self.by_leaf = model.is_one_tree and not tree.blends and tree.formulas is None
        if self.by_leaf:
            self.values, self.source = tree.value, find_visits(tree, columns, everyone).leaf
        else:
            self.values, self.source = (
                predict_rows(model.trees, columns, everyone, points=model.points),
                everyone,
            )

    @cached_property
    def decisions(self) -> Decisions | None:
        """None unless the model has policy rules or bands."""
        has_actions = self.model.judgement.has_actions
        return decided(self.model, self.values[self.source], self._fired) if has_actions else None

    @property
    def predictions(self) -> Array:
        """Class indexes, or numbers."""
        return self.decisions.outcomes if self.decisions else self.by_trees

    @cached_property
    def by_trees(self) -> Array:
        """The predictions before any policy rule."""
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


def _from_table(model: Model, table: Table) -> tuple[dict[int, Column], Array, Array, str | None]:
    columns, refused, refusal = align(model, table), np.zeros(table.n_rows, bool), None
    features = model.schema.features
    bounded = [index for index in model.valid_ranges if index in model.terms or features[index].name in table]
    checked = columns_for(model, table, [*bounded, *model.required])
    for index in bounded:
        (low, high), values = model.valid_ranges[index], checked[index].values.astype(np.float64)
        if (is_outside := (values < low) | (values > high)).any():
            refused |= is_outside
            refusal = (
                refusal or outside_range(features[index], float(values[is_outside][0]), low, high).message
            )
    for index in model.required:
        if (lacks := checked[index].is_missing()).any():
            refused |= lacks
            refusal = refusal or f"{features[index].name!r} is required, and is missing or was never seen."
    return columns, fired_in(model, table, columns), refused, refusal


def _from_requests(model: Model, requests: Requests) -> tuple[dict[int, Column], Array, Array, str | None]:
    binder, refused, refusal = Binder(model), np.zeros(len(requests.ids), bool), None
    values = np.full((len(refused), len(model.tested)), math.nan)
    policy = Policy(model.judgement.policy, model.schema)
    fired = np.zeros((len(policy.tests), len(refused)), bool)
    for row, sent in enumerate(requests.features):
        try:
            bound = binder.bind(sent)
            values[row] = [bound.values[index] for index in model.tested]
            for rule in policy.fired(bound.values, bound.unseen):
                fired[rule, row] = True
        except InputError as error:
            refused[row], refusal = True, refusal or error.message
    columns = {}
    for index, numbers in zip(model.tested, values.T, strict=True):
        feature = model.schema.features[index]
        if feature.type == "category":
            numbers = np.nan_to_num(numbers, nan=-1).astype(np.int32)
        columns[index] = Column(feature.name, feature.type, numbers, feature.categories)
    return columns, fired, refused, refusal
