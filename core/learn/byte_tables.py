"""Lays a wide table of bytes, such as images, out by row, and places the edges for `growth.shortlist`."""

import numpy as np

from whytree.core.compiled import kernel
from whytree.core.learn.growth.shortlist import Screen, no_screen
from whytree.core.learn.growth.state import Ranks
from whytree.core.table.table import Array
from whytree.core.threads import pieces, thread_map

_VECTOR = 32
_TURNED_ROWS = 256
_MOST_EDGES = 14
_LEAST_SHARE = 0.9
_SAMPLED_ROWS = 1024


def with_rows(ranks: Ranks, threads: int) -> Ranks:
    narrow = ranks.narrow
    if min(len(narrow), len(ranks.place)) < _VECTOR:
        return ranks
    turned = np.zeros((narrow.shape[1], -(-len(narrow) // _VECTOR) * _VECTOR), np.uint8)
    words = turned.view("<u8")
    thread_map(lambda part: _turn(narrow, part.start, words[part]), pieces(len(turned), threads), threads)
    return ranks._replace(by_row=turned)


@kernel
def _turn(narrow: Array, first_row: int, turned: Array) -> None:
    """Eight columns make a word, which vector instructions put together for many rows at once."""
    words = np.empty(_TURNED_ROWS, np.uint64)
    for start in range(0, len(turned), _TURNED_ROWS):
        block = turned[start : start + _TURNED_ROWS]
        for first in range(0, len(narrow), 8):
            for row in range(len(block)):
                words[row] = 0
            for place in range(first, min(first + 8, len(narrow))):
                ranks, shift = narrow[place, first_row + start :], np.uint64(8 * (place - first))
                for row in range(len(block)):
                    words[row] |= np.uint64(ranks[row]) << shift
            for row in range(len(block)):
                block[row, first // 8] = words[row]


def screen_of(ranks: Ranks) -> Screen:
    """For Gini. It screens the number columns whose ranks fit in a byte, and that have no blanks."""
    if not len(ranks.by_row):
        return no_screen()
    columns = np.flatnonzero((ranks.place >= 0) & ~ranks.is_category)
    places = ranks.place[columns]
    highest = ranks.narrow.max(axis=1)[places]
    is_complete = highest < ranks.n_levels[columns]
    if is_complete.sum() < _LEAST_SHARE * len(ranks.place):
        return no_screen()
    top, is_screened = np.zeros(ranks.by_row.shape[1], np.int64), np.zeros(ranks.by_row.shape[1], bool)
    top[places], is_screened[places] = highest, is_complete
    edges = _edges(ranks.by_row[:: 1 + len(ranks.by_row) // _SAMPLED_ROWS], top)
    has_inside = np.diff(edges, axis=0, append=top[None]) > 1
    return Screen(edges.astype(np.uint8), has_inside, is_screened, np.empty(0, np.float32))


def _edges(sample: Array, top: Array) -> Array:
    """Rank 0, then quantiles of the other ranks. Where a column has few ranks, one edge for each.

    Edges decide only how much is ruled out, so taking them from a sample changes no split.
    """
    n_edges = int(np.clip(top.max(), 1, _MOST_EDGES))
    if n_edges == 1:
        return np.zeros((1, len(top)), np.int64)
    ordered = np.sort(np.ascontiguousarray(sample.T), axis=1, kind="stable").T
    n_zeros, steps = (ordered == 0).sum(axis=0), np.arange(n_edges)[:, None]
    places = np.minimum(n_zeros + (len(ordered) - n_zeros) * steps // n_edges, len(ordered) - 1)
    edges = np.minimum(np.take_along_axis(ordered, places, axis=0), top - 1)
    for edge in range(n_edges - 2, 0, -1):
        edges[edge] = np.minimum(edges[edge], edges[edge + 1] - 1)
    edges[0] = 0
    return np.ascontiguousarray(np.minimum(np.maximum(edges, steps), top))
