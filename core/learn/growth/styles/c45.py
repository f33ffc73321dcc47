"""C4.5's splits, chosen as Weka's J48 chooses them. Gains here are in bits, and counts are weights."""

import math
from typing import NamedTuple

from whytree.core.compiled import inline, step
from whytree.core.learn.growth.criteria import add_row, side_losses
from whytree.core.learn.growth.criteria.classes import Classes, count_log
from whytree.core.learn.growth.groups import tally_groups, with_routes
from whytree.core.learn.growth.runs import count_missing, is_constant, run_of
from whytree.core.learn.growth.state import (
    NONE,
    RANK_SHIFT,
    SHARED,
    SLOT_MASK,
    SPAN_COLUMN,
    Node,
    Ranks,
    Rules,
    Split,
    Workspace,
    no_split,
)
from whytree.core.learn.growth.styles import best_split
from whytree.core.table.table import Array

SLACK = 1e-6
_LEAST_GAP = 1e-5
_AVERAGE_SLACK = 1e-3
_MOST_SIDE_WEIGHT = 25.0


class C45(NamedTuple):
    min_weight: float
    many_values: float  # a category column with this many is left out of the average gain


@best_split.register
def _best(
    style: C45,
    ranks: Ranks,
    outcomes: Classes,
    rules: Rules,
    work: Workspace,
    node: Node,
    entries: Array,
    rows: Array,
    spans: Array,
    seed: int,
) -> Split:
    commonest = 0.0
    for each in range(node.width):
        commonest = max(commonest, work.total[each])
    if node.weight < 2 * style.min_weight - SLACK or node.weight - commonest < SLACK:
        return no_split()
    any_ordinary = False
    for column in range(len(ranks.place)):
        any_ordinary |= not _has_many_values(style, ranks, column)

    scores = work.column_scores
    summed_gain, n_averaged = 0.0, 0
    for position in range(len(spans)):
        column = spans[position, SPAN_COLUMN]
        split, ratio = _offer(style, ranks, outcomes, rules, work, node, entries, rows, spans[position])
        scores[position, 0], scores[position, 1] = split.gain, ratio
        if split.column != NONE and not (any_ordinary and _has_many_values(style, ranks, column)):
            summed_gain, n_averaged = summed_gain + split.gain, n_averaged + 1
    winner, best_ratio = NONE, 0.0
    for position in range(len(spans) if n_averaged else 0):
        gain, ratio = scores[position, 0], scores[position, 1]
        if gain >= summed_gain / n_averaged - _AVERAGE_SLACK and ratio > best_ratio + SLACK:
            winner, best_ratio = position, ratio
    if winner == NONE:
        return no_split()
    return with_routes(
        work, _offer(style, ranks, outcomes, rules, work, node, entries, rows, spans[winner])[0]
    )


@inline
def _has_many_values(style: C45, ranks: Ranks, column: int) -> bool:
    return bool(ranks.is_category[column] and ranks.n_levels[column] >= style.many_values - SLACK)


@step
def _offer(
    style: C45,
    ranks: Ranks,
    outcomes: Classes,
    rules: Rules,
    work: Workspace,
    node: Node,
    entries: Array,
    rows: Array,
    span: Array,
) -> tuple[Split, float]:
    """A column's split, and its gain ratio."""
    column = span[SPAN_COLUMN]
    if ranks.is_category[column]:
        n_groups = tally_groups(ranks, outcomes, work, node, column, rows)
        split, logs = _by_category(style, outcomes, work, node, column, ranks.n_levels[column], n_groups)
    else:
        run = run_of(ranks, rules, work, entries, rows, span)
        if is_constant(run, node.n_rows):
            return no_split(), 0.0
        split, logs = _by_threshold(style, ranks, outcomes, work, node, column, run)
    information = count_log(outcomes, node.weight) - logs
    return split, split.gain * node.weight / information if information > SLACK else 0.0


@inline
def _by_category(
    style: C45, outcomes: Classes, work: Workspace, node: Node, column: int, n_levels: int, n_groups: int
) -> tuple[Split, float]:
    """Also gives the sum of w·log(w) over the branches, of which the missing values count as one."""
    loss, logs, n_large, missing_branch = node.loss, 0.0, 0, NONE
    below = 0.0
    for group in range(n_groups):
        own, others, weight = side_losses(outcomes, work, node, work.total, work.group_totals[group])
        logs += count_log(outcomes, weight)
        if work.group_rank[group] == n_levels:
            loss, missing_branch = others, SHARED
        else:
            below += own
            n_large += weight > style.min_weight - SLACK
    if n_large < 2:
        return no_split(), 0.0
    return Split((loss - below) / node.weight, column, NONE, NONE, missing_branch, n_levels, n_levels), logs


@inline
def _by_threshold(
    style: C45, ranks: Ranks, outcomes: Classes, work: Workspace, node: Node, column: int, run: Array
) -> tuple[Split, float]:
    """Goes up from the lowest value, since a later cut has to beat an earlier one by the slack."""
    n_missing = count_missing(run, ranks.n_levels[column])
    known, low_side = work.trial, work.near
    for each in range(node.width):
        known[each], low_side[each] = work.total[each], 0.0
    for position in range(len(run)):
        slot = run[position] & SLOT_MASK
        low_side[work.label[slot]] += work.moments[slot, 0]
        if position < n_missing:
            known[work.label[slot]] -= work.moments[slot, 0]
    for each in range(node.width):
        low_side[each] = work.total[each] - low_side[each] if len(run) < node.n_rows else 0.0
    loss, _, weight = side_losses(outcomes, work, node, work.total, known)
    known_node = Node(node.n_rows - n_missing, weight, loss, node.width, node.width, node.tie)
    least = 0.1 * weight / outcomes.n_classes
    least = (style.min_weight if least < style.min_weight + SLACK else min(least, _MOST_SIDE_WEIGHT)) - SLACK

    levels = ranks.levels[ranks.level_start[column] :]
    best_gain, best_low, best_high, best_weight = 0.0, NONE, NONE, 0.0
    low = n_cuts = 0
    for position in range(len(run) - 1, n_missing - 1, -1):
        high = run[position] >> RANK_SHIFT
        if levels[low] + _LEAST_GAP < levels[high]:
            low_loss, high_loss, low_weight = side_losses(outcomes, work, known_node, known, low_side)
            if min(low_weight, weight - low_weight) > least:
                n_cuts += 1
                gain = (loss - low_loss - high_loss) / node.weight
                if gain > best_gain + SLACK:
                    best_gain, best_low, best_high, best_weight = gain, low, high, low_weight
        add_row(outcomes, work, low_side, run[position] & SLOT_MASK)
        low = high
    best_gain -= math.log2(max(1, n_cuts)) / node.weight
    if best_gain < SLACK:
        return no_split(), 0.0
    logs = count_log(outcomes, best_weight) + count_log(outcomes, weight - best_weight)
    split = Split(best_gain, column, best_low, best_high, SHARED if n_missing else NONE, 0, 2)
    return split, logs + count_log(outcomes, node.weight - weight)
