"""A scorecard's lines: each leaf of each tree, with its conditions and its points."""

from dataclasses import dataclass

import numpy as np

from whytree.core.tree.model import Model


@dataclass(frozen=True)
class Line:
    id: int  # unique in the card: the leaf's id, plus the nodes of all the trees before its own
    tree: int
    leaf: int
    points: int  # `Points.amount` gives them as a person reads them


def lines_of(model: Model) -> list[Line]:
    """In the card's order: tree by tree, and within a tree from the lowest range to the blank."""
    lines, first = [], 0
    for index, tree in enumerate(model.trees):
        for leaf in np.flatnonzero(tree.is_leaf).tolist():
            lines.append(Line(first + leaf, index, leaf, int(tree.value[leaf, 0])))
        first += tree.n_nodes
    return lines


def score_range(model: Model) -> tuple[int, int]:
    """No total is below the first or above the second. Trees that share a feature may not reach them."""
    assert model.points
    points = [tree.value[tree.is_leaf, 0] for tree in model.trees]
    lowest, highest = (sum(int(end(each)) for each in points) for end in (np.min, np.max))
    return model.points.base + lowest, model.points.base + highest
