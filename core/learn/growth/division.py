"""Hands a node's rows, and its presorted runs, to its branches."""

import numpy as np

from whytree.core.compiled import count_ones, inline, package_kernel, step
from whytree.core.learn.growth.runs import is_constant
from whytree.core.learn.growth.state import (
    NONE,
    RANK_SHIFT,
    SHARED,
    SLOT_MASK,
    SPAN_COLUMN,
    SPAN_START,
    SPAN_STOP,
    Ranks,
    Split,
    Workspace,
    rank_at,
)
from whytree.core.table.table import Array
from whytree.core.tree.model import TIE

# As J48 has it, a branch with no more than this share of the known weight gets no missing values.
LEAST_SHARE = 1e-6
_ONE = np.uint64(1)


@step
def divide_rows(ranks: Ranks, work: Workspace, split: Split, rows: Array, shares: Array) -> int:
    """Reorders `rows` and `shares` by branch, sets `branch_start`, and gives the branch for a missing
    value. Rows that are to be shared come last, as if they had a branch of their own."""
    n_branches = split.n_branches + 1
    missing_branch = split.n_branches if split.missing_branch == SHARED else split.missing_branch
    place, missing_rank = ranks.place[split.column], ranks.n_levels[split.column]
    start, branch_of_rank = work.branch_start, work.group_of_rank
    for branch in range(n_branches):
        start[branch + 1], work.branch_weight[branch] = 0, 0.0
    for route in range(split.n_routes):
        branch_of_rank[work.route_code[route]] = work.route_branch[route]
    for slot in range(len(rows)):
        rank = rank_at(ranks, place, rows[slot])
        if rank == missing_rank:
            branch = missing_branch
        else:
            branch = branch_of_rank[rank] if split.n_routes else int(rank > split.low)
        work.destination[slot] = branch << RANK_SHIFT | start[branch + 1]
        work.spare[slot] = rows[slot]
        start[branch + 1] += 1
        work.branch_weight[branch] += work.moments[slot, 0]
    for route in range(split.n_routes):
        branch_of_rank[work.route_code[route]] = NONE
    start[0] = heaviest = 0
    for branch in range(n_branches):
        start[branch + 1] += start[branch]
        if work.branch_weight[branch] >= work.branch_weight[heaviest] * (1 - TIE):
            heaviest = branch
    for slot in range(len(shares)):
        work.moments[slot, 1] = shares[slot]
    for slot in range(len(rows)):
        destination = work.destination[slot]
        position = start[destination >> RANK_SHIFT] + (destination & SLOT_MASK)
        rows[position] = work.spare[slot]
        if len(shares):
            shares[position] = work.moments[slot, 1]
    return heaviest if split.missing_branch == NONE else split.missing_branch


@package_kernel
def rows_of_branch(
    rows: Array, shares: Array, start: Array, branch: int, portion: float
) -> tuple[Array, Array]:
    """A branch's own rows, and its `portion` of the last ones, which are shared. `shares` says how much
    of each row is there, and is empty while all are whole."""
    first, n_own = start[branch], start[branch + 1] - start[branch]
    n_shared = start[-1] - start[-2]
    if not n_shared or not portion > LEAST_SHARE:
        return rows[first : first + n_own], shares[first : first + n_own]
    own_rows, own_shares = np.empty(n_own + n_shared, rows.dtype), np.empty(n_own + n_shared, np.float64)
    for slot in range(len(own_rows)):
        source = first + slot if slot < n_own else start[-2] + slot - n_own
        own_rows[slot] = rows[source]
        own_shares[slot] = (shares[source] if len(shares) else 1.0) * (1.0 if slot < n_own else portion)
    return own_rows, own_shares


@inline
def _mark_sides(work: Workspace, n_rows: int) -> None:
    """Says what `destination` does of two branches, in so little memory that it stays in the cache."""
    before = 0
    for first in range(0, n_rows, 32):
        bits = 0
        for slot in range(first, min(first + 32, n_rows)):
            bits |= work.destination[slot] >> RANK_SHIFT << slot - first
        work.sides[first // 32] = before << 32 | bits
        before += count_ones(bits)


@step
def divide_runs(
    ranks: Ranks, work: Workspace, entries: Array, spans: Array, first: Array, second: Array
) -> tuple[int, int]:
    """Parts each run in place between two branches, keeping its order. Writes each branch's spans,
    less the columns that have gone constant there, and gives their numbers."""
    first_rows, second_rows = work.branch_start[1], work.branch_start[2] - work.branch_start[1]
    _mark_sides(work, first_rows + second_rows)
    n_first = n_second = 0
    for position in range(len(spans)):
        column, start, stop = (
            spans[position, SPAN_COLUMN],
            spans[position, SPAN_START],
            spans[position, SPAN_STOP],
        )
        run = entries[start:stop]
        moved = np.uint64(0)
        for index in range(len(run)):
            slot = np.uint32(run[index])
            word, bit = work.sides[slot >> np.uint32(5)], np.uint64(slot & np.uint32(31))
            side = word >> bit & _ONE
            before = np.int64((word >> np.uint64(32)) + count_ones(word & ((_ONE << bit) - _ONE)))
            entry = run[index] - before + (-np.int64(side) & (2 * before - np.int64(slot)))
            # Written to both sides and kept by one: a branch here would be mispredicted half the time.
            run[np.uint64(index) - moved] = work.spare[moved] = entry
            moved += side
        kept = len(run) - np.int64(moved)
        tail = run[kept:]
        for index in range(len(tail)):
            tail[index] = work.spare[index]
        first[n_first, SPAN_COLUMN] = second[n_second, SPAN_COLUMN] = column
        first[n_first, SPAN_START], first[n_first, SPAN_STOP] = start, start + kept
        second[n_second, SPAN_START], second[n_second, SPAN_STOP] = start + kept, stop
        n_first += ranks.is_category[column] or not is_constant(run[:kept], first_rows)
        n_second += ranks.is_category[column] or not is_constant(tail, second_rows)
    return n_first, n_second
