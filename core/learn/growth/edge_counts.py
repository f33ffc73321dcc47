"""For `shortlist`: per class, edge and column, how many of a node's rows lie above the edge."""

import numpy as np

from whytree.core.compiled import package_kernel, step
from whytree.core.learn.growth.state import RANK_SHIFT, Workspace
from whytree.core.table.table import Array

# A byte counts this many rows without overflowing. They are taken four at a time.
_ROWS_PER_TALLY = 252
# A smaller node's branches are counted afresh sooner than by subtraction.
ROWS_FOR_SUBTRACTING = 300


@package_kernel
def count_above(edges: Array, cells: Array, rows: Array, label: Array, total: Array) -> Array:
    """`label` is by slot, and `total` by label. A last edge has no row above it."""
    by_class, stops = np.empty(len(rows), np.uint32), np.zeros(len(total), np.int64)
    for each in range(1, len(total)):
        stops[each] = stops[each - 1] + int(total[each - 1])
    for slot in range(len(rows)):
        by_class[stops[label[slot]]] = rows[slot]
        stops[label[slot]] += 1
    tally = np.empty((len(edges), edges.shape[1]), np.uint8)
    counts = np.empty((len(total), len(edges) + 1, edges.shape[1]), np.int32)
    for each in range(len(total)):
        _count(edges, cells, by_class[stops[each] - int(total[each]) : stops[each]], tally, counts[each])
    return counts


@package_kernel
def divide_counts(edges: Array, cells: Array, work: Workspace, counts: Array) -> tuple[Array, Array]:
    """The counts of the two branches that `divide_rows` has just made. Only the smaller is counted, and what
    it leaves of `counts` is the other's. Like a node's totals, each lists only the classes that it has."""
    n_rows = work.branch_start[2]
    smaller = int(2 * work.branch_start[1] > n_rows)
    rows, label, n_own = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint16), 0
    own_total, total = np.zeros(len(counts)), np.empty(len(counts))
    for slot in range(n_rows):
        rows[n_own], label[n_own] = work.spare[slot], work.label[slot]
        n_own += work.destination[slot] >> RANK_SHIFT == smaller
    for slot in range(n_own):
        own_total[label[slot]] += 1
    own_label, n_labels = np.empty(len(counts), np.uint16), 0
    for each in range(len(counts)):
        own_label[each], total[n_labels] = n_labels, own_total[each]
        n_labels += own_total[each] > 0
    for slot in range(n_own):
        label[slot] = own_label[label[slot]]
    own, n_left = count_above(edges, cells, rows[:n_own], label, total[:n_labels]), 0
    for each in range(len(counts)):
        if own_total[each] < work.total[each]:
            if n_left < each:
                _copy(counts[each], counts[n_left])
            if own_total[each]:
                _subtract(own[own_label[each]], counts[n_left])
            n_left += 1
    return (counts[:n_left], own) if smaller else (own, counts[:n_left])


@step
def _copy(source: Array, target: Array) -> None:
    for edge in range(len(target)):
        for column in range(target.shape[1]):
            target[edge, column] = source[edge, column]


@step
def _subtract(part: Array, whole: Array) -> None:
    for edge in range(len(whole)):
        for column in range(whole.shape[1]):
            whole[edge, column] -= part[edge, column]


@step
def _count(all_edges: Array, cells: Array, rows: Array, tally: Array, counts: Array) -> None:
    """How many of the rows lie above each edge."""
    width = all_edges.shape[1]
    for edge in range(len(counts)):
        for column in range(width):
            counts[edge, column] = 0
    for start in range(0, len(rows), _ROWS_PER_TALLY):
        stop = min(start + _ROWS_PER_TALLY, len(rows))
        for edge in range(len(tally)):
            for column in range(width):
                tally[edge, column] = 0
        fours = start + (stop - start) // 4 * 4
        for at in range(start, fours, 4):
            a, b, c, d = cells[rows[at]], cells[rows[at + 1]], cells[rows[at + 2]], cells[rows[at + 3]]
            for edge in range(len(tally)):
                sums, edges = tally[edge], all_edges[edge]
                for column in range(width):
                    rank = edges[column]
                    sums[column] += (
                        (a[column] > rank) + (b[column] > rank) + (c[column] > rank) + (d[column] > rank)
                    )
        for at in range(fours, stop):
            a = cells[rows[at]]
            for edge in range(len(tally)):
                sums, edges = tally[edge], all_edges[edge]
                for column in range(width):
                    sums[column] += a[column] > edges[column]
        for edge in range(len(tally)):
            for column in range(width):
                counts[edge, column] += tally[edge, column]
