"""The best subtree of each size of a binary tree, by dynamic programming."""

from collections.abc import Callable

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.tree import Tree

# Leaves that add less than this share of the gain, together, are not worth reading.
_NEGLIGIBLE = 1e-4


def best_subtrees(tree: Tree, gain: Array, most_leaves: int) -> Callable[[int], Array]:
    """From a limit of leaves to the nodes at which to cut the tree."""
    # Per node and number of leaves less one: the greatest gain, and how many of them its first branch has.
    best: dict[int, Array] = {}
    in_first: dict[int, Array] = {}
    for node in reversed(range(tree.n_nodes)):
        best[node] = np.zeros(1)
        if children := tree.children(node):
            first, second = (best.pop(child) for child in children)
            size = min(most_leaves, len(first) + len(second))
            best[node], in_first[node] = np.append(0.0, np.full(size - 1, -np.inf)), np.zeros(size, np.int64)
            for leaves in range(1, min(len(first) + 1, size)):
                totals = (gain[node] + first[leaves - 1] + second)[: size - leaves]
                better = leaves + np.flatnonzero(totals > best[node][leaves : leaves + len(totals)])
                best[node][better], in_first[node][better] = totals[better - leaves], leaves

    def cut_for(limit: int) -> Array:
        gains = best[0][:limit]
        is_cut, pending = (
            np.zeros(tree.n_nodes, bool),
            [(0, 1 + int(np.argmax(gains >= gains.max() * (1 - _NEGLIGIBLE))))],
        )
        while pending:
            node, leaves = pending.pop()
            if leaves == 1:
                is_cut[node] = True
            else:
                first = int(in_first[node][leaves - 1])
                pending += zip(tree.children(node), (first, leaves - first), strict=True)
        return is_cut

    return cut_for
