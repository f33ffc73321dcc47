"""ID3's splits: a threshold, or a branch for every category."""

from typing import NamedTuple

from whytree.core.compiled import inline, step
from whytree.core.learn.growth.criteria import is_allowed, side_losses
from whytree.core.learn.growth.criteria.classes import Classes, count_log
from whytree.core.learn.growth.cuts import best_cut
from whytree.core.learn.growth.groups import sort_groups_by_rank, tally_groups, with_routes
from whytree.core.learn.growth.runs import is_constant, run_of
from whytree.core.learn.growth.state import (
    NONE,
    RANK_SHIFT,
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


class Id3(NamedTuple):
    by_ratio: bool
    epsilon: float


@best_split.register
def _best(
    style: Id3,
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
    least = style.epsilon * node.weight - node.tie
    best, best_score, most_gain = no_split(), 0.0, -node.tie
    for position in range(len(spans)):
        column = spans[position, SPAN_COLUMN]
        missing_rank = ranks.n_levels[column]
        bar = least if best.column == NONE else best.gain + node.tie
        if bar > node.loss and not style.by_ratio:
            continue
        if ranks.is_category[column]:
            n_groups = tally_groups(ranks, outcomes, work, node, column, rows)
            split, score = _by_category(style, outcomes, rules, work, node, column, missing_rank, n_groups)
        else:
            run = run_of(ranks, rules, work, entries, rows, spans[position])
            if is_constant(run, node.n_rows):
                continue
            bar = -node.tie if style.by_ratio else bar
            split = best_cut(outcomes, rules, work, node, column, missing_rank, run, bar)
            score = split.gain
            if style.by_ratio and split.column != NONE:
                high = _weight_above(work, split, missing_rank, run)
                logs = count_log(outcomes, high) + count_log(outcomes, node.weight - high)
                score = _score(style, outcomes, node, split.gain, logs)
        if split.column != NONE and (style.by_ratio or split.gain >= least):
            most_gain = max(most_gain, split.gain)
            if best.column == NONE or score > best_score + node.tie:
                best, best_score = split, score
    return with_routes(work, best) if most_gain >= least else no_split()


@inline
def _score(style: Id3, outcomes: Classes, node: Node, gain: float, branch_logs: float) -> float:
    """`branch_logs` sums w·log(w) over the branches."""
    information = count_log(outcomes, node.weight) - branch_logs
    return gain * node.weight / information if style.by_ratio and information > 0 else gain


@inline
def _is_small(rules: Rules, n_rows: int, weight: float) -> bool:
    return n_rows < rules.min_leaf_rows or weight < rules.min_leaf_weight


@inline
def _weight_above(work: Workspace, split: Split, missing_rank: int, run: Array) -> float:
    weight = 0.0
    for entry in run:
        rank = entry >> RANK_SHIFT
        if rank > split.low and (rank != missing_rank or split.missing_branch == 1):
            weight += work.moments[entry & SLOT_MASK, 0]
    return weight


@step
def _by_category(
    style: Id3,
    outcomes: Classes,
    rules: Rules,
    work: Workspace,
    node: Node,
    column: int,
    missing_rank: int,
    n_groups: int,
) -> tuple[Split, float]:
    """Missing values join the branch where they score best, or are split from the known ones."""
    if n_groups < 2:
        return no_split(), 0.0
    sort_groups_by_rank(work, n_groups)
    totals, blanks = work.group_totals, work.group_order[n_groups - 1]
    has_blanks = work.group_rank[blanks] == missing_rank
    known = work.group_order[: n_groups - has_blanks]
    gain, logs, n_small = node.loss, 0.0, 0
    for group in known:
        loss, _, weight = side_losses(outcomes, work, node, work.total, totals[group])
        gain, logs = gain - loss, logs + count_log(outcomes, weight)
        n_small += _is_small(rules, work.group_rows[group], weight)
    if not has_blanks:
        split = Split(gain, NONE if n_small else column, NONE, NONE, NONE, missing_rank, missing_rank)
        return split, _score(style, outcomes, node, gain, logs)

    best, best_score = no_split(), 0.0
    for group in known[: len(known) * (len(known) > 1)]:
        for each in range(node.width):
            work.near[each] = totals[group, each] + totals[blanks, each]
        alone, _, weight = side_losses(outcomes, work, node, work.total, totals[group])
        joined, _, joined_weight = side_losses(outcomes, work, node, work.total, work.near)
        n_rows = work.group_rows[group]
        if n_small > _is_small(rules, n_rows, weight) or _is_small(
            rules, n_rows + work.group_rows[blanks], joined_weight
        ):
            continue
        own_logs = logs - count_log(outcomes, weight) + count_log(outcomes, joined_weight)
        score = _score(style, outcomes, node, gain + alone - joined, own_logs)
        if best.column == NONE or score > best_score + node.tie:
            branch, best_score = work.group_rank[group], score
            best = Split(gain + alone - joined, column, NONE, NONE, branch, missing_rank, missing_rank)
    loss, known_loss, weight = side_losses(outcomes, work, node, work.total, totals[blanks])
    gain = node.loss - loss - known_loss
    logs = count_log(outcomes, weight) + count_log(outcomes, node.weight - weight)
    score = _score(style, outcomes, node, gain, logs)
    is_better = best.column == NONE or score > best_score + node.tie
    if is_better and is_allowed(rules, node, work.group_rows[blanks], weight):
        return Split(gain, column, missing_rank - 1, missing_rank, 1, 0, 2), score
    return best, best_score
