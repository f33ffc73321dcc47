"""A table made ready to learn from. It is prepared once, and every fold and tree shares it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from whytree.core.learn.named_columns import NOTHING_NAMED
from whytree.core.learn.ranking import RankedFeatures
from whytree.core.learn.spreads import spreads_of
from whytree.core.problems import InputError, unknown
from whytree.core.table.table import Array, Column
from whytree.core.tree.declarations import Declared, Phrase
from whytree.core.tree.directions import Directions
from whytree.core.tree.judging import Checked
from whytree.core.tree.model import Model, Task
from whytree.core.tree.points import Points
from whytree.core.tree.schema import Feature, Schema
from whytree.core.tree.scoring import predict_rows
from whytree.core.tree.tree import Tree

# Squares of sums of products of these stay finite, and above zero, in float64.
_SMALLEST_TARGET, _LARGEST_TARGET = 1e-60, 1e60
_WEIGHT_RANGE = 1e-30, 1e30


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`target` has no missing value. It is a category column in a classification."""

    features: RankedFeatures
    target: Column
    row_weight: Array
    other_columns: tuple[str, ...] = ()
    adverse: str | None = None
    threshold: float | None = None
    declared: Mapping[str, Declared] = field(default_factory=dict)
    # What `constrain` sets: by column, 1 or -1 if the answer may only rise or fall with it. Or empty.
    signs: Array = field(default_factory=lambda: np.empty(0, np.int8))
    guards_blanks: bool = False
    named: Checked = NOTHING_NAMED
    # What only a formula, a rule or a range names. `features` and `declared` have none of it.
    unoffered: RankedFeatures | None = None
    unoffered_declared: Mapping[str, Declared] = field(default_factory=dict)
    outcome_words: Mapping[str, Phrase] = field(default_factory=dict)

    def __post_init__(self) -> None:
        largest = 0.0 if self.classes else float(np.abs(self.target.values).max())
        if 0 < largest < _SMALLEST_TARGET:
            raise InputError(
                f"The target {self.target.name!r} is always within {_SMALLEST_TARGET} of 0. Rescale it.",
                "target",
            )
        if not largest <= _LARGEST_TARGET:
            raise InputError(
                f"The target {self.target.name!r} has a value beyond {_LARGEST_TARGET}. Rescale it.", "target"
            )

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.categories

    @cached_property
    def outcome(self) -> Array:
        """The target as the kernels take it."""
        return self.target.values.astype(np.uint16 if self.classes else np.float64)

    def model(self, trees: Sequence[Tree]) -> Model:
        schema = Schema(self.features.features, self.other_columns)
        return Model(
            tuple(trees), schema, self.target.name, self.classes, self.adverse, self.threshold, self.declared
        )

    def model_to_keep(self, fitted: "Fitted") -> Model:
        """With the analyst's judgement, and what it needs to suggest changes."""
        parts = [self.features] if self.unoffered is None else [self.features, self.unoffered]
        features = tuple(each for part in parts for each in part.features)
        model = replace(
            self.model(fitted.trees),
            schema=Schema(features, self.other_columns),
            declared={**self.declared, **self.unoffered_declared},
            directions=fitted.directions,
            judgement=self.named.judgement,
            outcome_words=self.outcome_words,
            points=fitted.points,
        )
        used = model.used if self.named.features else model.tested
        names = {features[each].name for each in used if self.classes}
        spreads = {name: each for part in parts for name, each in spreads_of(part, names).items()}
        return replace(model, spreads=spreads)

    def sample(self, rows: Array, class_weight: str | Mapping[Any, float] | None) -> "Sample":
        weight, by_class = self.row_weight, np.ones(len(self.classes))
        if class_weight is not None:
            by_class = self._class_weights(rows, class_weight)
            weight = weight * by_class[self.target.values]
        used = weight[rows][weight[rows] > 0]
        if not len(used):
            raise InputError("Every row has a weight of zero. Give some rows a weight above zero.", "weight")
        if used.min() < _WEIGHT_RANGE[0] or used.max() > _WEIGHT_RANGE[1]:
            raise InputError("A weight must be 0, or between {} and {}.".format(*_WEIGHT_RANGE), "weight")
        return Sample(self, rows[weight[rows] > 0], weight, by_class)

    def _class_weights(self, rows: Array, class_weight: str | Mapping[Any, float]) -> Array:
        if isinstance(class_weight, str):
            totals = np.bincount(self.target.values[rows], self.row_weight[rows], len(self.classes))
            occurring = max(1, int(np.count_nonzero(totals)))
            return np.asarray(totals.sum() / (occurring * np.where(totals > 0, totals, np.inf)))
        target = Feature(self.target.name, "category", self.classes)
        weights = np.ones(len(self.classes))
        for name, weight in class_weight.items():
            code = target.code_of(str(name))
            if code is None:
                raise unknown("class", name, self.classes, "params.class_weight")
            weights[code] = weight
        return weights


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that a tree is grown on. Each weighs more than 0."""

    data: TrainingData
    rows: Array
    weight: Array  # for every row of the training data, with `class_weight` applied
    class_weight: Array

    def only(self, rows: Array) -> "Sample":
        return replace(self, rows=rows)

    def observing(self, tree: Tree) -> Tree:
        """The tree, with shares of the classes that `class_weight` does not tilt."""
        if (self.class_weight == 1).all():
            return tree
        shares = tree.in_training / np.where(self.class_weight > 0, self.class_weight, 1)
        return replace(tree, observed=shares / shares.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Some `rows` of columns, typed and coded like the training data. A class that it lacks is -1."""

    columns: Sequence[Column]
    target: Column
    weight: Array
    rows: Array
    fired: Array | None = None  # per policy rule, for every row of the columns

    @classmethod
    def of(cls, sample: Sample) -> "HeldOut":
        return cls(sample.data.features.columns, sample.data.target, sample.weight, sample.rows)

    def weighted(self, class_weight: Array) -> "HeldOut":
        if not len(class_weight):
            return self
        return replace(self, weight=self.weight * np.append(class_weight, 1.0)[self.target.values])


@dataclass(frozen=True)
class Rivals:
    """What `auto`'s tree is measured against. They learnt from the same rows."""

    tree_within: Callable[[int], Tree]  # a limit of leaves
    boosted: Callable[[HeldOut], Array] | None
    why_no_boosted: str | None
    saw_all_rows: bool = True  # of the boosted model
    columns: list[int] | None = None  # of a wide table, those that were kept


@dataclass(frozen=True)
class Fitted:
    """What an algorithm gives back. `report` holds JSON facts about how it went."""

    trees: tuple[Tree, ...]
    report: dict[str, Any] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)  # as used: a search settles some
    out_of_bag: Array | None = None  # per tree and row of the training data, whether bagging left the row out
    rivals: Rivals | None = None
    directions: Directions = field(default_factory=Directions)
    points: Points | None = None

    def answers(self, columns: Sequence[Column], rows: Array, n_jobs: int | None) -> Array:
        return predict_rows(self.trees, columns, rows, n_jobs, points=self.points)

    def translated(
        self, tree_for: Callable[[Tree], Tree], columns_for: Callable[[Sequence[Column]], Sequence[Column]]
    ) -> "Fitted":
        """For another table, whose columns `columns_for` turns into those that this was fitted on."""
        if (rivals := self.rivals) is not None:
            within, boosted = rivals.tree_within, rivals.boosted
            rivals = replace(
                rivals,
                tree_within=lambda leaves: tree_for(within(leaves)),
                boosted=boosted and (lambda some: boosted(replace(some, columns=columns_for(some.columns)))),
            )
        return replace(self, trees=tuple(map(tree_for, self.trees)), rivals=rivals)
