"""The trained thing. Nothing that explains, stores or serves it asks which algorithm made it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.schema import Schema
from whytree.core.tree.tree import Tree

Task = Literal["classification", "regression"]

# Scores this close, relative to their size, are equal: rounding must not pick the winner.
TIE = 1e-12


def likeliest(probabilities: Array) -> Array:
    """The index of the greatest, along the last axis. A tie goes to the first."""
    best = probabilities.max(axis=-1, keepdims=True)
    return np.asarray(np.argmax(probabilities >= best * (1 - TIE), axis=-1))


@dataclass(frozen=True, eq=False)
class Model:
    """The mean of one or more trees. `classes` is empty for a regression."""

    trees: tuple[Tree, ...]
    schema: Schema
    target: str
    classes: tuple[str, ...] = ()

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @cached_property
    def tested(self) -> tuple[int, ...]:
        """The features, as indexes into the schema, that an answer can depend on."""
        used = np.concatenate([tree.tested for tree in self.trees])
        return tuple(np.flatnonzero(np.bincount(used)).tolist())

    @property
    def inputs(self) -> tuple[str, ...]:
        """The features that a request must carry."""
        return tuple(self.schema.features[index].name for index in self.tested)

    def choose(self, probabilities: Array) -> Array:
        """The index of the predicted class, along the last axis."""
        return likeliest(probabilities)

    def prediction(self, value: Array) -> str | float:
        """What one row of a tree's `value` answers."""
        return self.classes[int(self.choose(value))] if self.classes else float(value[0])

    def importances(self) -> dict[str, float]:
        """Each feature's share of the fall in impurity, in the schema's order."""
        total = np.zeros(len(self.schema.features))
        for tree in self.trees:
            gains = np.bincount(tree.feature[~tree.is_leaf], tree.gain[~tree.is_leaf], len(total))
            total += gains / (gains.sum() or 1.0)
        shares = total / (total.sum() or 1.0)
        return dict(zip(self.schema.index_of, shares.tolist(), strict=True))
