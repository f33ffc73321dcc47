"""The error of a ridge regression, with its penalty. Like any loss here, it never falls as rows are added.

A slot's vector is 1, the target and the terms, centred on the node. Totals are the lower triangle of the
weighted sum of their outer products.
"""

from typing import NamedTuple

from whytree.core.compiled import step
from whytree.core.learn.growth.criteria import add_row, open_node, side_losses, sweep
from whytree.core.learn.growth.criteria.means import lay_out_around, weighted_mean
from whytree.core.learn.growth.state import Node, Rules, Widths, Workspace
from whytree.core.learn.growth.sweeps import sweep_totals
from whytree.core.table.table import Array

# Elimination cancels digits, so anything below this share of a sum of squares is rounding.
_NOISE = 1e-11


class Lines(NamedTuple):
    """A node's value is its mean target, its coefficients, and its mean of each term."""

    target: Array
    weight: Array
    terms: Array  # a row per term, scaled to unit variance and with nothing missing
    alpha: float

    @property
    def widths(self) -> Widths:
        size = len(self.terms) + 2
        return Widths(value=1 + 2 * len(self.terms), totals=size * (size + 1) // 2, vector=size)


@open_node.register
def _open(outcomes: Lines, work: Workspace, rows: Array, value: Array) -> Node:
    n_terms, matrix = len(outcomes.terms), work.matrix
    value[0] = weighted_mean(outcomes.target, work, rows)
    squares = lay_out_around(value[0], outcomes.target, work, rows)
    for term in range(n_terms):
        mean = value[1 + n_terms + term] = weighted_mean(outcomes.terms[term], work, rows)
        for slot in range(len(rows)):
            work.vectors[slot, 2 + term] = outcomes.terms[term, rows[slot]] - mean
    width = (n_terms + 2) * (n_terms + 3) // 2
    for each in range(width):
        work.total[each] = 0.0
    for slot in range(len(rows)):
        work.vectors[slot, 0], work.vectors[slot, 1] = 1.0, outcomes.target[rows[slot]] - value[0]
        add_row(outcomes, work, work.total, slot)
    loss = _eliminate(matrix, work.total, work.total, False, outcomes.alpha)
    for term in range(n_terms, 0, -1):
        rest = matrix[n_terms + 1, term]
        for later in range(term + 1, n_terms + 1):
            rest -= matrix[later, term] * value[later]
        value[term] = rest / matrix[term, term] if matrix[term, term] else 0.0
    tie = squares * _NOISE
    return Node(len(rows), work.total[0], loss if loss > tie else 0.0, width, 0, tie)


@add_row.register
def _add(outcomes: Lines, work: Workspace, totals: Array, slot: int) -> None:
    vector, start = work.vectors[slot], 0
    for first in range(len(vector)):
        weighted, line = work.moments[slot, 0] * vector[first], totals[start:]
        for second in range(first + 1):
            line[second] += weighted * vector[second]
        start += first + 1


@side_losses.register
def _losses(
    outcomes: Lines, work: Workspace, node: Node, total: Array, near: Array
) -> tuple[float, float, float]:
    near_loss = _eliminate(work.matrix, total, near, False, outcomes.alpha)
    return near_loss, _eliminate(work.matrix, total, near, True, outcomes.alpha), near[0]


@step
def _eliminate(matrix: Array, total: Array, near: Array, is_far: bool, alpha: float) -> float:
    """The least loss of one side. `matrix` is left factored, with the target last, and with a pivot of 0
    for a term that adds nothing to those before it."""
    last, packed = len(matrix) - 1, 0
    for first in range(len(matrix)):
        row = last if first == 1 else max(0, first - 1)
        for second in range(first + 1):
            column = last if second == 1 else max(0, second - 1)
            amount = total[packed] - near[packed] if is_far else near[packed]
            matrix[max(row, column), min(row, column)] = amount
            packed += 1
    for pivot in range(last):
        size = matrix[pivot, pivot] + (alpha if pivot else 0.0)
        whole = total[(pivot + 2) * (pivot + 3) // 2 - 1 if pivot else 0]
        matrix[pivot, pivot] = size if size > whole * _NOISE else 0.0
        if matrix[pivot, pivot]:
            for row in range(pivot + 1, last + 1):
                factor = matrix[row, pivot] / size
                for column in range(pivot + 1, row + 1):
                    matrix[row, column] -= factor * matrix[column, pivot]
    return max(float(matrix[last, last]), 0.0)


@sweep.register
def _sweep(
    outcomes: Lines, rules: Rules, work: Workspace, node: Node, run: Array, has_lowest: bool, bar: float
) -> tuple[float, int]:
    return sweep_totals(outcomes, rules, work, node, run, has_lowest, bar)
