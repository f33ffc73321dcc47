"""Half the Poisson deviance. Totals are the sums of w, w·y, w·y·log(y / the node's mean), and y > 0."""

import math
from typing import NamedTuple

from whytree.core.compiled import inline
from whytree.core.learn.growth.criteria import add_row, open_node, side_losses, sweep
from whytree.core.learn.growth.criteria.means import weighted_mean
from whytree.core.learn.growth.state import Node, Rules, Widths, Workspace
from whytree.core.learn.growth.sweeps import sweep_totals
from whytree.core.table.table import Array
from whytree.core.tree.model import TIE

_WIDTH = 4


class Counts(NamedTuple):
    target: Array
    weight: Array

    @property
    def widths(self) -> Widths:
        return Widths(value=1, totals=_WIDTH, vector=1)


@open_node.register
def _open(outcomes: Counts, work: Workspace, rows: Array, value: Array) -> Node:
    mean = value[0] = weighted_mean(outcomes.target, work, rows)
    for each in range(_WIDTH):
        work.total[each] = 0.0
    for slot in range(len(rows)):
        count = outcomes.target[rows[slot]]
        moment = work.moments[slot, 1] = work.moments[slot, 0] * count
        work.vectors[slot, 0] = moment * math.log(count / mean) if count > 0 else 0.0
        add_row(outcomes, work, work.total, slot)
    loss = work.total[2]
    # The logarithms round in proportion to the counts, however small the loss is.
    return Node(len(rows), work.total[0], loss, _WIDTH, 0, loss * TIE + work.total[1] * 1e-15)


@add_row.register
def _add(outcomes: Counts, work: Workspace, totals: Array, slot: int) -> None:
    totals[0] += work.moments[slot, 0]
    totals[1] += work.moments[slot, 1]
    totals[2] += work.vectors[slot, 0]
    totals[3] += work.moments[slot, 1] > 0


@side_losses.register
def _losses(
    outcomes: Counts, work: Workspace, node: Node, total: Array, near: Array
) -> tuple[float, float, float]:
    mean = total[1] / total[0]
    near_loss = _deviance(near[0] * mean, near[1], near[2])
    far_loss = _deviance((total[0] - near[0]) * mean, total[1] - near[1], total[2] - near[2])
    # A side of nothing but zeros would predict 0, which no Poisson mean is. No limit allows this weight.
    return near_loss, far_loss, near[0] if 0 < near[3] < total[3] else -1.0


@inline
def _deviance(expected: float, observed: float, logs: float) -> float:
    return logs - observed * math.log(observed / expected) if observed > 0 and expected > 0 else 0.0


@sweep.register
def _sweep(
    outcomes: Counts, rules: Rules, work: Workspace, node: Node, run: Array, has_lowest: bool, bar: float
) -> tuple[float, int]:
    return sweep_totals(outcomes, rules, work, node, run, has_lowest, bar)
