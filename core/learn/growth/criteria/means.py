"""Squared error."""

from typing import NamedTuple

from whytree.core.compiled import inline
from whytree.core.learn.growth.criteria import open_node, sweep
from whytree.core.learn.growth.state import Node, Rules, Widths, Workspace
from whytree.core.learn.growth.sweeps import sweep_means
from whytree.core.table.table import Array
from whytree.core.tree.model import TIE


class Means(NamedTuple):
    target: Array
    weight: Array

    @property
    def widths(self) -> Widths:
        return Widths(value=1, totals=2)


@inline
def weighted_mean(numbers: Array, work: Workspace, rows: Array) -> float:
    # Summing differences from one row keeps the mean of equal numbers exact.
    first = numbers[rows[0]]
    weight = excess = 0.0
    for slot in range(len(rows)):
        weight += work.moments[slot, 0]
        excess += work.moments[slot, 0] * (numbers[rows[slot]] - first)
    return float(first + excess / weight)


@inline
def lay_out_around(centre: float, target: Array, work: Workspace, rows: Array) -> float:
    """Centred, the sums lose no digits to a large common offset. Gives the squared error."""
    weight = excess = loss = 0.0
    for slot in range(len(rows)):
        deviation = target[rows[slot]] - centre
        moment = work.moments[slot, 1] = work.moments[slot, 0] * deviation
        weight += work.moments[slot, 0]
        excess += moment
        loss += moment * deviation
    work.total[0], work.total[1] = weight, excess
    return loss


@open_node.register
def _open(outcomes: Means, work: Workspace, rows: Array, value: Array) -> Node:
    value[0] = weighted_mean(outcomes.target, work, rows)
    loss = lay_out_around(value[0], outcomes.target, work, rows)
    return Node(len(rows), work.total[0], loss, 2, 0, loss * TIE)


@sweep.register
def _sweep(
    outcomes: Means, rules: Rules, work: Workspace, node: Node, run: Array, has_lowest: bool, bar: float
) -> tuple[float, int]:
    return sweep_means(rules, work, node, run, has_lowest, bar, 1.0)
