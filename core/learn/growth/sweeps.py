"""The ways to try a run's cuts, which the criteria share.

A sweep moves a run's entries to the *near* side, highest first. `bar` is the least gain that is of
interest, and a later cut that ties takes over, so that the lower threshold wins. A sweep gives the
gain and how many entries lie above the cut: 0 if no cut reached the bar.
"""

import numpy as np

from whytree.core.compiled import inline
from whytree.core.learn.growth.criteria import add_row, is_allowed, side_losses
from whytree.core.learn.growth.state import (
    RANK_SHIFT,
    SLOT_MASK,
    Node,
    Outcomes,
    Rules,
    Workspace,
    fetch_ahead,
)
from whytree.core.table.table import Array

# More than running sums can be off by, relative to their size.
_DRIFT = 1e-8
_BLOCK = 32
# In a smaller node, few blocks can be skipped.
ROWS_FOR_BLOCKS = 8 * _BLOCK


@inline
def sweep_means(
    rules: Rules, work: Workspace, node: Node, run: Array, has_lowest: bool, bar: float, scale: float
) -> tuple[float, int]:
    """For a loss that is `scale` times the squared error."""
    moments, whole_weight, whole_sum = work.moments, node.weight, work.total[1]
    divisor = whole_weight / scale
    best_gain, best_above = 0.0, 0
    near_weight = near_sum = 0.0
    scaled_bar = bar * divisor
    for position in range(len(run) if has_lowest else len(run) - 1):
        fetch_ahead(moments, run, position)
        slot = run[position] & SLOT_MASK
        near_weight += moments[slot, 0]
        near_sum += moments[slot, 1]
        lean = near_sum * whole_weight - whole_sum * near_weight
        balance = near_weight * (whole_weight - near_weight)
        # Few cuts reach the bar, so this test comes first and needs no division.
        if lean * lean >= scaled_bar * balance:
            above = position + 1
            is_cut = above == len(run) or run[above] >> RANK_SHIFT != run[position] >> RANK_SHIFT
            if is_cut and balance > 0 and is_allowed(rules, node, above, near_weight):
                best_gain, best_above = lean * lean / (balance * divisor), above
                scaled_bar = max(scaled_bar, (best_gain - node.tie) * divisor)
    return best_gain, best_above


@inline
def sweep_two_classes(
    rules: Rules, work: Workspace, node: Node, run: Array, has_lowest: bool, bar: float
) -> tuple[float, int]:
    """`sweep_means` for Gini where each row weighs 1. It counts a block's labels, and skips the block if no
    order of them would reach the bar."""
    whole_weight, whole_sum = node.weight, work.total[1]
    divisor, end = whole_weight / 2, len(run) if has_lowest else len(run) - 1
    best_gain, best_above, near_sum, scaled_bar = 0.0, 0, 0, bar * divisor
    for start in range(0, end, _BLOCK):
        stop = min(start + _BLOCK, end)
        if stop - start == _BLOCK:
            block, ones = run[start:stop], 0
            for position in range(_BLOCK):
                ones += work.label[np.uint32(block[position])]
            lean = near_sum * whole_weight - whole_sum * start
            reach = max(lean + ones * (whole_weight - whole_sum), (_BLOCK - ones) * whole_sum - lean)
            balance = min((start + 1) * (whole_weight - start - 1), stop * (whole_weight - stop))
            if reach * reach < scaled_bar * balance:
                near_sum += ones
                continue
        for above in range(start + 1, stop + 1):
            near_sum += work.label[np.uint32(run[above - 1])]
            lean, balance = near_sum * whole_weight - whole_sum * above, above * (whole_weight - above)
            if lean * lean >= scaled_bar * balance:
                is_cut = above == len(run) or run[above] >> RANK_SHIFT != run[above - 1] >> RANK_SHIFT
                if is_cut and balance > 0 and is_allowed(rules, node, above, float(above)):
                    best_gain, best_above = lean * lean / (balance * divisor), above
                    scaled_bar = max(scaled_bar, (best_gain - node.tie) * divisor)
    return best_gain, best_above


@inline
def sweep_totals(
    outcomes: Outcomes, rules: Rules, work: Workspace, node: Node, run: Array, has_lowest: bool, bar: float
) -> tuple[float, int]:
    """Moves entries a block at a time, and scores only the cuts between blocks.

    A side's loss never falls as it gains rows. So no cut inside a block does better than the near
    side before the block with the far side after it. If even that misses the bar, nothing was lost
    by skipping them; otherwise the block is taken again in smaller ones.
    """
    near, trial = work.near, work.trial
    for each in range(node.width):
        near[each] = 0.0
    best_gain, best_above = 0.0, 0
    near_loss, far_loss = 0.0, node.loss
    start = 0
    size = _block_size(bar, node.loss / node.n_rows, len(run))
    while start < len(run):
        stop = min(start + size, len(run))
        last_rank = run[stop - 1] >> RANK_SHIFT
        while stop < len(run) and run[stop] >> RANK_SHIFT == last_rank:
            stop += 1
        for each in range(node.width):
            trial[each] = near[each]
        block = run[start:stop]
        for position in range(len(block)):
            add_row(outcomes, work, trial, block[position] & SLOT_MASK)
        trial_loss, rest_loss, trial_weight = side_losses(outcomes, work, node, work.total, trial)
        if block[0] >> RANK_SHIFT != last_rank and node.loss - near_loss - rest_loss >= bar:
            size = max(1, min(size, len(block)) // 3)
            continue
        gain = node.loss - (trial_loss + rest_loss)
        if gain >= bar and (stop < len(run) or has_lowest) and is_allowed(rules, node, stop, trial_weight):
            best_gain, best_above = gain, stop
            bar = max(bar, gain - node.tie)
        loss_per_row = max((far_loss - rest_loss) / len(block), node.loss / node.n_rows)
        size = _block_size(bar - gain, loss_per_row, len(run))
        near, trial = trial, near
        near_loss, far_loss, start = trial_loss, rest_loss, stop
    return best_gain, best_above


@inline
def _block_size(shortfall: float, loss_per_row: float, most: int) -> int:
    """A guess at how many rows can move before the bound reaches the bar. Any size is correct."""
    return int(max(1.0, min(0.7 * shortfall / loss_per_row, most)))


@inline
def sweep_gini(
    outcomes: Outcomes, rules: Rules, work: Workspace, node: Node, run: Array, has_lowest: bool, bar: float
) -> tuple[float, int]:
    """For any number of classes. Running sums estimate each cut's gain in a few steps; one that may reach
    the bar is then scored from the totals, which do not drift."""
    near, total, whole_weight = work.near, work.total, node.weight
    purity = 0.0
    for label in range(node.width):
        near[label] = 0.0
        purity += total[label] * total[label] / whole_weight
    purity += whole_weight * _DRIFT
    best_gain, best_above = 0.0, 0
    near_weight = squares = overlap = 0.0
    for position in range(len(run) if has_lowest else len(run) - 1):
        slot = run[position] & SLOT_MASK
        label, weight = work.label[slot], work.moments[slot, 0]
        before = near[label]
        near[label] = before + weight
        near_weight += weight
        squares += weight * (2 * before + weight)
        overlap += weight * total[label]
        lean = squares * whole_weight + near_weight * (purity * near_weight - 2 * overlap)
        if lean >= bar * near_weight * (whole_weight - near_weight):
            above = position + 1
            if above == len(run) or run[above] >> RANK_SHIFT != run[position] >> RANK_SHIFT:
                near_loss, far_loss, side_weight = side_losses(outcomes, work, node, total, near)
                gain = node.loss - (near_loss + far_loss)
                if gain >= bar and is_allowed(rules, node, above, side_weight):
                    best_gain, best_above = gain, above
                    bar = max(bar, gain - node.tie)
    return best_gain, best_above
