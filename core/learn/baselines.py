"""Bins every feature of the training rows, for drift to be measured against."""

from itertools import pairwise

import numpy as np

from whytree.core.learn.ranking import RankedFeatures
from whytree.core.table.table import Array
from whytree.core.tree.baselines import Baseline

_BINS = 10
_MOST_CATEGORIES = 20
_RARE = 0.01
# A long or wide table is sampled. Drift allows for the size of the sample.
_SAMPLED_CELLS = 1_000_000
_LEAST_SAMPLED_ROWS = 2000


def baselines_of(features: RankedFeatures, rows: Array) -> dict[str, Baseline]:
    most = max(_LEAST_SAMPLED_ROWS, _SAMPLED_CELLS // len(features.features))
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    found = {}
    for column, feature in enumerate(features.features):
        ranks, levels = features.ranks_of(column).take(rows), features.levels_of(column)
        if len(levels):  # Otherwise the column was blank, and even its type is a guess.
            bin_up = _of_categories if feature.type == "category" else _of_numbers
            found[feature.name] = bin_up(np.bincount(ranks, minlength=len(levels) + 1), levels)
    return found


def _of_categories(by_rank: Array, levels: Array) -> Baseline:
    known = by_rank[: len(levels)]
    commonest = np.argsort(-known, kind="stable")[:_MOST_CATEGORIES]
    codes = commonest[known[commonest] > _RARE * known.sum()]
    counts = known[codes].tolist()
    return Baseline((*counts, int(known.sum()) - sum(counts), int(by_rank[-1])), codes=tuple(codes.tolist()))


def _of_numbers(by_rank: Array, levels: Array) -> Baseline:
    up_to = by_rank[:-1].cumsum()
    known = int(up_to[-1])
    deciles = set(up_to.searchsorted([-(-known * step // _BINS) for step in range(1, _BINS)]).tolist())
    # A value that fills a bin by itself gets one, or a move away from it could go unseen.
    below = {rank - 1 for rank in deciles if rank and up_to[rank - 1] and by_rank[rank] * _BINS >= known}
    cuts = sorted({int(up_to[rank]): rank for rank in (*below, *deciles)}.values())
    ends = [0, *up_to[cuts].tolist(), known]
    counts = [end - start for start, end in pairwise(ends)]
    return Baseline((*counts, int(by_rank[-1])), edges=tuple(levels[cuts].tolist()))
