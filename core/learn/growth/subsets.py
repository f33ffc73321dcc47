"""The best way to part a node's categories into two subsets.

A search marks one side in `group_side` and gives its gain, or -1 if no subset reached the bar.
"""

from whytree.core.compiled import inline, step
from whytree.core.learn.growth.criteria import is_allowed, side_losses
from whytree.core.learn.growth.groups import group_weight, sort_groups, sort_groups_by_rank
from whytree.core.learn.growth.state import NONE, Node, Outcomes, Rules, Split, Workspace


@step
def mark_best_subset(
    outcomes: Outcomes, rules: Rules, work: Workspace, node: Node, n_groups: int, in_full: bool, bar: float
) -> float:
    if in_full:
        return _try_every_subset(outcomes, rules, work, node, n_groups, bar)
    return _try_orderings(outcomes, rules, work, node, n_groups, bar)


@inline
def count_categories(work: Workspace, n_groups: int, missing_rank: int) -> int:
    count = 0
    for group in range(n_groups):
        count += work.group_rank[group] != missing_rank
    return count


@step
def marked_split(work: Workspace, column: int, missing_rank: int, n_groups: int, gain: float) -> Split:
    n_categories = count_categories(work, n_groups, missing_rank)
    sort_groups_by_rank(work, n_groups)
    first_side = work.group_side[work.group_order[0]]
    on_second_branch = 0
    for position in range(n_categories):
        group = work.group_order[position]
        work.route_code[position] = work.group_rank[group]
        work.route_branch[position] = work.group_side[group] != first_side
        on_second_branch += work.route_branch[position]
    if not on_second_branch:
        return Split(gain, column, missing_rank - 1, missing_rank, 1, 0, 2)
    missing_branch = NONE
    if n_categories < n_groups:
        missing_branch = int(work.group_side[work.group_order[n_categories]] != first_side)
    return Split(gain, column, NONE, NONE, missing_branch, n_categories, 2)


@inline
def _try_orderings(
    outcomes: Outcomes, rules: Rules, work: Workspace, node: Node, n_groups: int, bar: float
) -> float:
    """Orders the groups by their mean, or by each class's share in turn, and tries every cut."""
    best_gain, totals, order = -1.0, work.group_totals, work.group_order[:n_groups]
    for by in range(node.n_classes) if node.n_classes > 2 else range(1, 2):
        for group in range(n_groups):
            work.group_key[group] = totals[group, by] / group_weight(work, node, group)
        sort_groups(order, work.group_key, work.group_rank)
        for each in range(node.width):
            work.near[each] = 0.0
        near_rows = best_count = 0
        for position in range(n_groups - 1):
            near_rows += _move(work, node, order[position], 1)
            gain = _gain(outcomes, rules, work, node, near_rows)
            if gain >= max(bar, 0.0):
                best_gain, best_count, bar = gain, position + 1, gain + node.tie
        if best_count:
            for position in range(n_groups):
                work.group_side[order[position]] = position < best_count
    return best_gain


@inline
def _try_every_subset(
    outcomes: Outcomes, rules: Rules, work: Workspace, node: Node, n_groups: int, bar: float
) -> float:
    sort_groups_by_rank(work, n_groups)
    for each in range(node.width):
        work.near[each] = 0.0
    best_gain, best_members, members, near_rows = -1.0, 0, 0, 0
    # In Gray code, each subset differs from the one before by a single group.
    for counter in range(1, 1 << (n_groups - 1)):
        position = 0
        while not counter >> position & 1:
            position += 1
        members ^= 1 << position
        near_rows += _move(work, node, work.group_order[position], 1 if members >> position & 1 else -1)
        gain = _gain(outcomes, rules, work, node, near_rows)
        if gain >= max(bar, 0.0):
            best_gain, best_members, bar = gain, members, gain + node.tie
    for position in range(n_groups):
        work.group_side[work.group_order[position]] = best_members >> position & 1
    return best_gain


@inline
def _move(work: Workspace, node: Node, group: int, sign: int) -> int:
    for each in range(node.width):
        work.near[each] += sign * work.group_totals[group, each]
    return sign * int(work.group_rows[group])


@inline
def _gain(outcomes: Outcomes, rules: Rules, work: Workspace, node: Node, near_rows: int) -> float:
    near_loss, far_loss, near_weight = side_losses(outcomes, work, node, work.total, work.near)
    if not is_allowed(rules, node, near_rows, near_weight):
        return -1.0
    return max(0.0, node.loss - (near_loss + far_loss))
