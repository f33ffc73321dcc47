"""Gini, entropy and misclassification."""

import math
from typing import NamedTuple

import numpy as np

from whytree.core.arithmetic import each_of
from whytree.core.compiled import inline
from whytree.core.learn.growth.criteria import add_row, open_node, side_losses, sweep
from whytree.core.learn.growth.state import NONE, Node, Rules, Widths, Workspace
from whytree.core.learn.growth.sweeps import (
    ROWS_FOR_BLOCKS,
    sweep_gini,
    sweep_means,
    sweep_totals,
    sweep_two_classes,
)
from whytree.core.table.table import Array
from whytree.core.tree.model import TIE

MEASURES = ("gini", "entropy", "misclassification")
GINI, ENTROPY, MISCLASSIFICATION = range(3)


def count_logs(length: int) -> Array:
    return np.asarray(np.arange(length) * each_of(math.log2, np.maximum(np.arange(length), 1)))


_COUNT_LOGS = count_logs(1 << 16)


class Classes(NamedTuple):
    target: Array  # uint16: the class's index
    weight: Array
    n_classes: int
    measure: int
    weighs_at_most_one: bool = False  # each row
    count_logs: Array = _COUNT_LOGS

    @property
    def widths(self) -> Widths:
        return Widths(self.n_classes, self.n_classes)


def impurities(probabilities: Array, measure: int) -> Array:
    """Of each row of `probabilities`."""
    if measure == MISCLASSIFICATION:
        return np.asarray(1 - probabilities.max(axis=-1))
    surprise = (
        1 - probabilities if measure == GINI else -each_of(math.log2, np.maximum(probabilities, 1e-300))
    )
    return np.asarray((probabilities * surprise).sum(axis=-1) + 0.0)


@inline
def count_log(outcomes: Classes, weight: float) -> float:
    whole = int(weight)
    if whole == weight and 0 <= whole < len(outcomes.count_logs):
        return float(outcomes.count_logs[whole])
    return weight * math.log2(weight) if weight > 0 else 0.0


@open_node.register
def _open(outcomes: Classes, work: Workspace, rows: Array, value: Array) -> Node:
    for each in range(len(value)):
        value[each] = 0.0
    for slot in range(len(rows)):
        label = work.label[slot] = outcomes.target[rows[slot]]
        value[label] += work.moments[slot, 0]
    weight, width = 0.0, 0
    for each in range(len(value)):
        work.label_of_class[each] = NONE
        if value[each] > 0:
            work.label_of_class[each] = width
            work.total[width] = value[each]
            weight += value[each]
            width += 1
    for each in range(len(value)):
        value[each] /= weight
    for slot in range(len(rows)):
        label = work.label[slot] = work.label_of_class[work.label[slot]]
        work.moments[slot, 1] = work.moments[slot, 0] * label
    whole = Node(len(rows), weight, 0.0, width, width, 0.0)
    loss = side_losses(outcomes, work, whole, work.total, work.total)[0] if width > 1 else 0.0
    return Node(len(rows), weight, loss, width, width, loss * TIE)


@add_row.register
def _add(outcomes: Classes, work: Workspace, totals: Array, slot: int) -> None:
    totals[work.label[slot]] += work.moments[slot, 0]


@side_losses.register
def _losses(
    outcomes: Classes, work: Workspace, node: Node, total: Array, near: Array
) -> tuple[float, float, float]:
    near_weight = near_sum = far_sum = 0.0
    if outcomes.measure == ENTROPY:
        for label in range(node.width):
            near_weight += near[label]
            near_sum += count_log(outcomes, near[label])
            far_sum += count_log(outcomes, total[label] - near[label])
        far_loss = count_log(outcomes, node.weight - near_weight) - far_sum
        return count_log(outcomes, near_weight) - near_sum, far_loss, near_weight
    if outcomes.measure == MISCLASSIFICATION:
        for label in range(node.width):
            near_weight += near[label]
            near_sum, far_sum = max(near_sum, near[label]), max(far_sum, total[label] - near[label])
        return near_weight - near_sum, node.weight - near_weight - far_sum, near_weight
    for label in range(node.width):
        far = total[label] - near[label]
        near_weight += near[label]
        near_sum += near[label] * near[label]
        far_sum += far * far
    far_weight = node.weight - near_weight
    far_loss = (far_weight * far_weight - far_sum) / far_weight if far_weight > node.weight * TIE else 0.0
    return (near_weight * near_weight - near_sum) / near_weight, far_loss, near_weight


@sweep.register
def _sweep(
    outcomes: Classes, rules: Rules, work: Workspace, node: Node, run: Array, has_lowest: bool, bar: float
) -> tuple[float, int]:
    # With two classes, Gini is twice the squared error of 0 and 1.
    if outcomes.measure == GINI and node.width == 2:
        if outcomes.weighs_at_most_one and ROWS_FOR_BLOCKS <= node.n_rows == node.weight:
            return sweep_two_classes(rules, work, node, run, has_lowest, bar)
        return sweep_means(rules, work, node, run, has_lowest, bar, 2.0)
    if outcomes.measure == GINI:
        return sweep_gini(outcomes, rules, work, node, run, has_lowest, bar)
    return sweep_totals(outcomes, rules, work, node, run, has_lowest, bar)
