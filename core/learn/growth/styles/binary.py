"""CART's splits: a threshold, or two subsets of the categories."""

from typing import NamedTuple

import numpy as np

from whytree.core.compiled import inline, step
from whytree.core.learn.growth.chance import scramble, uniform
from whytree.core.learn.growth.cuts import best_cut
from whytree.core.learn.growth.groups import sort_groups, tally_groups
from whytree.core.learn.growth.leaning import best_leaning_cut, favours_blank
from whytree.core.learn.growth.runs import count_missing, is_constant, run_of
from whytree.core.learn.growth.state import (
    NONE,
    RANK_SHIFT,
    SLOT_MASK,
    SPAN_COLUMN,
    Node,
    Outcomes,
    Ranks,
    Rules,
    Split,
    Workspace,
    no_split,
    rank_at,
)
from whytree.core.learn.growth.styles import best_split
from whytree.core.learn.growth.subsets import count_categories, mark_best_subset, marked_split
from whytree.core.table.table import Array

MOST_CATEGORIES_IN_FULL = 12

# How a subset of categories is found: by ordering them, where the node's classes allow; by trying
# every subset, where there are few; or by sweeping their rows, where totals cannot give the loss.
ORDERED, IN_FULL, SWEPT = range(3)


class Binary(NamedTuple):
    min_gain: float
    must_gain: bool  # a split that gains nothing is not made
    max_columns: int  # how many to draw at each node
    is_random: bool  # each column offers one cut, drawn at random
    subsets: int
    signs: Array = np.empty(0, np.int8)  # by column, the way that a cut must lean
    adverse: int = NONE  # the class that they are said of


@best_split.register
def _best(
    style: Binary,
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
    is_sampling = style.max_columns < len(spans)
    if is_sampling:
        for position in range(len(spans)):
            work.deck[position] = position
    best = no_split()
    least = max(style.min_gain - node.tie, node.tie if style.must_gain else -node.tie)
    any_varied = False
    label = work.label_of_class[style.adverse] if len(style.signs) else NONE
    for draw in range(len(spans)):
        position = draw
        if is_sampling:
            if draw >= style.max_columns and any_varied:
                break
            drawn = draw + scramble(seed, draw) % (len(spans) - draw)
            position, work.deck[drawn] = work.deck[drawn], work.deck[draw]
        column = spans[position, SPAN_COLUMN]
        bar = least if best.column == NONE else best.gain + (node.tie if column > best.column else -node.tie)
        if bar > node.loss:
            continue
        missing_rank, n_groups = ranks.n_levels[column], 0
        own_seed = scramble(seed, len(spans) + column) if style.is_random else NONE
        if ranks.is_category[column]:
            n_groups = tally_groups(ranks, outcomes, work, node, column, rows)
            if n_groups < 2:
                continue
            if style.subsets != SWEPT and not style.is_random:
                any_varied = True
                in_full = (style.subsets == IN_FULL or node.n_classes > 2) and (
                    count_categories(work, n_groups, missing_rank) <= MOST_CATEGORIES_IN_FULL
                )
                gain = mark_best_subset(outcomes, rules, work, node, n_groups, in_full, bar)
                if gain >= 0 and (
                    label == NONE or not favours_blank(work, node, n_groups, missing_rank, label)
                ):
                    best = marked_split(work, column, missing_rank, n_groups, gain)
                continue
            _write_run_by_group(ranks, work, column, rows, n_groups, own_seed)
            run = work.run[: len(rows)]
        else:
            run = run_of(ranks, rules, work, entries, rows, spans[position])
            if is_constant(run, node.n_rows):
                continue
        any_varied, drawn_low = True, NONE
        if style.is_random and not n_groups:
            run, drawn_low = _with_one_cut(ranks, column, run, node.n_rows, uniform(own_seed, 0))
        split = best_cut(outcomes, rules, work, node, column, NONE if n_groups else missing_rank, run, bar)
        if split.column != NONE and label != NONE and not n_groups:
            # The quick sweep has ruled out most columns, since no cut that leans right can beat its best.
            sign = style.signs[column]
            split = best_leaning_cut(outcomes, rules, work, node, column, missing_rank, run, bar, sign, label)
        if split.column == NONE:
            continue
        if n_groups:
            for group in range(n_groups):
                work.group_side[group] = work.group_side[group] > split.low
            if label == NONE or not favours_blank(work, node, n_groups, missing_rank, label):
                best = marked_split(work, column, missing_rank, n_groups, split.gain)
        else:
            low = max(split.low, drawn_low)
            best = Split(split.gain, column, low, split.high, split.missing_branch, 0, 2)
    return best


@step
def _write_run_by_group(
    ranks: Ranks, work: Workspace, column: int, rows: Array, n_groups: int, seed: int
) -> None:
    """A run in which a group's rank, left in `group_side`, is its place in the order of the means. Given
    a seed, the order is random, and has one step only."""
    order, place = work.group_order[:n_groups], ranks.place[column]
    for group in range(n_groups):
        mean = work.group_totals[group, 1] / work.group_totals[group, 0]
        work.group_key[group] = mean if seed == NONE else uniform(seed, work.group_rank[group])
    sort_groups(order, work.group_key, work.group_rank)
    n_low = 1 + scramble(seed, -2) % (n_groups - 1)
    end = len(rows)
    for position in range(n_groups):
        group = order[position]
        work.group_side[group] = position if seed == NONE else position >= n_low
        work.group_of_rank[work.group_rank[group]] = group
        end = work.group_rows[group] = end - work.group_rows[group]
    for slot in range(len(rows)):
        group = work.group_of_rank[rank_at(ranks, place, rows[slot])]
        work.run[work.group_rows[group]] = work.group_side[group] << RANK_SHIFT | slot
        work.group_rows[group] += 1
    for group in range(n_groups):
        work.group_of_rank[work.group_rank[group]] = NONE


@inline
def _with_one_cut(ranks: Ranks, column: int, run: Array, n_rows: int, fraction: float) -> tuple[Array, int]:
    """Rewrites the run so that its known values differ only across a point drawn between the least and
    the greatest. Also gives the rank below that point."""
    levels = ranks.levels[ranks.level_start[column] :]
    first = stop = count_missing(run, ranks.n_levels[column])
    lowest = 0 if len(run) < n_rows else run[-1] >> RANK_SHIFT
    if first == len(run) or run[first] >> RANK_SHIFT == lowest:
        return run, NONE
    highest = run[first] >> RANK_SHIFT
    point = levels[lowest] * (1 - fraction) + levels[highest] * fraction
    while stop < len(run):
        rank = run[stop] >> RANK_SHIFT
        if rank == lowest or (rank < highest and levels[rank] <= point):
            break
        stop += 1
    high = run[stop - 1] & ~SLOT_MASK
    for position in range(first, stop):
        run[position] = high | run[position] & SLOT_MASK
    return run[:stop], run[stop] >> RANK_SHIFT if stop < len(run) else 0
