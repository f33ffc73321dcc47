"""What it would cost to put a tree's leaves in the order that the directions demand.

Splits that each lean the right way can still leave two leaves of different branches out of order. A *box*
has, per column, a mask of the bins that can reach a leaf.
"""

import numpy as np

from whytree.core.compiled import inline, package_kernel
from whytree.core.learn.auto.bins import MISSING_BIN
from whytree.core.table.table import Array

_BLANK = np.uint64(1 << MISSING_BIN)
_MOST_ROUNDS = 40


@inline
def _is_below(first: Array, second: Array, signs: Array) -> bool:
    """Whether some row of the first box gets into the second by changes that all count against it."""
    for column in range(len(signs)):
        if first[column] & second[column]:
            continue
        own, other = first[column] & ~_BLANK, second[column] & ~_BLANK
        if not (signs[column] and own and other) or (own < other) != (signs[column] > 0):
            return False
    return True


@package_kernel
def cost_of_order(boxes: Array, weight: Array, risk: Array, signs: Array) -> float:
    """Nearly the least weighted squares by which the leaves' risks have to move. Each round levels every pair
    that is out of order, and gives back what an earlier one overdid."""
    pairs = [(0, 0)][:0]
    for first in range(len(boxes)):
        for second in range(len(boxes)):
            if first != second and _is_below(boxes[first], boxes[second], signs):
                pairs.append((first, second))
    moved, pull, ease = risk.copy(), np.zeros(len(pairs)), 1 / weight
    for _ in range(_MOST_ROUNDS):
        for at, (first, second) in enumerate(pairs):
            if pull[at] > 0 or moved[first] > moved[second]:
                change = max(-pull[at], (moved[first] - moved[second]) / (ease[first] + ease[second]))
                pull[at] += change
                moved[first] -= change * ease[first]
                moved[second] += change * ease[second]
    cost = 0.0
    for leaf in range(len(boxes)):
        cost += weight[leaf] * (moved[leaf] - risk[leaf]) ** 2
    return cost
