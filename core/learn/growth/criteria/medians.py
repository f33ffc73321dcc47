"""Absolute error, in n log n.

The root's rows must be in the order of their targets. Division keeps that order, so a slot is a rank
by target, and a Fenwick tree over the slots finds a side's median and its loss in one descent.
"""

from typing import NamedTuple

from whytree.core.compiled import inline
from whytree.core.learn.growth.criteria import is_allowed, open_node, sweep
from whytree.core.learn.growth.criteria.means import lay_out_around
from whytree.core.learn.growth.state import RANK_SHIFT, SLOT_MASK, Node, Rules, Widths, Workspace
from whytree.core.table.table import Array
from whytree.core.tree.model import TIE

# The columns of `vectors`: two Fenwick trees, which count from 1, of weights and weighted targets.
_NEAR_WEIGHT, _NEAR_SUM, _ALL_WEIGHT, _ALL_SUM = range(4)


class Medians(NamedTuple):
    target: Array
    weight: Array

    @property
    def widths(self) -> Widths:
        return Widths(value=1, totals=2, vector=4)


@open_node.register
def _open(outcomes: Medians, work: Workspace, rows: Array, value: Array) -> Node:
    value[0] = _median(outcomes.target, work, rows)
    lay_out_around(value[0], outcomes.target, work, rows)
    fenwick, loss = work.vectors, 0.0
    for slot in range(len(rows)):
        fenwick[slot + 1, _ALL_WEIGHT], fenwick[slot + 1, _ALL_SUM] = (
            work.moments[slot, 0],
            work.moments[slot, 1],
        )
        loss += abs(work.moments[slot, 1])
    for index in range(1, len(rows) + 1):
        above = index + (index & -index)
        if above <= len(rows):
            fenwick[above, _ALL_WEIGHT] += fenwick[index, _ALL_WEIGHT]
            fenwick[above, _ALL_SUM] += fenwick[index, _ALL_SUM]
    return Node(len(rows), work.total[0], loss, 2, 0, loss * TIE)


@inline
def _median(target: Array, work: Workspace, rows: Array) -> float:
    half = 0.0
    for slot in range(len(rows)):
        half += work.moments[slot, 0] / 2
    middle, below = 0, work.moments[0, 0]
    while below < half * (1 - TIE):
        middle += 1
        below += work.moments[middle, 0]
    low = target[rows[middle]]
    return float(low if below > half * (1 + TIE) else (low + target[rows[middle + 1]]) / 2)


@sweep.register
def _sweep(
    outcomes: Medians, rules: Rules, work: Workspace, node: Node, run: Array, has_lowest: bool, bar: float
) -> tuple[float, int]:
    fenwick = work.vectors
    for index in range(node.n_rows + 1):
        fenwick[index, _NEAR_WEIGHT] = fenwick[index, _NEAR_SUM] = 0.0
    longest = 1
    while 2 * longest < node.n_rows:
        longest *= 2
    best_gain, best_above = 0.0, 0
    near_weight = near_sum = 0.0
    for above in range(1, len(run) + 1 if has_lowest else len(run)):
        slot = run[above - 1] & SLOT_MASK
        weight, moment = work.moments[slot, 0], work.moments[slot, 1]
        near_weight, near_sum, index = near_weight + weight, near_sum + moment, slot + 1
        while index <= node.n_rows:
            fenwick[index, _NEAR_WEIGHT] += weight
            fenwick[index, _NEAR_SUM] += moment
            index += index & -index
        is_cut = above == len(run) or run[above] >> RANK_SHIFT != run[above - 1] >> RANK_SHIFT
        if is_cut and is_allowed(rules, node, above, near_weight):
            gain = node.loss - _both_losses(work, node, longest, near_weight, near_sum)
            if gain >= bar:
                best_gain, best_above, bar = gain, above, max(bar, gain - node.tie)
    return best_gain, best_above


@inline
def _both_losses(work: Workspace, node: Node, stride: int, near_weight: float, near_sum: float) -> float:
    """Each side passes slots while they weigh less than half of it. Its weight and sum, less twice
    those of the slots passed, give its loss."""
    fenwick, last = work.vectors, node.n_rows - 1
    far_weight, far_sum = node.weight - near_weight, work.total[1] - near_sum
    near = far = 0
    while stride:
        # Multiplying by the test, rather than branching on it, saves a misprediction at each step.
        index = min(near + stride, last)
        passes = (near + stride <= last) & (2 * fenwick[index, _NEAR_WEIGHT] < near_weight)
        near += stride * passes
        near_weight -= 2 * passes * fenwick[index, _NEAR_WEIGHT]
        near_sum -= 2 * passes * fenwick[index, _NEAR_SUM]
        index = min(far + stride, last)
        weight = fenwick[index, _ALL_WEIGHT] - fenwick[index, _NEAR_WEIGHT]
        passes = (far + stride <= last) & (2 * weight < far_weight)
        far += stride * passes
        far_weight -= 2 * passes * weight
        far_sum -= 2 * passes * (fenwick[index, _ALL_SUM] - fenwick[index, _NEAR_SUM])
        stride >>= 1
    near_loss = near_sum - near_weight * work.moments[near, 1] / work.moments[near, 0]
    return float(near_loss + far_sum - far_weight * work.moments[far, 1] / work.moments[far, 0])
