"""Answers that are steadier than a leaf's own few rows."""

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.tree import Tree

_PARENT_ROWS = 3


def shrunk(tree: Tree) -> Array:
    """Each node's value, drawn toward its parent's as if by a few more rows."""
    answers = tree.value.copy()
    for node in range(1, tree.n_nodes):
        own = tree.samples[node] / (tree.samples[node] + _PARENT_ROWS)
        answers[node] = own * answers[node] + (1 - own) * answers[tree.parent[node]]
    if answers.shape[1] > 1:
        # Down a long path, a class would otherwise round to certainty.
        answers += (tree.value[0] - answers) / (tree.samples[0] + 1)
    return np.asarray(answers)
