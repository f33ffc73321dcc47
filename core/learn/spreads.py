"""Sums up the features that a model tests, for the changes that it will suggest."""

from collections.abc import Collection

import numpy as np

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
    sampled = ranks[:: 1 + len(ranks) // _SAMPLED_ROWS]
    first, last = _amounts(levels, sampled)
    known = np.sort(sampled[(first <= sampled) & (sampled <= last)], kind="stable")
    places = np.concatenate(([first], known, [last]))[(_QUANTILES * (len(known) + 1)).astype(int)]
    return Spread(0 if features.is_whole[column] else _decimals(levels), tuple(levels[places].tolist()))


def _amounts(levels: Array, ranks: Array) -> tuple[int, int]:
    """The first and the last rank, without any pile that lies further off than the rest is wide.

    Such a pile looks like a code, and nobody can be advised to reach it, or the gap beside it.
    """
    seen, rows = np.unique(np.append(ranks[ranks < len(levels)], [0, len(levels) - 1]), return_counts=True)
    halves = levels[seen] / 2  # Their differences cannot overflow.
    first, last = 0, len(seen) - 1
    for count in [*range(1, _MOST_CODES + 1)] * 2:  # Twice, since a code at one end can hide the other's.
        low, high, pile = first + count, last - count, _FEWEST_IN_A_PILE * count
        if last - low < _FEWEST_AMOUNTS - 1:
            continue
        if halves[low] - halves[low - 1] > halves[last] - halves[low] and rows[first:low].sum() > pile:
            first = low
        elif halves[high + 1] - halves[high] > halves[high] - halves[first]:
            last = high if rows[high + 1 : last + 1].sum() > pile else last
    return int(seen[first]), int(seen[last])


def _decimals(levels: Array) -> int:
    fractions = levels[levels != np.floor(levels)]
    for decimals in range(1, MOST_DECIMALS):
        # A few values rule most counts out.
        if all((part.round(decimals) == part).all() for part in (fractions[:16], fractions)):
            return decimals
    return MOST_DECIMALS
