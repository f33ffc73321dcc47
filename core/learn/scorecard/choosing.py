"""Which columns, and which pairs of them, the smooth model is given."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from whytree.core.learn.scorecard.bins import Binned
from whytree.core.learn.scorecard.kernels import best_corner
from whytree.core.learn.scorecard.rows import Slopes
from whytree.core.learn.scorecard.smooth import Smooth
from whytree.core.table.table import Array
from whytree.core.threads import thread_map

_ROUNDS = 4
# In standard errors. The best of many thousand cuts comes close to this by chance.
_CLEAR = 3.6
_PAIR_TIE = 2.0


def screened(columns: Sequence[Binned], most: int, fitted: Callable[[Sequence[Binned]], Smooth]) -> Smooth:
    """A wide table's columns join a few at a time, by what they add to those that are in."""
    if len(columns) <= most:
        return fitted(columns)
    waiting, chosen = list(columns), list[Binned]()
    smooth = fitted(columns[:1])
    slopes = smooth.rows.slopes(np.full(len(smooth.rows.truth), smooth.rows.level))
    for done in range(1, _ROUNDS + 1):
        gains = thread_map(partial(_gain, at=slopes), waiting, smooth.rows.threads)
        best = set(
            np.argsort(-np.array(gains), kind="stable")[: most * done // _ROUNDS - len(chosen)].tolist()
        )
        chosen += [each for at, each in enumerate(waiting) if at in best]
        waiting = [each for at, each in enumerate(waiting) if at not in best]
        smooth = fitted(sorted(chosen, key=lambda each: each.column))
        slopes = smooth.slopes
    return smooth


def _gain(column: Binned, at: Slopes) -> float:
    """Of the best single cut; or of all the categories, less what as many would gain by chance."""
    pull, firm = (np.bincount(column.codes, each, len(column.rows)) for each in (at.pull, at.firm))
    pull = pull - firm * pull.sum() / firm.sum()
    if column.bin_of_category is not None:
        noise = (at.pull**2).sum() / at.firm.sum()
        return float((pull**2 / (firm + 1)).sum() - noise * max(0, np.count_nonzero(firm) - 2))
    below, held = np.cumsum(pull)[:-1], np.cumsum(firm)[:-1]
    return float((below**2 * (1 / (held + 1) + 1 / (firm.sum() - held + 1))).max())


@dataclass(frozen=True, eq=False)
class Pair:
    """Points for the rows that are in some bins of one column and in some of another."""

    columns: tuple[Binned, Binned]
    members: tuple[Array, Array]  # per bin of each, whether it is one of those
    indicator: Binned


def best_pairs(smooth: Smooth, most: int) -> list[Pair]:
    """A pair adds risk where both columns are risky, or takes it off where both are safe. Either way, it
    keeps the direction of each, and a blank is on the risky side."""
    columns = [each for each in smooth.columns if not each.extra_lines]
    places = [_places(each, smooth.of_column(smooth.effects, at)) for at, each in enumerate(columns)]
    codes = [place[each.codes] for each, place in zip(columns, places, strict=True)]
    _, pull, firm = smooth.slopes
    noise = math.sqrt(smooth.noise)
    couples, least = list(combinations(range(len(columns)), 2)), smooth.layout.least_rows
    corners = thread_map(
        lambda two: best_corner(codes[two[0]], codes[two[1]], pull, firm, least, _PAIR_TIE),
        couples,
        smooth.rows.threads,
    )
    pairs: list[Pair] = []
    used: set[int] = set()
    for couple, (clarity, *cuts) in sorted(
        zip(couples, corners, strict=True), key=lambda each: -abs(each[1][0])
    ):
        if len(pairs) == most or abs(clarity) <= _CLEAR * noise:
            break
        if used.isdisjoint(couple):
            used.update(couple)
            one, two = ((places[at] > cut) == (clarity > 0) for at, cut in zip(couple, cuts, strict=True))
            first, second = columns[couple[0]], columns[couple[1]]
            inside = (one[first.codes] & two[second.codes]).astype(np.uint8)
            rows, sign = np.bincount(inside, minlength=3), 1 if clarity > 0 else -1
            pairs.append(
                Pair((first, second), (one, two), Binned(-1, inside, rows, sign, np.empty(0), None, 1))
            )
    return pairs


def _places(column: Binned, effects: Array) -> Array:
    """Each bin's place from safe to risky, with the blanks last."""
    known = np.arange(len(effects) - 1)
    if column.bin_of_category is not None:
        known = np.argsort(np.argsort(effects[:-1], kind="stable"))
    return np.append(known[::-1] if column.sign < 0 else known, len(known)).astype(np.uint8)
