"""What the rows say of the way in which each feature counts."""

import math
from dataclasses import dataclass

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.learn.auto.pooling import rare_categories
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array

# In standard errors. A trend this clear by itself is believed, whatever the other columns make of it.
_CLEAR = 2.0
_BINS = 24
_SWEEPS = 6
# An effect is drawn toward none as if by this many more rows.
_PRIOR_ROWS = 20
_MOST_CELLS, _FEWEST_ROWS = 2_000_000, 5000
# What a turn must add to the best rising or falling fit: in variances of one row, and as a share of that fit.
_TURN_VARIANCES, _TURN_SHARE = 16.0, 0.25


@dataclass(frozen=True, eq=False)
class _Grouped:
    """Rows in groups: bins of a number, or categories with the rare ones pooled; then blanks."""

    of_rank: Array
    of_row: Array
    weight: Array
    is_category: bool

    def sums(self, amounts: Array) -> Array:
        return np.bincount(self.of_row, amounts, len(self.weight))

    def slope_terms(self) -> Array:
        """Each group's middle percentile, around the mean of them. The blanks have none."""
        known = self.weight[:-1]
        return np.append((np.cumsum(known) - known / 2) / (known.sum() or 1) - 0.5, 0.0)

    def effects(self, amounts: Array) -> Array:
        """A number's effect is a line in its percentile, and the blanks have one of their own."""
        sums = self.sums(amounts)
        effects = sums / (self.weight + _PRIOR_ROWS)
        if not self.is_category:
            terms, level = self.slope_terms(), sums[:-1].sum() / (self.weight[:-1].sum() + _PRIOR_ROWS)
            slope = dot(terms, sums) / (dot(terms * terms, self.weight) + _PRIOR_ROWS / 12)
            effects[:-1] = level + slope * terms[:-1]
        return np.asarray(effects)


class Trends:
    """Of the adverse class, or of the predicted number. A long table is sampled."""

    def __init__(self, sample: Sample) -> None:
        data, rows = sample.data, sample.rows
        if len(rows) > (most := max(_FEWEST_ROWS, _MOST_CELLS // len(data.features.columns))):
            rows = np.sort(rows[np.random.RandomState(0).permutation(len(rows))[:most]])
        self._features, self._rows = data.features, rows
        self._weight = sample.weight[rows] / sample.weight[rows].mean()
        outcome = data.outcome[rows]
        if data.adverse is not None:
            outcome = outcome == data.classes.index(data.adverse)
        centred = outcome - np.average(outcome, weights=self._weight)
        self._amounts = self._weight * centred / (math.sqrt(dot(self._weight, centred**2) / len(rows)) or 1)

    def alone(self, column: int) -> float:
        """How clearly the outcome rises with a number, in standard errors."""
        return self._clarity(self._grouped(column))

    def together(self) -> tuple[Array, dict[int, Array]]:
        """Each number's sign, and each category column's places, from least to most of the outcome.

        One effect per column is fitted to what the others leave unexplained, round after round.
        """
        grouped = [self._grouped(column) for column in range(len(self._features.columns))]
        effects, left = [np.zeros(len(each.weight)) for each in grouped], self._amounts.copy()
        for _ in range(_SWEEPS):
            for column, each in enumerate(grouped):
                left += self._weight * effects[column][each.of_row]
                effects[column] = each.effects(left)
                left -= self._weight * effects[column][each.of_row]
        signs, places = np.ones(len(grouped), np.int8), {}
        for column, (each, effect) in enumerate(zip(grouped, effects, strict=True)):
            if each.is_category:
                # Half by itself, so that the order is one that a table of rates would bear out.
                effect = effect + each.effects(self._amounts)
                places[column] = np.unique(effect[each.of_rank[:-1]].round(9), return_inverse=True)[1]
            elif abs(clarity := self._clarity(each)) >= _CLEAR or len(effect) < 2:
                signs[column] = 1 if clarity >= 0 else -1
            else:
                signs[column] = 1 if effect[-2] >= effect[0] else -1
        return signs, places

    def turn(self, column: int) -> tuple[float, bool] | None:
        """If the outcome plainly turns along a number: about where, and whether it is highest there."""
        grouped = self._grouped(column)
        occurring = np.flatnonzero(grouped.weight[:-1] > 0)
        sums, weight = grouped.sums(self._amounts)[occurring], grouped.weight[occurring]
        if len(occurring) < 3:
            return None
        sums = sums - weight * sums.sum() / weight.sum()
        rising, falling = (_fits_so_far(way * sums, weight) for way in (1, -1))
        rising_on, falling_on = (_fits_so_far(way * sums[::-1], weight[::-1])[::-1] for way in (-1, 1))
        fits = np.stack((falling[:-1] + rising_on[1:], rising[:-1] + falling_on[1:]))
        is_peak, at = np.unravel_index(np.argmax(fits), fits.shape)
        straight = max(rising[-1], falling[-1])
        if fits[is_peak, at] - straight < max(_TURN_VARIANCES, _TURN_SHARE * straight):
            return None
        last_rank = np.searchsorted(grouped.of_rank[:-1], occurring[at], "right") - 1
        return float(self._features.levels_of(column)[last_rank]), bool(is_peak)

    def _clarity(self, grouped: _Grouped) -> float:
        terms = grouped.slope_terms()
        spread = math.sqrt(dot(terms * terms, grouped.weight))
        return float(dot(terms, grouped.sums(self._amounts)) / spread) if spread > 1e-9 else 0.0

    def _grouped(self, column: int) -> _Grouped:
        ranks, n_levels = self._features.ranks_of(column)[self._rows], self._features.ranks.n_levels[column]
        counts = np.bincount(ranks, minlength=n_levels + 1)[:-1]
        if is_category := bool(self._features.ranks.is_category[column]):
            groups, rare = np.arange(n_levels), rare_categories(counts, len(ranks))
            groups[rare] = rare[:1]
        elif np.count_nonzero(counts) <= _BINS:
            groups = np.cumsum(counts > 0)
        else:
            groups = (2 * np.cumsum(counts) - counts) * _BINS // (2 * counts.sum())
        of_rank = np.append(groups, groups.max(initial=0) + 1).astype(
            np.min_scalar_type(n_levels + _BINS + 1)
        )
        of_row = of_rank[ranks]
        return _Grouped(of_rank, of_row, np.bincount(of_row, self._weight, int(of_rank[-1]) + 1), is_category)


def _fits_so_far(sums: Array, weight: Array) -> Array:
    """The squared error that a rising fit removes from the first group, the first two, and so on."""
    blocks: list[tuple[float, float]] = []
    fits = []
    for total, size in zip(sums.tolist(), weight.tolist(), strict=True):
        while blocks and blocks[-1][0] / blocks[-1][1] > total / size:
            total, size = total + blocks[-1][0], size + blocks.pop()[1]
        blocks.append((total, size))
        fits.append(sum(total * total / size for total, size in blocks))
    return np.array(fits)
