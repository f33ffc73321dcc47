"""Cuts a tree back, given each node's error as a leaf."""

import numpy as np

from whytree.core.compiled import kernel
from whytree.core.table.table import Array
from whytree.core.tree.model import TIE
from whytree.core.tree.tree import Tree


def cut_from_the_top(tree: Tree, errors: Array) -> Tree:
    """Keeps a split only if it does better at once, as if growth had stopped at the first that did not."""
    return tree.cut(np.bincount(tree.parent[1:], errors[1:], tree.n_nodes) >= errors * (1 - TIE))


def cut_from_the_bottom(tree: Tree, errors: Array, leaf_price: Array | None = None) -> Tree:
    """Keeps a subtree only if it does better than a leaf, by its root's `leaf_price` per added leaf."""
    price = np.zeros(tree.n_nodes) if leaf_price is None else leaf_price
    return tree.cut(_no_better_than_a_leaf(tree.parent, errors, price))


@kernel
def _no_better_than_a_leaf(parent: Array, errors: Array, price: Array) -> Array:
    below, leaves = np.zeros(len(parent)), np.zeros(len(parent))
    is_cut = np.zeros(len(parent), np.bool_)
    for node in range(len(parent) - 1, -1, -1):
        if not leaves[node] or below[node] + price[node] * (leaves[node] - 1) >= errors[node] * (1 - TIE):
            is_cut[node], below[node], leaves[node] = True, errors[node], 1
        if node:
            below[parent[node]] += below[node]
            leaves[parent[node]] += leaves[node]
    return is_cut
