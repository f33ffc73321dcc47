"""Sums up the features that a model tests, for the changes that it will suggest."""

from collections.abc import Collection

import numpy as np

from whytree.core.compiled import inline, kernel
from whytree.core.learn.ranking import RankedFeatures
from whytree.core.table.table import Array
from whytree.core.tree.declarations import LISTED_CATEGORIES, MOST_DECIMALS, Spread

_QUANTILES = np.linspace(0, 1, 21)
_SAMPLED_ROWS = 2000
_MOST_CODES, _FEWEST_AMOUNTS, _FEWEST_IN_A_PILE = 3, 4, 3


def spreads_of(features: RankedFeatures, names: Collection[str]) -> dict[str, Spread]:
    """A column that was blank in every row has none."""
    return {
        each.name: spread_of(features, column)
        for column, each in enumerate(features.features)
        if each.name in names and len(features.levels_of(column))
    }


def spread_of(features: RankedFeatures, column: int) -> Spread:
    levels, ranks = features.levels_of(column), features.ranks_of(column)
    if features.ranks.is_category[column]:
        counts = np.bincount(ranks, minlength=len(levels))[: len(levels)]
        listed = min(LISTED_CATEGORIES, int(np.count_nonzero(counts)))
        return Spread(commonest=tuple(np.argsort(-counts, kind="stable")[:listed].tolist()))
    sampled = np.sort(ranks[:: 1 + len(ranks) // _SAMPLED_ROWS].astype(np.int32))
    places = np.empty(len(_QUANTILES), np.int32)
    _quantiles(levels, sampled, np.empty((2, len(sampled) + 3), np.int64), places)
    return Spread(0 if features.is_whole[column] else _decimals(levels), tuple(levels[places].tolist()))


@kernel
def _quantiles(levels: Array, ranks: Array, scratch: Array, places: Array) -> None:
    """Of sorted ranks, without any pile that lies further off than the rest is wide.

    Such a pile looks like a code, and nobody can be advised to reach it, or the gap beside it.
    """
    # The distinct ranks, with the least and the greatest added once each, and the rows before each.
    seen, before, last = scratch[0], scratch[1], 0
    seen[0] = before[0] = 0
    n_known = len(ranks)
    while n_known and ranks[n_known - 1] >= len(levels):
        n_known -= 1
    for position in range(n_known + 1):
        rank = ranks[position] if position < n_known else len(levels) - 1
        if rank != seen[last]:
            last += 1
            seen[last], before[last] = rank, position + 1
    first, before[last + 1] = 0, n_known + 2
    for turn in range(2 * _MOST_CODES):  # Twice, since a code at one end can hide the other's.
        count = 1 + turn % _MOST_CODES
        low, high, pile = first + count, last - count, _FEWEST_IN_A_PILE * count
        if last - low < _FEWEST_AMOUNTS - 1:
            continue
        is_apart = _gap(levels, seen, low - 1, low) > _gap(levels, seen, low, last)
        if is_apart and before[low] - before[first] > pile:
            first = low
        elif _gap(levels, seen, high, high + 1) > _gap(levels, seen, first, high):
            last = high if before[last + 1] - before[high + 1] > pile else last
    start, stop = max(before[first] - 1, 0), min(before[last + 1] - 1, n_known)
    for each in range(len(places)):
        place = int(_QUANTILES[each] * (stop - start + 1))
        places[each] = (
            seen[last] if place > stop - start else ranks[start + place - 1] if place else seen[first]
        )


@inline
def _gap(levels: Array, seen: Array, low: int, high: int) -> float:
    return float(levels[seen[high]] / 2 - levels[seen[low]] / 2)  # Halves cannot overflow.


def _decimals(levels: Array) -> int:
    few = levels[:: 1 + len(levels) // 16]  # They rule most counts out.
    for decimals in range(1, MOST_DECIMALS):
        fractions = (part[part != np.floor(part)] for part in (few, levels))
        if all((part.round(decimals) == part).all() for part in fractions):
            return decimals
    return MOST_DECIMALS
