"""How well each node of a tree would answer rows that it was not grown on."""

import numpy as np

from whytree.core.learn.growth.state import Outcomes
from whytree.core.learn.problem import Problem
from whytree.core.table.table import Array
from whytree.core.tree.scoring import find_leaves
from whytree.core.tree.tree import Tree


def squared_errors(tree: Tree, problem: Problem, outcomes: Outcomes, rows: Array) -> Array:
    """Per node, were it a leaf, the weighted squared error of the rows that reach it. For classes
    that is the Brier score, which unlike a count of mistakes still sees a rare class."""
    nodes = find_leaves([tree], problem.features.columns, rows, 1)[0]
    target, weight = outcomes.target[rows], outcomes.weight[rows]
    squares = (tree.value**2).sum(axis=1)
    errors = np.zeros(tree.n_nodes)
    while len(nodes):
        if problem.classes:
            error = 1 - 2 * tree.value[nodes, target.astype(np.intp)] + squares[nodes]
        else:
            error = (tree.value[nodes, 0] - target) ** 2
        np.add.at(errors, nodes, weight * error)
        climbing = nodes > 0
        nodes, target, weight = tree.parent[nodes[climbing]], target[climbing], weight[climbing]
    return errors
