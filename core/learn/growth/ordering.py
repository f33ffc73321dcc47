"""Ranks a column of floats by sorting them with their rows packed in, which is far sooner than `argsort`."""

import numpy as np

from whytree.core.compiled import package_kernel, prefetch
from whytree.core.learn.growth.state import AHEAD
from whytree.core.table.table import Array


def rank_numbers(values: Array) -> tuple[Array, Array]:
    """Each value's rank, with one past the last for NaN, and the distinct values, ascending."""
    # NumPy asks for large pages, which spare a long column most of its misses.
    order, row_mask = np.empty(len(values), np.int64), (1 << len(values).bit_length()) - 1
    order = order[: _pack(values, row_mask, order)]
    order.sort()
    ascending = np.empty(len(order))
    if not _unpack(values, row_mask, order, ascending):
        # A merge of runs, which is quick on values that are nearly in order.
        mended = np.argsort(ascending, kind="stable")
        order, ascending = order[mended], ascending[mended]
    ranks = np.empty(len(values), np.uint32)
    levels = ascending[: _rank_in_order(ascending, order, ranks)]
    return ranks, levels if 2 * len(levels) > len(values) else levels.copy()


@package_kernel
def _pack(values: Array, row_mask: int, keys: Array) -> int:
    """Writes a key for each known value, which rises with it and ends in its row. Gives their number."""
    bits, count = values.view(np.int64), 0
    for row in range(len(values)):
        if not np.isnan(values[row]):
            keys[count] = (bits[row] ^ (bits[row] >> 63 & 2**63 - 1)) & ~row_mask | row
            count += 1
    return count


@package_kernel
def _unpack(values: Array, row_mask: int, keys: Array, ascending: Array) -> bool:
    """Leaves each key's row in its place. Values that differ only in the bits that the row took may be
    astray. A few are put right, and the answer says whether that was all."""
    moves = len(keys)
    for position in range(len(keys)):
        prefetch(values, keys[min(position + AHEAD, len(keys) - 1)] & row_mask)
        row, place = keys[position] & row_mask, position
        value = values[row] + 0.0  # -0.0 becomes 0.0
        while place and ascending[place - 1] > value and moves:
            keys[place], ascending[place] = keys[place - 1], ascending[place - 1]
            place, moves = place - 1, moves - 1
        keys[place], ascending[place] = row, value
    return moves > 0


@package_kernel
def _rank_in_order(ascending: Array, order: Array, ranks: Array) -> int:
    """The levels take the place of `ascending`. Gives their number."""
    count = min(1, len(order))
    for position in range(1, len(order)):
        count += ascending[position] != ascending[position - 1]
    for row in range(len(ranks) if len(order) < len(ranks) else 0):
        ranks[row] = count
    count, previous = 0, np.nan
    for position in range(len(order)):
        prefetch(ranks, order[min(position + AHEAD, len(order) - 1)])
        value = ascending[position]
        count += value != previous
        ascending[count - 1] = previous = value
        ranks[order[position]] = count - 1
    return count
