"""What several leaves answer together. The arithmetic is the table scorer's, in the same order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whytree.core.explain.formulas import formula_of
from whytree.core.table.table import Array
from whytree.core.tree.model import Model
from whytree.core.tree.routing import Route


@dataclass(frozen=True, slots=True)
class Blend:
    routes: list[Route]  # one per tree
    value: Array  # the class probabilities, or the one predicted number
    unknowns: list[int]  # the features that it depends on and the row has no value for, ascending


def blend_of(model: Model, routes: list[Route], values: Sequence[float]) -> Blend:
    total = np.zeros(len(model.classes) or 1)
    used: set[int] = set()
    for tree, route in zip(model.trees, routes, strict=True):
        used.update(tree.feature[[node for node in route.nodes if node not in route.leaves]].tolist())
        for leaf, share in route.leaves.items():
            if formula := formula_of(model, tree, leaf):
                used.update(term.index for term in formula.terms)
                total += share * formula.result(values)
            else:
                total += share * tree.value[leaf]
    return Blend(routes, total / len(routes), sorted(index for index in used if math.isnan(values[index])))
