"""How well each node of a tree would answer rows that it was not grown on."""

import numpy as np

from whytree.core.learn.training_data import HeldOut
from whytree.core.table.table import Array
from whytree.core.tree.model import likeliest
from whytree.core.tree.scoring import encode, find_visits
from whytree.core.tree.tree import Tree


def node_errors(tree: Tree, held: HeldOut, *, count_mistakes: bool) -> Array:
    """Per node, were it a leaf, the weighted error of the rows that reach it. For a number it is the squared
    error. For classes it is the mistakes, or else the Brier score, which still sees a rare class."""
    position, nodes, share = find_visits(tree, held.columns, held.rows)
    rows = held.rows[position]
    weight = held.weight[rows] * share
    squares, answer = (tree.value**2).sum(axis=1), likeliest(tree.value)
    errors = np.zeros(tree.n_nodes)
    while len(nodes):
        truth = held.target.values[rows]
        if tree.formulas is not None:
            numbers = encode([held.columns[each] for each in tree.formulas.features.tolist()], rows)
            error = (
                np.nan_to_num(np.abs(tree.formulas.evaluate(nodes, numbers) - truth), nan=np.inf).clip(
                    0, 1e100
                )
                ** 2
            )
        elif held.target.type != "category":
            error = (tree.value[nodes, 0] - truth) ** 2
        elif count_mistakes:
            error = answer[nodes] != truth
        else:
            error = 1 - 2 * tree.value[nodes, truth] + squares[nodes]
        np.add.at(errors, nodes, weight * error)
        climbing = nodes > 0
        nodes, rows, weight = tree.parent[nodes[climbing]], rows[climbing], weight[climbing]
    return errors
