"""Each column as a few dozen bins, of which the card's lines are made."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whytree.core.learn.auto.bins import even_thresholds
from whytree.core.learn.auto.pooling import rare_categories
from whytree.core.learn.scorecard.kernels import Layout
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array

_CATEGORY_LEEWAY, _BLANK_LEEWAY = 0.25, 2.0


@dataclass(frozen=True, eq=False)
class Binned:
    """Blanks that are too few for a line of their own are counted with the middle or commonest values."""

    column: int
    codes: Array  # uint8, a bin for each row
    rows: Array  # per bin, and last the blanks
    sign: int
    thresholds: Array  # of a number: between its bins
    bin_of_category: Array | None = None
    extra_lines: int = 0

    @property
    def has_blanks(self) -> bool:
        return bool(self.rows[-1])

    @property
    def can_split(self) -> bool:
        return bool(np.count_nonzero(self.rows) > 1)

    def leeway(self) -> Array:
        """A number's range is shared among its steps: half evenly, and half by the rows beside each."""
        known = self.rows[:-1]
        if self.bin_of_category is not None:
            return np.append(np.full(len(known), _CATEGORY_LEEWAY), _BLANK_LEEWAY)
        beside = known[:-1] + known[1:]
        steps = (beside / (beside.sum() or 1) + 1 / max(1, len(beside))) / 2
        return np.append(steps, [1.0, _BLANK_LEEWAY])


def binned(sample: Sample, rows: Array, column: int, least_rows: int) -> Binned:
    """`rows` are the sample's, in the order that the codes are to have."""
    data, features = sample.data, sample.data.features
    levels, ranks = features.levels_of(column), features.ranks_of(column)[rows]
    counts, thresholds, of_category = np.bincount(ranks, minlength=len(levels) + 1), np.empty(0), None
    if features.ranks.is_category[column]:
        groups, rare = np.arange(len(levels)), rare_categories(counts[:-1], len(rows))
        groups[rare] = rare[:1]
        groups[counts[:-1] == 0] = groups[np.argmax(counts[:-1])] if len(levels) else 0
        of_rank = of_category = np.unique(groups, return_inverse=True)[1]
    else:
        thresholds = even_thresholds(features, column, counts[:-1], thresholds)
        of_rank = np.searchsorted(thresholds, levels)
    blank = int(of_rank.max(initial=0)) + 1 if of_category is not None else len(thresholds) + 1
    codes = np.append(of_rank, blank).astype(np.uint8)[ranks]
    if features.is_coarse and of_category is None:
        values = features.columns[column].values[rows]
        codes = np.where(codes == blank, codes, np.searchsorted(thresholds, values).astype(np.uint8))
    per_bin = np.bincount(codes, minlength=blank + 1)
    if per_bin[-1] > 0 and min(per_bin[-1], len(rows) - per_bin[-1]) < least_rows:
        middle = np.searchsorted(np.cumsum(per_bin[:-1]), per_bin[:-1].sum() / 2)
        codes[codes == blank] = middle if of_category is None else np.argmax(per_bin[:-1])
        per_bin = np.bincount(codes, minlength=blank + 1)
    if of_category is not None:
        of_category = np.where(counts[:-1] > 0, of_category, -1)
    sign = int(data.signs[column]) if len(data.signs) and of_category is None else 0
    return Binned(column, codes, per_bin, sign, thresholds, of_category)


def layout_of(columns: Sequence[Binned], least_rows: int, guards_blanks: bool) -> Layout:
    return Layout(
        starts=np.cumsum([0, *(len(each.rows) for each in columns)], dtype=np.int64),
        is_category=np.array([each.bin_of_category is not None for each in columns]),
        signs=np.array([each.sign for each in columns], np.int64),
        rows=np.concatenate([each.rows for each in columns]).astype(np.float64),
        leeway=np.concatenate([each.leeway() for each in columns]),
        extra_lines=np.array([each.extra_lines for each in columns], np.int64),
        least_rows=float(least_rows),
        guards_blanks=guards_blanks,
    )
