"""Ranks a column of floats by a radix sort, which stays linear where `argsort` falls out of the cache."""

import numpy as np

from whytree.core.compiled import package_kernel, prefetch
from whytree.core.learn.growth.runs import DIGIT_BITS, radix_pass
from whytree.core.learn.growth.state import AHEAD
from whytree.core.table.table import Array

_SORTED_BITS = 4 * DIGIT_BITS


def rank_numbers(values: Array) -> tuple[Array, Array]:
    """Each value's rank, with one past the last for NaN, and the distinct values, ascending."""
    order, ascending = _nearly_sorted(values)
    if (ascending[1:] < ascending[:-1]).any():
        # A merge of runs, which is quick on values that are nearly in order.
        mended = np.argsort(ascending, kind="stable")
        order, ascending = order[mended], ascending[mended]
    return _rank_in_order(ascending, order, len(values))


@package_kernel
def _nearly_sorted(values: Array) -> tuple[Array, Array]:
    """The known values' rows, and those values. Only those that differ in the last bits may be astray."""
    keys, bits, count, row_mask = np.empty(len(values), np.int64), values.view(np.int64), 0, 0
    while row_mask < len(values):
        row_mask = 2 * row_mask + 1
    for row in range(len(values)):
        if not np.isnan(values[row]):
            # Read without a sign, this falls as the value rises. The row takes the place of its last bits.
            keys[count] = (bits[row] ^ (~bits[row] >> 63 & 2**63 - 1)) & ~row_mask | row
            count += 1
    keys, spare, buckets = keys[:count], np.empty(count, np.int64), np.empty(1 << DIGIT_BITS, np.uint32)
    for shift in range(64 - _SORTED_BITS, 64, DIGIT_BITS):
        radix_pass(keys, spare, shift, buckets)
        keys, spare = spare, keys
    ascending = spare.view(np.float64)
    for position in range(count):
        prefetch(values, keys[min(position + AHEAD, count - 1)] & row_mask)
        row = keys[position] = keys[position] & row_mask
        ascending[position] = values[row] + 0.0  # -0.0 becomes 0.0
    return keys, ascending


@package_kernel
def _rank_in_order(ascending: Array, order: Array, n_rows: int) -> tuple[Array, Array]:
    """The levels take the place of `ascending`."""
    count = min(1, len(order))
    for position in range(1, len(order)):
        count += ascending[position] != ascending[position - 1]
    ranks = np.full(n_rows, count, np.uint32)
    count, previous = 0, np.nan
    for position in range(len(order)):
        prefetch(ranks, order[min(position + AHEAD, len(order) - 1)])
        value = ascending[position]
        count += value != previous
        ascending[count - 1] = previous = value
        ranks[order[position]] = count - 1
    return ranks, ascending[:count] if 2 * count > n_rows else ascending[:count].copy()
