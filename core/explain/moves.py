"""The values that a person could be asked to reach, and how far away they are."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from functools import lru_cache

from whytree.core.explain.blame import declared_places
from whytree.core.explain.precision import rounded, usual_decimals
from whytree.core.tree.declarations import LISTED_CATEGORIES, Spread
from whytree.core.tree.directions import SIGN_OF_ADVICE
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Region

# A new value, and its distance in training percentiles from 0 to 1.
Move = tuple[float, float]
# From a row's value, the move into one region: STAY if it is there already, None if it may not go.
Mover = Callable[[float], Move | None]

STAY: Move = math.nan, 0.0
# A missing value has no percentile, so it counts as this far from any.
_FROM_MISSING = 0.5
# A value that takes up this many of the 21 quantiles is one that many people share.
_QUANTILES_IN_A_PILE = 4


def mover(model: Model, index: int, region: Region, is_refused: bool) -> Mover:
    """Only a way out of a refusal has to follow the model's own directions. Each follows a declared one."""
    feature, declared = model.schema.features[index], model.declared_of(index)
    spread = model.spreads.get(feature.name, Spread())
    is_open = bool(region.members) and not declared.locked
    signs = signs_of(model, index, is_refused)
    if feature.type == "category":
        order = declared_places(model, index)
        scales = zip(signs, (order, model.places_of(index)), strict=True)
        limits = [(sign, places) for sign, places in scales if sign and places]
        codes = _real_categories(model, index, region, spread) if is_open else []
        return _among_categories(region, codes, order, limits)
    ends = None
    if is_open and (real := real_range(model, index)):
        ends = _ends(region, *real, spread, feature.special_numbers)
    return _along_numbers(
        region, ends, spread.quantiles, signs, model.valid_ranges.get(index, (-math.inf, math.inf))
    )


def signs_of(model: Model, index: int, is_refused: bool) -> tuple[int, int]:
    """A move may not go the way of either sign."""
    declared = SIGN_OF_ADVICE[model.declared_of(index).direction or "free"]
    return declared, model.sign_of(index) if is_refused else 0


def real_range(model: Model, index: int) -> tuple[float, float] | None:
    """The amounts that training saw and that a request may have."""
    feature = model.schema.features[index]
    if feature.low is None or feature.high is None:
        return None
    low, *_, high = model.spreads.get(feature.name, Spread()).quantiles or (feature.low, feature.high)
    least, most = model.valid_ranges.get(index, (low, high))
    return max(low, feature.low, least), min(high, feature.high, most)


def _real_categories(model: Model, index: int, region: Region, spread: Spread) -> list[int]:
    """The region's categories that training rows have, commonest first."""
    feature = model.schema.features[index]
    codes = [code for code in spread.commonest if region.members >> code & 1]
    # The rare ones of a long list are real too, unless an `order` may have brought them.
    is_cut_short = len(spread.commonest) >= LISTED_CATEGORIES and not model.declared_of(index).order
    if not spread.commonest or (is_cut_short and not codes):
        bits = f"{region.members & (1 << len(feature.categories)) - 1:b}"[::-1]
        codes = [code for code, bit in enumerate(bits) if bit == "1"]
    return [code for code in codes if feature.special_code(feature.categories[code]) is None]


def _among_categories(
    region: Region, codes: list[int], order: Sequence[int] | None, limits: list[tuple[int, Sequence[int]]]
) -> Mover:
    members, commonest = region.members, (float(codes[0]), 0.0) if codes else None
    if_missing = STAY if region.missing else commonest
    if not order and not limits:
        return lambda value: (
            if_missing if value != value else STAY if members >> int(value) & 1 else commonest
        )
    known: dict[float, Move | None] = {}

    def nearest(own: int) -> Move | None:
        moves = (
            (float(code), abs(order[code] - order[own]) / max(order) if order else 0.0)
            for code in codes
            if all(sign * (places[code] - places[own]) <= 0 for sign, places in limits)
        )
        return min(moves, key=lambda move: move[1], default=None)

    def move_from(value: float) -> Move | None:
        if value != value:
            return if_missing
        if value not in known:
            known[value] = STAY if members >> int(value) & 1 else nearest(int(value))
        return known[value]

    return move_from


def _along_numbers(
    region: Region,
    ends: tuple[float, float] | None,
    quantiles: tuple[float, ...],
    signs: tuple[int, int],
    valid: tuple[float, float],
) -> Mover:
    above, at_most = (region.above, region.at_most) if region.members else (math.inf, -math.inf)
    least, most = ends or (math.nan, math.nan)
    may_rise, may_fall = ends is not None and 1 not in signs, ends is not None and -1 not in signs
    least_place, most_place = percentile(quantiles, least), percentile(quantiles, most)
    # To fill a blank, the bound of the region says the most.
    filled = most if region.above == -math.inf and region.at_most < math.inf else least
    if region.above == -math.inf and region.at_most == math.inf and quantiles:
        filled = quantiles[len(quantiles) // 2]
        filled = filled if valid[0] <= filled <= valid[1] else min(max(filled, least), most)
    if_missing = STAY if region.missing else None if ends is None else (filled, _FROM_MISSING)

    def move_from(value: float) -> Move | None:
        if above < value <= at_most:
            return STAY
        if value != value:
            return if_missing
        if value <= above:
            return (least, least_place - percentile(quantiles, value)) if may_rise else None
        return (most, percentile(quantiles, value) - most_place) if may_fall else None

    return move_from


def percentile(quantiles: tuple[float, ...], value: float) -> float:
    """The share of training values below this one, with equal ones counted half."""
    low = bisect_left(quantiles, value)
    if low == len(quantiles):
        return 1.0
    if quantiles[low] == value:
        return (low + bisect_right(quantiles, value) - 1) / (2 * len(quantiles) - 2)
    if not low:
        return 0.0
    part = (value / 2 - quantiles[low - 1] / 2) / (quantiles[low] / 2 - quantiles[low - 1] / 2 or 1.0)
    return (low - 1 + part) / (len(quantiles) - 1)


@lru_cache(4096)
def _ends(
    region: Region, low: float, high: float, spread: Spread, codes: tuple[float, ...]
) -> tuple[float, float] | None:
    """The least and the greatest value in the region and the training range, in the usual decimals."""
    usual = usual_decimals(spread)
    # More only where the region is too narrow. A column of tiny numbers has more than were counted.
    for places in range(usual, max(usual, spread.decimals) + 1):
        least = rounded(max(low, math.nextafter(region.above, math.inf)), places, ROUND_CEILING)
        most = rounded(min(high, region.at_most), places, ROUND_FLOOR)
        for _ in codes:
            if least in codes:
                least = rounded(math.nextafter(least, math.inf), places, ROUND_CEILING)
            if most in codes:
                most = rounded(math.nextafter(most, -math.inf), places, ROUND_FLOOR)
        if least <= most:
            piled = beside_gap(spread.quantiles, least)[1], beside_gap(spread.quantiles, most)[0]
            return piled if piled[0] <= piled[1] else (least, most)
    return None


def beside_gap(quantiles: tuple[float, ...], value: float) -> tuple[float, float]:
    """The piles on either side, as for 48 between terms of 36 and 60 months. Otherwise the value, twice."""
    at = bisect_left(quantiles, value)
    if 0 < at < len(quantiles) and quantiles[at] != value:
        sides = quantiles[at - 1], quantiles[at]
        if all(quantiles.count(each) >= _QUANTILES_IN_A_PILE for each in sides):
            return sides
    return value, value
