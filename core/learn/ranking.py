"""Prepares features for growing: each value becomes its rank, once, for every tree and fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whytree.core.compiled import kernel
from whytree.core.learn.byte_tables import screen_of, with_rows
from whytree.core.learn.growth.ordering import rank_numbers
from whytree.core.learn.growth.shortlist import Screen
from whytree.core.learn.growth.state import Ranks
from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column
from whytree.core.threads import pieces, thread_count, thread_map
from whytree.core.tree.schema import Feature

_BYTE = 256
_SAMPLED_ROWS = 30_000


@dataclass(frozen=True, eq=False)
class RankedFeatures:
    columns: tuple[Column, ...]
    features: tuple[Feature, ...]
    ranks: Ranks
    is_whole: Array
    n_above_lowest: Array  # per column, the rows whose rank is not 0
    threads: int = 1  # for what is prepared on first use
    is_coarse: bool = False  # a number's rank may then be that of the next level at or above it

    @property
    def all_split_in_two(self) -> bool:
        """Whether even a branch per category makes no more than two."""
        return bool(self.ranks.n_levels[self.ranks.is_category].max(initial=0) <= 2)

    @cached_property
    def is_date(self) -> Array:
        return np.array([column.type == "date" for column in self.columns])

    @cached_property
    def ranks_with_rows(self) -> Ranks:
        """With `by_row` filled in, which pays where runs are not presorted."""
        return with_rows(self.ranks, self.threads)

    @cached_property
    def screen(self) -> Screen:
        return screen_of(self.ranks_with_rows)

    def ranks_of(self, column: int) -> Array:
        place = self.ranks.place[column]
        return np.asarray(self.ranks.narrow[place] if place >= 0 else self.ranks.wide[~place])

    def levels_of(self, column: int) -> Array:
        return self.ranks.levels[self.ranks.level_start[column] :][: self.ranks.n_levels[column]]

    def binarized(self, at: float) -> "RankedFeatures":
        """For growing only: a number's rank is 0 up to `at`, 1 above it, and 2 if it is missing."""
        ranks, n_above_lowest = self.ranks, self.n_above_lowest.copy()
        is_number = ~(ranks.is_category | self.is_date)
        at_most = np.concatenate(([0], np.cumsum(ranks.levels <= at)))
        first_above = at_most[ranks.level_start + ranks.n_levels] - at_most[ranks.level_start]
        narrow, wide = ranks.narrow.copy(), ranks.wide.copy()
        for column in np.flatnonzero(is_number).tolist():
            place = ranks.place[column]
            own = narrow[place] if place >= 0 else wide[~place]
            n_above_lowest[column] = _binarize(own, first_above[column], ranks.n_levels[column])
        two = ranks._replace(narrow=narrow, wide=wide, n_levels=np.where(is_number, 2, ranks.n_levels))
        return replace(self, ranks=two, n_above_lowest=n_above_lowest)

    def only(self, column: int) -> "RankedFeatures":
        one, ranks = slice(column, column + 1), self.ranks
        alone = ranks._replace(
            place=ranks.place[one],
            n_levels=ranks.n_levels[one],
            is_category=ranks.is_category[one],
            level_start=ranks.level_start[one],
        )
        return RankedFeatures(
            self.columns[one], self.features[one], alone, self.is_whole[one], self.n_above_lowest[one]
        )


class _RankedColumn(NamedTuple):
    ranks: Array
    levels: Array
    n_above_lowest: int


def rank_features(columns: Sequence[Column], n_jobs: int | None, *, coarse: bool = False) -> RankedFeatures:
    """With `coarse`, a long column keeps a byte's worth of its values as levels, and is not sorted."""
    n_rows = len(columns[0])
    coarse = coarse and n_rows > 2 * _SAMPLED_ROWS
    threads = thread_count(n_jobs, n_rows * len(columns))
    parts = thread_map(
        lambda part: [_rank(each, coarse) for each in columns[part]], pieces(len(columns), threads), threads
    )
    ranked = [each for part in parts for each in part]
    is_narrow = np.array([each.ranks.dtype == np.uint8 for each in ranked])
    n_levels = np.array([len(each.levels) for each in ranked])
    level_start = np.cumsum(n_levels) - n_levels
    n_narrow = int(is_narrow.sum())
    ranks = Ranks(
        narrow=np.empty((n_narrow, n_rows), np.uint8),
        wide=np.empty((len(ranked) - n_narrow, n_rows), np.uint32),
        place=np.where(is_narrow, np.cumsum(is_narrow) - 1, -np.cumsum(~is_narrow)),
        n_levels=n_levels,
        is_category=np.array([column.type == "category" for column in columns]),
        levels=np.empty(n_levels.sum()),
        level_start=level_start,
        by_row=np.empty((0, 0), np.uint8),
    )
    features = RankedFeatures(
        columns=tuple(columns),
        features=tuple(_feature(column, each.levels) for column, each in zip(columns, ranked, strict=True)),
        ranks=ranks,
        is_whole=np.array([_are_whole(each.levels) for each in ranked]),
        n_above_lowest=np.array([each.n_above_lowest for each in ranked]),
        threads=threads,
        is_coarse=coarse,
    )

    def fill(part: slice) -> None:
        for column, each in enumerate(ranked[part], part.start):
            features.ranks_of(column)[:], features.levels_of(column)[:] = each.ranks, each.levels

    thread_map(fill, pieces(len(columns), threads), threads)
    return features


def _feature(column: Column, levels: Array) -> Feature:
    if column.type == "category" or not len(levels):
        return Feature(column.name, column.type, column.categories)
    return Feature(column.name, column.type, low=float(levels[0]), high=float(levels[-1]))


def _rank(column: Column, coarse: bool) -> _RankedColumn:
    ranks, levels = _rank_categories(column) if column.type == "category" else _rank_numbers(column, coarse)
    if ranks.dtype != np.uint8:
        ranks = ranks.astype(np.uint8 if ranks.max() < _BYTE else np.uint32, copy=False)
    return _RankedColumn(ranks, levels, int(np.count_nonzero(ranks)))


def _rank_categories(column: Column) -> tuple[Array, Array]:
    count = len(column.categories)
    return np.where(column.values < 0, np.int32(count), column.values), np.arange(float(count))


def _rank_numbers(column: Column, coarse: bool) -> tuple[Array, Array]:
    values = column.values
    low, high = float(values.min()), float(values.max())
    # Whole numbers that fit in a byte are their own ranks. A level that no row has does no harm.
    if high - low < _BYTE and low.is_integer() and abs(low) < 2**23:
        levels = np.arange(low, high + 1)
        if values.dtype.kind in "iu":
            return (values - values.dtype.type(low) if low else values).astype(np.uint8, copy=False), levels
        if (values == np.rint(values)).all():
            return (values - low).astype(np.uint8), levels
    values = np.require(values, np.float64, ["C", "W"])
    ranks, levels = _rank_coarsely(values) if coarse else rank_numbers(values)
    if len(levels) and not np.isfinite(levels[[0, -1]]).all():
        raise InputError(
            f"{column.name!r} holds an infinity. Replace it with a number or a blank.", column.name
        )
    return ranks, levels


def _rank_coarsely(values: Array) -> tuple[Array, Array]:
    is_blank = np.isnan(values)
    known = values[~is_blank]
    if not len(known):
        return np.zeros(len(values), np.uint8), known
    sampled = np.sort(known[np.random.RandomState(0).randint(len(known), size=_SAMPLED_ROWS)])
    if len(levels := np.unique(sampled)) > _BYTE - 3:
        levels = sampled[np.linspace(0, len(sampled) - 1, _BYTE - 3).astype(int)]
    levels = np.unique(np.append(levels, [known.min(), known.max()])) + 0.0
    return np.searchsorted(levels, values).astype(np.uint8), levels


@kernel
def _are_whole(levels: Array) -> bool:
    position = 0
    while position < len(levels) and levels[position] == np.floor(levels[position]):
        position += 1
    return position == len(levels)


@kernel
def _binarize(ranks: Array, first_above: int, missing: int) -> int:
    """In place. Gives how many ranks are left above 0."""
    count, least, blank = np.uint32(0), np.uint32(first_above), np.uint32(missing)
    for row in range(len(ranks)):
        is_above = np.uint32(ranks[row]) >= least
        ranks[row] = is_above + (np.uint32(ranks[row]) == blank)
        count = np.uint32(count + is_above)
    return int(count)
