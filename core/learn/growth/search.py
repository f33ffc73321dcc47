"""Chooses a node's split among its columns."""

import numpy as np

from whytree.core.compiled import inline, step
from whytree.core.learn.growth.cuts import best_cut
from whytree.core.learn.growth.groups import tally_groups
from whytree.core.learn.growth.runs import sort_run
from whytree.core.learn.growth.state import (
    NONE,
    RANK_SHIFT,
    SPAN_COLUMN,
    SPAN_START,
    SPAN_STOP,
    Node,
    Outcomes,
    Ranks,
    Rules,
    Split,
    Workspace,
    no_split,
)
from whytree.core.learn.growth.subsets import best_subset
from whytree.core.table.table import Array


@inline
def scramble(seed: int, draw: int) -> int:
    """A seed's n-th random number, by SplitMix64. Each node's seed is drawn from its parent's, so
    no draw depends on which thread got there first."""
    bits = np.uint64(seed) + np.uint64(draw + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@inline
def is_constant(run: Array, n_rows: int) -> bool:
    return len(run) == 0 or (len(run) == n_rows and run[0] >> RANK_SHIFT == run[-1] >> RANK_SHIFT)


@step
def best_split(
    ranks: Ranks,
    outcomes: Outcomes,
    rules: Rules,
    work: Workspace,
    node: Node,
    entries: Array,
    rows: Array,
    spans: Array,
    seed: int,
) -> Split:
    is_sampling = rules.max_columns < len(spans)
    if is_sampling:
        for position in range(len(spans)):
            work.deck[position] = position
    best = no_split()
    any_varied = False
    for draw in range(len(spans)):
        position = draw
        if is_sampling:
            if draw >= rules.max_columns and any_varied:
                break
            drawn = draw + scramble(seed, draw) % (len(spans) - draw)
            position, work.deck[drawn] = work.deck[drawn], work.deck[draw]
        column = spans[position, SPAN_COLUMN]
        if best.column == NONE:
            bar = rules.min_gain - node.tie
        else:
            bar = best.gain + (node.tie if column > best.column else -node.tie)
        if bar > node.loss:
            continue
        missing_rank = ranks.n_levels[column]
        if ranks.is_category[column]:
            n_groups = tally_groups(ranks, outcomes, work, node, column, rows)
            if n_groups < 2:
                continue
            split = best_subset(outcomes, rules, work, node, column, missing_rank, n_groups, bar)
        else:
            if rules.presorted:
                run = entries[spans[position, SPAN_START] : spans[position, SPAN_STOP]]
            else:
                run = work.run[: sort_run(ranks, column, rows, work.run, work.spare, work.buckets)]
            if is_constant(run, node.n_rows):
                continue
            split = best_cut(outcomes, rules, work, node, column, missing_rank, run, bar)
        any_varied = True
        if split.column != NONE:
            best = split
    return best
