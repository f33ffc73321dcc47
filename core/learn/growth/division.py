"""Hands a node's rows, and its presorted runs, to its branches."""

import numpy as np

from whytree.core.compiled import step
from whytree.core.learn.growth.search import is_constant
from whytree.core.learn.growth.state import (
    NONE,
    RANK_SHIFT,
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


@step
def divide_rows(ranks: Ranks, work: Workspace, split: Split, n_branches: int, rows: Array) -> int:
    """Reorders `rows` by branch, sets `branch_start`, and gives the branch for a missing value."""
    place, missing_rank = ranks.place[split.column], ranks.n_levels[split.column]
    start, branch_of_rank = work.branch_start, work.group_of_rank
    for branch in range(n_branches):
        start[branch + 1], work.branch_weight[branch] = 0, 0.0
    for route in range(split.n_routes):
        branch_of_rank[work.route_code[route]] = work.route_branch[route]
    for slot in range(len(rows)):
        rank = rank_at(ranks, place, rows[slot])
        if rank == missing_rank:
            branch = split.missing_branch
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
    for slot in range(len(rows)):
        destination = work.destination[slot]
        rows[start[destination >> RANK_SHIFT] + (destination & SLOT_MASK)] = work.spare[slot]
    return heaviest if split.missing_branch == NONE else split.missing_branch


@step
def divide_runs(
    ranks: Ranks, work: Workspace, entries: Array, spans: Array, first: Array, second: Array
) -> tuple[int, int]:
    """Parts each run in place between two branches, keeping its order. Writes each branch's spans,
    less the columns that have gone constant there, and gives their numbers."""
    first_rows, second_rows = work.branch_start[1], work.branch_start[2] - work.branch_start[1]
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
            destination = work.destination[run[index] & SLOT_MASK]
            entry = run[index] & ~SLOT_MASK | destination & SLOT_MASK
            # Written to both sides and kept by one: a branch here would be mispredicted half the time.
            run[np.uint64(index) - moved] = work.spare[moved] = entry
            moved += np.uint64(destination >> RANK_SHIFT)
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
