"""Sorts a node's rows by one column."""

import numpy as np

from whytree.core.compiled import inline, slicer, step
from whytree.core.learn.growth.state import (
    RANK_SHIFT,
    SPAN_COLUMN,
    SPAN_START,
    SPAN_STOP,
    Ranks,
    Rules,
    Workspace,
)
from whytree.core.table.table import Array

DIGIT_BITS = 11
_FEW = 24
# So few rows lie far apart in a column, but stay in the cache whole while their subtree grows.
_CACHED_ROWS = 1500


@slicer
def run_of(ranks: Ranks, rules: Rules, work: Workspace, entries: Array, rows: Array, span: Array) -> Array:
    if rules.presorted:
        return entries[span[SPAN_START] : span[SPAN_STOP]]
    return work.run[: sort_run(ranks, span[SPAN_COLUMN], rows, work.run, work.spare, work.buckets)]


@inline
def is_constant(run: Array, n_rows: int) -> bool:
    return len(run) == 0 or (len(run) == n_rows and run[0] >> RANK_SHIFT == run[-1] >> RANK_SHIFT)


@inline
def count_missing(run: Array, missing_rank: int) -> int:
    count = 0
    while count < len(run) and run[count] >> RANK_SHIFT == missing_rank:
        count += 1
    return count


@step
def sort_run(ranks: Ranks, column: int, rows: Array, run: Array, spare: Array, buckets: Array) -> int:
    """Writes the column's run for these rows at the start of `run`, and gives its length."""
    place = ranks.place[column]
    if place < 0:
        count = _fetch(ranks.wide[~place], rows, spare)
    elif len(rows) <= _CACHED_ROWS and len(ranks.by_row):
        count = _fetch(ranks.by_row[:, place], rows, spare)
    else:
        count = _fetch(ranks.narrow[place], rows, spare)
    if count <= _FEW:
        _insertion_sort(spare, run, count)
        return count
    highest = min(ranks.n_levels[column], 255) if place >= 0 else ranks.n_levels[column]
    bits = 1
    while highest >> bits:
        bits += 1
    # Clearing many buckets pays only for many entries.
    passes = -(-bits // (DIGIT_BITS if count > 1000 else 8))
    digit_bits = -(-bits // passes)
    source, target = spare[:count], run[:count]
    for each in range(passes):
        _radix_pass(source, target, RANK_SHIFT + each * digit_bits, buckets[: 1 << digit_bits])
        source, target = target, source
    if passes % 2 == 0:
        for position in range(count):
            run[position] = spare[position]
    return count


@inline
def _fetch(column: Array, rows: Array, entries: Array) -> int:
    """Writes the entries whose rank is not 0, and gives their number."""
    count, in_batches = np.uint32(0), len(rows) // 8 * 8
    # Where an entry goes depends on the ranks before it. Fetched in batches, they do not wait for each other.
    for first in range(0, in_batches, 8):
        a, b, c, d, e, f, g, h = (
            rows[first], rows[first + 1], rows[first + 2], rows[first + 3],
            rows[first + 4], rows[first + 5], rows[first + 6], rows[first + 7],
        )  # fmt: skip
        batch = column[a], column[b], column[c], column[d], column[e], column[f], column[g], column[h]
        for offset in range(8):
            entries[count] = np.int64(batch[offset]) << RANK_SHIFT | first + offset
            count += np.uint32(batch[offset] != 0)
    for slot in range(in_batches, len(rows)):
        rank = np.int64(column[rows[slot]])
        entries[count] = rank << RANK_SHIFT | slot
        count += np.uint32(rank != 0)
    return int(np.int64(count))


@inline
def _insertion_sort(source: Array, target: Array, count: int) -> None:
    for unsorted in range(count):
        entry, position = source[unsorted], unsorted
        while position > 0 and target[position - 1] >> RANK_SHIFT < entry >> RANK_SHIFT:
            target[position] = target[position - 1]
            position -= 1
        target[position] = entry


@inline
def _radix_pass(source: Array, target: Array, shift: int, buckets: Array) -> None:
    mask = len(buckets) - 1
    for digit in range(len(buckets)):
        buckets[digit] = 0
    for position in range(len(source)):
        buckets[np.uint32(source[position] >> shift & mask)] += 1
    start = 0
    for digit in range(mask, -1, -1):
        buckets[digit], start = start, start + buckets[digit]
    for position in range(len(source)):
        digit = np.uint32(source[position] >> shift & mask)  # type: ignore[assignment]
        target[buckets[digit]] = source[position]
        buckets[digit] += 1
