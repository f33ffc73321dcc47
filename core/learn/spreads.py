"""Sums up the features that a model tests, for the changes that it will suggest."""

import numpy as np

from whytree.core.learn.ranking import RankedFeatures
from whytree.core.table.table import Array
from whytree.core.tree.declarations import MOST_DECIMALS, Spread

_QUANTILES = np.linspace(0, 1, 21)
_SAMPLED_ROWS = 2000
_LISTED_CATEGORIES = 100


def spread_of(features: RankedFeatures, column: int) -> Spread:
    levels, ranks = features.levels_of(column), features.ranks_of(column)
    if features.ranks.is_category[column]:
        counts = np.bincount(ranks, minlength=len(levels))[: len(levels)]
        return Spread(commonest=tuple(np.argsort(-counts, kind="stable")[:_LISTED_CATEGORIES].tolist()))
    sampled = ranks[:: 1 + len(ranks) // _SAMPLED_ROWS]
    known = np.sort(sampled[sampled < len(levels)], kind="stable")
    places = np.concatenate(([0], known, [len(levels) - 1]))[(_QUANTILES * (len(known) + 1)).astype(int)]
    return Spread(0 if features.is_whole[column] else _decimals(levels), tuple(levels[places].tolist()))


def _decimals(levels: Array) -> int:
    fractions = levels[levels != np.floor(levels)]
    for decimals in range(1, MOST_DECIMALS):
        # A few values rule most counts out.
        if all((part.round(decimals) == part).all() for part in (fractions[:16], fractions)):
            return decimals
    return MOST_DECIMALS
