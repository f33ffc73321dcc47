"""The weakest-link sequence of cost-complexity pruning."""

import heapq

import numpy as np

from whytree.core.compiled import kernel
from whytree.core.table.table import Array
from whytree.core.tree.tree import Tree

# Alphas come from sums of differences of losses, so they carry more rounding than one gain does.
ALPHA_TIE = 1e-10


def collapse_alphas(tree: Tree) -> Array:
    """Per node, the least alpha at which it is a leaf or gone. Alpha is the price of one leaf, in
    impurity of the whole table."""
    alphas = _collapse(tree.parent, tree.gain / tree.weight[0], np.diff(tree.child_start) - 1)
    distinct, position = np.unique(alphas, return_inverse=True)
    noise = tree.impurity[0] * 1e-15
    is_new = np.concatenate(([True], np.diff(distinct) > distinct[1:] * ALPHA_TIE + noise))
    return np.asarray(distinct[is_new][np.cumsum(is_new) - 1][position])


def cut_at(tree: Tree, alphas: Array, alpha: float) -> Tree:
    return tree.cut(alphas <= alpha * (1 + ALPHA_TIE))


def sum_over_leaves(tree: Tree, alphas: Array, amounts: Array, at: Array) -> Array:
    """For each alpha in `at`, the sum of `amounts` over the leaves of the tree pruned at it."""
    below = np.bincount(tree.parent[1:], amounts[1:], tree.n_nodes)
    splits = np.flatnonzero(~tree.is_leaf)
    order = splits[np.argsort(-alphas[splits], kind="stable")]
    running = amounts[0] + np.concatenate(([0.0], np.cumsum((below - amounts)[order])))
    return np.asarray(running[np.searchsorted(-alphas[order], -at * (1 + ALPHA_TIE))])


@kernel
def _collapse(parent: Array, gain: Array, added_leaves: Array) -> Array:
    """Splits are pooled into groups that fall together. The group with the best gain per added leaf
    cannot outlast the split above it, so it joins that one's group, or is final if that one is."""
    count = len(parent)
    gain, leaves = gain.copy(), added_leaves.copy()
    joined = np.arange(count)
    alphas = np.zeros(count)
    is_final = np.zeros(count, np.bool_)
    heap = [(-gain[node] / leaves[node], node) for node in range(count) if leaves[node] > 0]
    heapq.heapify(heap)
    while len(heap):
        _, node = heapq.heappop(heap)
        if is_final[node] or joined[node] != node:
            continue
        above = parent[node]
        while above >= 0 and joined[above] != above:
            joined[above] = joined[joined[above]]
            above = joined[above]
        if above < 0 or is_final[above]:
            is_final[node], alphas[node] = True, gain[node] / leaves[node]
        else:
            joined[node] = above
            gain[above] += gain[node]
            leaves[above] += leaves[node]
            heapq.heappush(heap, (-gain[above] / leaves[above], above))
    for node in range(count):
        alphas[node] = alphas[joined[node]]
    return alphas
