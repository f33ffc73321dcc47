"""The growth loop, which every algorithm shares."""

import numpy as np

from whytree.core.compiled import inline, package_kernel
from whytree.core.learn.growth import state
from whytree.core.learn.growth.chance import scramble
from whytree.core.learn.growth.criteria import open_node
from whytree.core.learn.growth.division import divide_rows, divide_runs, rows_of_branch
from whytree.core.learn.growth.edge_counts import ROWS_FOR_SUBTRACTING, count_above, divide_counts
from whytree.core.learn.growth.runs import sort_run
from whytree.core.learn.growth.shortlist import Screen, shortlist
from whytree.core.learn.growth.state import NONE, Node, Outcomes, Ranks, Rules, Workspace
from whytree.core.learn.growth.styles import Style, best_split
from whytree.core.table.table import Array
from whytree.core.tree.tree import BLEND

# A node that is yet to be grown: its parent's record, its depth, its seed, its rows, their shares,
# its spans, and its counts above a screen's edges if they are known.
Bud = tuple[int, int, int, Array, Array, Array, Array]


@package_kernel
def presort(ranks: Ranks, rows: Array, entries: Array, spans: Array, spare: Array, buckets: Array) -> None:
    """Writes the root's run for each span's column, and where it stops."""
    for position in range(len(spans)):
        column, start = spans[position, state.SPAN_COLUMN], spans[position, state.SPAN_START]
        count = (
            0 if ranks.is_category[column] else sort_run(ranks, column, rows, entries[start:], spare, buckets)
        )
        spans[position, state.SPAN_STOP] = start + count


@package_kernel
def grow_nodes(
    style: Style,
    ranks: Ranks,
    outcomes: Outcomes,
    rules: Rules,
    screen: Screen,
    work: Workspace,
    entries: Array,
    root: Bud,
    records: Array,
    routes: Array,
    only_root: bool,
) -> tuple[Array, Array, list[Bud]]:
    """Grows the subtree at `root`, or its root alone. Gives the nodes' records in preorder, their
    routes, and the buds that are left, last branch first. `records` and `routes` are first buffers."""
    buds, unknown = [root], np.empty((0, 0, 0), np.int32)
    n_records = n_routes = 0
    while len(buds) and n_records < (1 if only_root else rules.max_nodes):
        parent, depth, seed, rows, shares, spans, counts = buds.pop()
        if n_records == len(records):
            records = _enlarged(records, n_records + 1)
        record = records[n_records]
        n_records += 1
        record[state.PARENT], record[state.COLUMN], record[state.N_ROUTES] = parent, NONE, 0
        if not len(rows):
            continue
        node = _open(outcomes, work, rows, shares, record)
        if node.loss <= 0 or depth >= rules.max_depth or len(rows) < rules.min_split_rows:
            continue
        tried = spans
        if 0 < len(screen.edges) < len(rows):  # A small node is swept faster than it is screened.
            least_side = max(rules.min_leaf_rows, rules.min_leaf_weight)
            total = work.total[: node.width]
            if not len(counts):
                counts = count_above(screen.edges, ranks.by_row, rows, work.label, total)
            tried = shortlist(screen, ranks, node, counts, total, least_side, spans)
        split = best_split(style, ranks, outcomes, rules, work, node, entries, rows, tried, seed)
        if split.column == NONE:
            continue

        missing_branch = divide_rows(ranks, work, split, rows, shares)
        record[state.MISSING_BRANCH] = BLEND if rules.shares_missing else missing_branch
        record[state.COLUMN], record[state.GAIN] = split.column, split.gain
        record[state.LOW], record[state.HIGH] = split.low, split.high
        record[state.SAW_MISSING], record[state.N_ROUTES] = split.missing_branch != NONE, split.n_routes
        if n_routes + split.n_routes > len(routes):
            routes = _enlarged(routes, n_routes + split.n_routes)
        for route in range(split.n_routes):
            routes[n_routes, 0], routes[n_routes, 1] = work.route_code[route], work.route_branch[route]
            n_routes += 1

        first = second = spans
        if rules.presorted and depth + 1 < rules.max_depth and len(rows) > rules.min_split_rows:
            both = np.empty((2, len(spans), 3), np.int64)
            n_first, n_second = divide_runs(ranks, work, entries, spans, both[0], both[1])
            first, second = both[0][:n_first], both[1][:n_second]
        first_counts = second_counts = unknown
        if (
            len(counts)
            and split.n_branches == 2
            and len(rows) > ROWS_FOR_SUBTRACTING
            and depth + 1 < rules.max_depth
        ):
            first_counts, second_counts = divide_counts(screen.edges, ranks.by_row, work, counts)
        start, known_weight = work.branch_start[: split.n_branches + 2], 0.0
        for branch in range(split.n_branches):
            known_weight += work.branch_weight[branch]
        for branch in range(split.n_branches - 1, -1, -1):
            portion = work.branch_weight[branch] / known_weight
            own_rows, own_shares = rows_of_branch(rows, shares, start, branch, portion)
            own_seed, own_spans = scramble(seed, -2 - branch), second if branch else first
            own_counts = second_counts if branch else first_counts
            if len(own_rows) < len(own_counts) * len(screen.edges):  # They would far outweigh its rows.
                own_counts = unknown
            buds.append((n_records - 1, depth + 1, own_seed, own_rows, own_shares, own_spans, own_counts))
    return records[:n_records], routes[:n_routes], buds


@inline
def _open(outcomes: Outcomes, work: Workspace, rows: Array, shares: Array, record: Array) -> Node:
    """Lays the node's rows out by slot, and records what the node would answer."""
    for slot in range(len(rows)):
        work.moments[slot, 0] = outcomes.weight[rows[slot]]
    samples = 0.0 if len(shares) else float(len(rows))
    for slot in range(len(shares)):
        work.moments[slot, 0] *= shares[slot]
        samples += shares[slot]
    node: Node = open_node(outcomes, work, rows, record[state.VALUE :])
    record[state.SAMPLES], record[state.WEIGHT] = samples, node.weight
    record[state.IMPURITY] = max(node.loss, 0.0) / node.weight
    return node


@package_kernel
def _enlarged(table: Array, least: int) -> Array:
    larger = np.empty((2 * least, table.shape[1]), np.float64)
    for row in range(len(larger)):
        for field in range(table.shape[1]):
            larger[row, field] = table[row, field] if row < len(table) else 0.0
    return larger
