"""Keeps a split to its column's direction, and a blank from doing better than every value."""

from whytree.core.compiled import inline, step
from whytree.core.learn.growth.criteria import add_row, is_allowed, side_losses
from whytree.core.learn.growth.groups import group_weight
from whytree.core.learn.growth.runs import count_missing
from whytree.core.learn.growth.state import (
    NONE,
    RANK_SHIFT,
    SLOT_MASK,
    Node,
    Outcomes,
    Rules,
    Split,
    Workspace,
    no_split,
)
from whytree.core.table.table import Array


@inline
def _lean(part_adverse: float, part_weight: float, adverse: float, weight: float) -> float:
    """Above 0 if the part has more of the adverse class than the rest has."""
    lean = part_adverse * weight - adverse * part_weight
    return lean if abs(lean) > 1e-12 * weight * weight else 0.0


@step
def best_leaning_cut(
    outcomes: Outcomes,
    rules: Rules,
    work: Workspace,
    node: Node,
    column: int,
    missing_rank: int,
    run: Array,
    bar: float,
    sign: int,
    label: int,
) -> Split:
    """As `best_cut`, of the cuts that lean the right way. `label` is the adverse class's place in the totals.

    A cut has to lean so among the real values alone too, or they would answer for the blanks beside them.
    """
    near, adverse, n_missing = work.near, work.total[label], count_missing(run, missing_rank)
    blank_adverse = blank_weight = 0.0
    best = no_split()
    for turn in range(2 if n_missing else 1):
        for each in range(node.width):
            near[each] = 0.0
        part = run[turn * n_missing :]
        for above in range(1, len(part) + 1 if len(run) < node.n_rows else len(part)):
            add_row(outcomes, work, near, part[above - 1] & SLOT_MASK)
            high, low = part[above - 1] >> RANK_SHIFT, part[above] >> RANK_SHIFT if above < len(part) else 0
            if high == low:
                continue
            near_loss, far_loss, weight = side_losses(outcomes, work, node, work.total, near)
            lean, gain = _lean(near[label], weight, adverse, node.weight), node.loss - (near_loss + far_loss)
            if high == missing_rank:
                blank_adverse, blank_weight, is_right = near[label], weight, lean > 0
            else:
                real_adverse, real_weight = (
                    near[label] - (1 - turn) * blank_adverse,
                    weight - (1 - turn) * blank_weight,
                )
                real_lean = _lean(
                    real_adverse, real_weight, adverse - blank_adverse, node.weight - blank_weight
                )
                is_right = sign == 0 or (sign * lean > 0 and sign * real_lean > 0)
            if is_right and gain >= bar and is_allowed(rules, node, above, weight):
                best = Split(gain, column, low, high, 1 - turn if n_missing else NONE, 0, 2)
                bar = gain + node.tie
    return best


@step
def favours_blank(work: Workspace, node: Node, n_groups: int, missing_rank: int, label: int) -> bool:
    """Whether the marked subset parts the blanks from every category, and they are not the worse side."""
    blank = NONE
    for group in range(n_groups):
        if work.group_rank[group] == missing_rank:
            blank = group
    if blank == NONE:
        return False
    for group in range(n_groups):
        if group != blank and work.group_side[group] == work.group_side[blank]:
            return False
    weight = group_weight(work, node, blank)
    return _lean(work.group_totals[blank, label], weight, work.total[label], node.weight) <= 0
