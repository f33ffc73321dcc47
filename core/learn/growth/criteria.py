"""Impurity: of a whole node, and of the two sides that some totals cut it into."""

import math

import numpy as np

from whytree.core.compiled import inline, step
from whytree.core.learn.growth.state import (
    ENTROPY,
    IMPURITY,
    SAMPLES,
    VALUE,
    WEIGHT,
    Node,
    Outcomes,
    Rules,
    Workspace,
)
from whytree.core.table.table import Array
from whytree.core.tree.model import TIE


@inline
def count_log(count_logs: Array, weight: float) -> float:
    whole = int(weight)
    if whole == weight and 0 <= whole < len(count_logs):
        return float(count_logs[whole])
    return weight * math.log2(weight) if weight > 0 else 0.0


@inline
def side_losses(
    outcomes: Outcomes, rules: Rules, node: Node, total: Array, near: Array
) -> tuple[float, float, float]:
    """The loss of the rows summed in `near`, that of the node's other rows, and near's weight.

    In a regression only the sum of the two losses has a meaning.
    """
    if outcomes.n_classes == 0:
        near_weight, far_weight = near[0], node.weight - near[0]
        lean = near[1] * node.weight - total[1] * near_weight
        gain = lean * lean / (near_weight * far_weight * node.weight) if far_weight > 0 else 0.0
        return node.loss, -gain, near_weight
    near_weight = near_sum = far_sum = 0.0
    if rules.criterion == ENTROPY:
        logs = outcomes.count_logs
        for label in range(node.width):
            near_weight += near[label]
            near_sum += count_log(logs, near[label])
            far_sum += count_log(logs, total[label] - near[label])
        far_loss = count_log(logs, node.weight - near_weight) - far_sum
        return count_log(logs, near_weight) - near_sum, far_loss, near_weight
    for label in range(node.width):
        far = total[label] - near[label]
        near_weight += near[label]
        near_sum += near[label] * near[label]
        far_sum += far * far
    far_weight = node.weight - near_weight
    far_loss = (far_weight * far_weight - far_sum) / far_weight if far_weight > node.weight * TIE else 0.0
    return (near_weight * near_weight - near_sum) / near_weight, far_loss, near_weight


@inline
def is_allowed(rules: Rules, node: Node, n_rows: int, weight: float) -> bool:
    """Whether both sides are large enough, given the size of one."""
    lighter = min(weight, node.weight - weight)
    return min(n_rows, node.n_rows - n_rows) >= rules.min_leaf_rows and lighter >= rules.min_leaf_weight


@step
def open_node(outcomes: Outcomes, rules: Rules, work: Workspace, rows: Array, record: Array) -> Node:
    """Lays the node's rows out by slot, sums them up, and records what the node would answer."""
    if outcomes.n_classes:
        weight, width = _open_classes(outcomes, work, rows, record[VALUE:])
        whole = Node(len(rows), weight, 0.0, width, 0.0)
        loss = side_losses(outcomes, rules, whole, work.total, work.total)[0] if width > 1 else 0.0
    else:
        weight, loss = _open_numbers(outcomes, work, rows, record[VALUE:])
        width = 2
    record[SAMPLES], record[WEIGHT], record[IMPURITY] = len(rows), weight, max(loss, 0.0) / weight
    return Node(len(rows), weight, loss, width, loss * TIE)


@inline
def _open_classes(outcomes: Outcomes, work: Workspace, rows: Array, value: Array) -> tuple[float, int]:
    for each in range(len(value)):
        value[each] = 0.0
    for row in rows:
        value[np.uint32(outcomes.target[row])] += outcomes.weight[row]
    weight, width = 0.0, 0
    for each in range(len(value)):
        if value[each] > 0:
            work.label_of_class[each] = width
            work.total[width] = value[each]
            weight += value[each]
            width += 1
    for each in range(len(value)):
        value[each] /= weight
    for slot in range(len(rows)):
        row = rows[slot]
        label = work.label[slot] = work.label_of_class[np.uint32(outcomes.target[row])]
        work.moments[slot, 0] = outcomes.weight[row]
        work.moments[slot, 1] = outcomes.weight[row] * label
    return weight, width


@inline
def _open_numbers(outcomes: Outcomes, work: Workspace, rows: Array, value: Array) -> tuple[float, float]:
    # Summing differences from one row keeps the mean of equal targets exact.
    first = outcomes.target[rows[0]]
    weight = excess = 0.0
    for row in rows:
        weight += outcomes.weight[row]
        excess += outcomes.weight[row] * (outcomes.target[row] - first)
    mean = value[0] = first + excess / weight
    # Centred on the mean, the sums lose no digits to a large common offset.
    loss = excess = 0.0
    for slot in range(len(rows)):
        row = rows[slot]
        deviation = outcomes.target[row] - mean
        work.moments[slot, 0] = outcomes.weight[row]
        work.moments[slot, 1] = outcomes.weight[row] * deviation
        excess += outcomes.weight[row] * deviation
        loss += outcomes.weight[row] * deviation * deviation
    work.total[0], work.total[1] = weight, excess
    return weight, loss
