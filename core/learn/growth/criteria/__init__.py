"""What the grower asks of a criterion. Each module here answers for its own kind of outcomes."""

from whytree.core.compiled import by_type, inline
from whytree.core.learn.growth.state import Node, Outcomes, Rules, Workspace
from whytree.core.table.table import Array


@by_type
def open_node(outcomes: Outcomes, work: Workspace, rows: Array, value: Array) -> Node:
    """Given each slot's weight, lays out the rest of the workspace and writes the node's value."""
    raise NotImplementedError


@by_type
def add_row(outcomes: Outcomes, work: Workspace, totals: Array, slot: int) -> None:
    totals[0] += work.moments[slot, 0]
    totals[1] += work.moments[slot, 1]


@by_type
def side_losses(
    outcomes: Outcomes, work: Workspace, node: Node, total: Array, near: Array
) -> tuple[float, float, float]:
    """The loss of the rows summed in `near`, that of the node's other rows, and near's weight.

    By default it is squared error, where only the sum of the two losses has a meaning.
    """
    near_weight, far_weight = near[0], node.weight - near[0]
    lean = near[1] * node.weight - total[1] * near_weight
    gain = lean * lean / (near_weight * far_weight * node.weight) if far_weight > 0 else 0.0
    return node.loss, -gain, near_weight


@by_type
def sweep(
    outcomes: Outcomes, rules: Rules, work: Workspace, node: Node, run: Array, has_lowest: bool, bar: float
) -> tuple[float, int]:
    """Tries a run's cuts, as `sweeps` describes."""
    raise NotImplementedError


@inline
def is_allowed(rules: Rules, node: Node, n_rows: int, weight: float) -> bool:
    """Whether both sides are large enough, given the size of one."""
    lighter = min(weight, node.weight - weight)
    return min(n_rows, node.n_rows - n_rows) >= rules.min_leaf_rows and lighter >= rules.min_leaf_weight
