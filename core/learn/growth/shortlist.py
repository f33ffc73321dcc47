"""Rules most columns out before any is sorted, in a wide table of bytes such as images.

Each column has a few *edges*, which part its ranks into blocks. Counting the rows above every edge of every
column is one pass of vector instructions. It gives the loss of each cut at an edge, and a bound on the cuts
inside each block: none does better than the rows above the block with the rows below it. A column that cannot
reach the best cut at any edge cannot win, so the split is the same as if it had been tried.
"""

from typing import NamedTuple

import numpy as np

from whytree.core.compiled import inline, package_kernel, step
from whytree.core.learn.growth.state import SPAN_COLUMN, Node, Ranks
from whytree.core.table.table import Array

# What float32 may lose in a loss, relative to its greatest term, for each class summed.
_ROUNDING = 1e-6
_FEW_ROWS = 24
_NEVER = np.float32(np.inf)


class Screen(NamedTuple):
    """Its arrays are as wide as `Ranks.by_row`. With no edges, nothing is ruled out."""

    edges: Array  # uint8, a row per edge, ascending: the highest rank below it
    has_inside: Array  # a row per edge: whether the block above it holds several ranks
    is_screened: Array
    count_logs: Array  # float32: n·log2(n) for entropy, and empty for Gini


class _Sides(NamedTuple):
    """Per edge and column. A last edge, with no row above it, closes the highest block."""

    counts: Array  # for each class, the rows above
    above: Array  # the rows above
    near: Array  # their loss
    far: Array  # the loss of the others


def no_screen() -> Screen:
    none = np.empty((0, 0), np.uint8)
    return Screen(none, none.astype(bool), np.empty(0, bool), np.empty(0, np.float32))


@package_kernel
def shortlist(
    screen: Screen,
    ranks: Ranks,
    node: Node,
    counts: Array,
    total: Array,
    least_side: float,
    spans: Array,
) -> Array:
    """The spans of the columns that may hold the best cut. Each row weighs 1; `total` is by class."""
    sides = _sides(screen, counts, node.n_rows, total)
    width = len(screen.is_screened)
    at_edges, inside = np.empty(width, np.float32), np.empty(width, np.float32)
    _least_losses(screen, sides, node.n_rows, least_side, at_edges, inside)
    best = 1e38
    for place in range(width):
        if screen.is_screened[place]:
            best = min(best, at_edges[place])
    is_gini = not len(screen.count_logs)
    greatest_term = node.n_rows if is_gini else screen.count_logs[node.n_rows]
    reach = best + greatest_term * _ROUNDING * (len(total) + 4)
    kept, n_kept = np.empty_like(spans), 0
    for position in range(len(spans)):
        column = spans[position, SPAN_COLUMN]
        place = ranks.place[column]
        may_win = place < 0 or not screen.is_screened[place] or at_edges[place] <= reach
        if not may_win and inside[place] <= reach:
            is_worth_it = is_gini and node.n_rows > _FEW_ROWS
            may_win = not is_worth_it or _gini_may_reach(screen, sides, node, total, place, reach)
        kept[n_kept, SPAN_COLUMN] = column
        n_kept += may_win
    return kept[:n_kept]


@package_kernel
def _sides(screen: Screen, counts: Array, n_rows: int, total: Array) -> _Sides:
    shape = counts.shape[1], counts.shape[2]
    size = shape[0] * shape[1]
    above, near, far = np.zeros(size, np.int32), np.zeros(size, np.float32), np.zeros(size, np.float32)
    for each in range(len(total)):
        _add_class(screen.count_logs, counts[each].reshape(-1), int(total[each]), above, near, far)
    _to_losses(screen.count_logs, n_rows, above, near, far)
    return _Sides(counts, above.reshape(shape), near.reshape(shape), far.reshape(shape))


@step
def _add_class(count_logs: Array, counts: Array, n_rows: int, above: Array, near: Array, far: Array) -> None:
    for cut in range(len(counts)):
        above[cut] += counts[cut]
    if len(count_logs):
        for cut in range(len(counts)):
            near[cut] += count_logs[np.uint32(counts[cut])]
            far[cut] += count_logs[np.uint32(n_rows - counts[cut])]
    else:
        for cut in range(len(counts)):
            count, rest = np.float32(counts[cut]), np.float32(np.int32(n_rows - counts[cut]))
            near[cut] += count * count
            far[cut] += rest * rest


@step
def _to_losses(count_logs: Array, n_rows: int, above: Array, near: Array, far: Array) -> None:
    if len(count_logs):
        for cut in range(len(above)):
            near[cut] = count_logs[np.uint32(above[cut])] - near[cut]
            far[cut] = count_logs[np.uint32(n_rows - above[cut])] - far[cut]
    else:
        for cut in range(len(above)):
            count, rest = np.float32(above[cut]), np.float32(np.int32(n_rows - above[cut]))
            near[cut] = count - near[cut] / max(count, np.float32(1))
            far[cut] = rest - far[cut] / max(rest, np.float32(1))


@step
def _least_losses(
    screen: Screen, sides: _Sides, n_rows: int, least_side: float, at_edges: Array, inside: Array
) -> None:
    """Per column, the least loss of a cut at an edge, and the least that a cut inside a block could have."""
    fewest = np.int32(max(1.0, np.ceil(least_side)))
    most = np.int32(n_rows - fewest)
    for column in range(len(at_edges)):
        at_edges[column] = inside[column] = _NEVER
    for edge in range(len(screen.edges)):
        above, near, far = sides.above[edge], sides.near[edge], sides.far[edge]
        for column in range(len(at_edges)):
            loss, least = near[column] + far[column], at_edges[column]
            is_better = (above[column] >= fewest) & (above[column] <= most) & (loss < least)
            at_edges[column] = loss if is_better else least
        beyond, near, has_inside = sides.above[edge + 1], sides.near[edge + 1], screen.has_inside[edge]
        for column in range(len(at_edges)):
            loss, least = near[column] + far[column], inside[column]
            is_better = has_inside[column] & (np.int32(above[column] - beyond[column]) > 1) & (loss < least)
            inside[column] = loss if is_better else least


@inline
def _gini_may_reach(
    screen: Screen, sides: _Sides, node: Node, total: Array, column: int, reach: float
) -> bool:
    """A second bound, which is far tighter in a node that is nearly pure.

    With n of the node's N rows above it, a cut gains N / (n·(N - n)) times the sum of the squares of each
    class's excess there over its fair share. Inside a block, each factor is greatest at an extreme.
    """
    n_rows = float(node.n_rows)
    for edge in range(len(screen.edges)):
        fewest, most = float(sides.above[edge + 1, column]), float(sides.above[edge, column])
        if most - fewest < 2 or not screen.has_inside[edge, column]:
            continue
        if sides.near[edge + 1, column] + sides.far[edge, column] > reach:
            continue
        squares = 0.0
        for each in range(len(total)):
            low, high = sides.counts[each, edge + 1, column], sides.counts[each, edge, column]
            share = total[each] / n_rows
            squares += max(high - share * (fewest + high - low), share * (most - high + low) - low) ** 2
        balance = min((fewest + 1) * (n_rows - fewest - 1), (most - 1) * (n_rows - most + 1))
        if squares * n_rows >= (node.loss - reach) * balance:
            return True
    return False
