"""Sums a node's rows by category. A missing value is one more category, the last."""

from whytree.core.compiled import inline, step
from whytree.core.learn.growth.criteria import add_row
from whytree.core.learn.growth.state import NONE, Node, Outcomes, Ranks, Split, Workspace, rank_at
from whytree.core.table.table import Array


@step
def tally_groups(
    ranks: Ranks, outcomes: Outcomes, work: Workspace, node: Node, column: int, rows: Array
) -> int:
    """Fills the workspace's groups, and gives their number."""
    place, totals = ranks.place[column], work.group_totals
    n_groups = 0
    for slot in range(len(rows)):
        rank = rank_at(ranks, place, rows[slot])
        group = work.group_of_rank[rank]
        if group == NONE:
            group = work.group_of_rank[rank] = n_groups
            n_groups += 1
            work.group_rank[group], work.group_rows[group], work.group_order[group] = rank, 0, group
            for each in range(node.width):
                totals[group, each] = 0.0
        work.group_rows[group] += 1
        add_row(outcomes, work, totals[group], slot)
    for group in range(n_groups):
        work.group_of_rank[work.group_rank[group]] = NONE
    return n_groups


@step
def sort_groups(order: Array, key: Array, rank: Array) -> None:
    """Shell sort by key, then by rank, so that the order of the rows leaves no trace."""
    gap = len(order)
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for unsorted in range(gap, len(order)):
            group, position = order[unsorted], unsorted
            while position >= gap:
                other = order[position - gap]
                if key[other] < key[group] or (key[other] == key[group] and rank[other] < rank[group]):
                    break
                order[position] = other
                position -= gap
            order[position] = group


@inline
def sort_groups_by_rank(work: Workspace, n_groups: int) -> None:
    for group in range(n_groups):
        work.group_key[group] = 0.0
    sort_groups(work.group_order[:n_groups], work.group_key, work.group_rank)


@inline
def group_weight(work: Workspace, node: Node, group: int) -> float:
    weight = 0.0
    for each in range(max(1, node.n_classes)):
        weight += work.group_totals[group, each]
    return weight


@inline
def with_routes(work: Workspace, split: Split) -> Split:
    """Writes the routes of a split that has a branch per category."""
    for code in range(split.n_routes):
        work.route_code[code] = work.route_branch[code] = code
    return split
