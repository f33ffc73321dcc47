"""The short list of tests that the search may use: each column as a few dozen bins."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whytree.core.learn.ranking import RankedFeatures
from whytree.core.learn.thresholds import round_thresholds
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array, Column
from whytree.core.tree.tree import Tree

# A set of bins is one 64-bit word.
N_BINS = 64
MISSING_BIN = N_BINS - 1

_MOST_KNOWN_CUTS = 16
_MOST_COMMON_VALUES = 4
_QUANTILES = np.concatenate(([0, 0.004], np.linspace(0.015, 0.985, 36), [0.996, 1]))


@dataclass(frozen=True, eq=False)
class Bins:
    codes: Array  # uint8, a row per row of the training data
    is_category: Array
    marks: list[Array]  # per column: the thresholds between its bins, or each bin's category

    def codes_of(self, columns: Sequence[Column], rows: Array) -> Array:
        """As `codes`, for columns that are typed and coded as the training data's are."""
        codes = np.empty((len(rows), len(columns)), np.uint8)
        for index, (column, marks) in enumerate(zip(columns, self.marks, strict=True)):
            values = column.values[rows]
            is_known = np.isin(values, marks) if self.is_category[index] else ~column.is_missing()[rows]
            codes[:, index] = np.where(is_known, np.searchsorted(marks, values), MISSING_BIN)
        return codes


def binned(sample: Sample, guide: Tree) -> Bins:
    """Only the sample's rows decide the bins. `guide` has thresholds that must not be missed."""
    features = sample.data.features
    codes, marks = np.empty((len(sample.weight), len(features.columns)), np.uint8), []
    for column in range(len(features.columns)):
        levels, ranks = features.levels_of(column), features.ranks_of(column)
        counts = np.bincount(ranks[sample.rows], minlength=len(levels) + 1)[:-1]
        bin_of_rank = np.full(len(levels) + 1, MISSING_BIN, np.uint8)
        if features.ranks.is_category[column]:
            marks.append(np.flatnonzero(counts))
            bin_of_rank[marks[-1]] = np.arange(len(marks[-1]))
        else:
            cuts = np.flatnonzero((guide.feature == column) & np.isfinite(guide.threshold))
            best = cuts[np.argsort(-guide.gain[cuts], kind="stable")[:_MOST_KNOWN_CUTS]]
            marks.append(even_thresholds(features, column, counts, guide.threshold[best]))
            bin_of_rank[:-1] = np.searchsorted(marks[-1], levels)
        codes[:, column] = bin_of_rank[ranks]
    return Bins(codes, features.ranks.is_category, marks)


def even_thresholds(features: RankedFeatures, column: int, counts: Array, known: Array) -> Array:
    """Round numbers, about evenly spread over the rows, and either side of the commonest values."""
    occurring = np.flatnonzero(counts)
    gaps = np.arange(len(occurring) - 1)
    low, high = gaps, gaps + 1
    if len(occurring) > MISSING_BIN:
        counts = counts[occurring]
        # A value that fills half the column would otherwise take half the bins.
        share = counts.sum() / len(_QUANTILES)
        running = np.cumsum(np.minimum(counts, share / 2))
        ends = np.unique(np.searchsorted(running, _QUANTILES * running[-1]).clip(0, len(counts) - 1))
        common = np.argsort(-counts, kind="stable")[:_MOST_COMMON_VALUES]
        common = common[counts[common] > share]
        beside = np.intersect1d(np.concatenate((common - 1, common)), gaps)
        low, high = np.concatenate((ends[:-1], beside)), np.concatenate((ends[1:], beside + 1))
    rounded = round_thresholds(features, np.full(len(low), column), occurring[low], occurring[high])
    thresholds = np.concatenate((rounded, known))
    # Of two that part the rows alike, the first is enough.
    below = np.searchsorted(features.levels_of(column)[occurring], thresholds, "right")
    return np.asarray(thresholds[np.unique(below, return_index=True)[1]][: MISSING_BIN - 1])
