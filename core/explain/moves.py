"""The values that a person could be asked to reach, and how far away they are."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import lru_cache

from whytree.core.tree.declarations import Spread
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Region

# A new value, and its distance in training percentiles from 0 to 1.
Move = tuple[float, float]
# From a row's value, the move into one region: STAY if it is there already, None if it may not go.
Mover = Callable[[float], Move | None]

STAY: Move = math.nan, 0.0
# A missing value has no percentile, so it counts as this far from any.
_FROM_MISSING = 0.5
# Beyond this a column holds measurements, whose last digits mean nothing to a person.
_MOST_MEANT_DECIMALS = 6
_EXACT = Context(prec=700)


def mover(model: Model, index: int, region: Region) -> Mover:
    feature, declared = model.schema.features[index], model.declared_of(index)
    spread = model.spreads.get(feature.name, Spread())
    is_open = bool(region.members) and not declared.locked
    if feature.type == "category":
        return _among_categories(region, _commonest(region.members, spread) if is_open else None)
    ends = None
    if is_open and feature.low is not None and feature.high is not None:
        low, *_, high = spread.quantiles or (feature.low, feature.high)
        low, high = max(low, feature.low), min(high, feature.high)
        ends = _ends(region, low, high, spread.decimals, feature.special_numbers)
    return _along_numbers(region, ends, spread.quantiles, declared.direction)


def _commonest(members: int, spread: Spread) -> float:
    first = (members & -members).bit_length() - 1
    return float(next((code for code in spread.commonest if members >> code & 1), first))


def _among_categories(region: Region, code: float | None) -> Mover:
    members, move = region.members, None if code is None else (code, 0.0)
    if_missing = STAY if region.missing else move

    def move_from(value: float) -> Move | None:
        return if_missing if value != value else STAY if members >> int(value) & 1 else move

    return move_from


def _along_numbers(
    region: Region, ends: tuple[float, float] | None, quantiles: tuple[float, ...], direction: str | None
) -> Mover:
    above, at_most = (region.above, region.at_most) if region.members else (math.inf, -math.inf)
    least, most = ends or (math.nan, math.nan)
    may_rise, may_fall = ends is not None and direction != "down", ends is not None and direction != "up"
    least_place, most_place = percentile(quantiles, least), percentile(quantiles, most)
    # To fill a blank, the bound of the region says the most.
    filled = most if region.above == -math.inf and region.at_most < math.inf else least
    if region.above == -math.inf and region.at_most == math.inf and quantiles:
        filled = quantiles[len(quantiles) // 2]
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
    region: Region, low: float, high: float, decimals: int, codes: tuple[float, ...]
) -> tuple[float, float] | None:
    """The least and the greatest value in the region and the training range, in the column's decimals."""
    coarsest = decimals
    if decimals > _MOST_MEANT_DECIMALS:
        coarsest = max(0, 5 - Decimal(high / 2 - low / 2 or 1).adjusted())
    # A column of tiny numbers has more decimals than were counted.
    for places in (coarsest, max(coarsest, decimals)):
        least = _rounded(max(low, math.nextafter(region.above, math.inf)), places, ROUND_CEILING)
        most = _rounded(min(high, region.at_most), places, ROUND_FLOOR)
        for _ in codes:
            if least in codes:
                least = _rounded(math.nextafter(least, math.inf), places, ROUND_CEILING)
            if most in codes:
                most = _rounded(math.nextafter(most, -math.inf), places, ROUND_FLOOR)
        if least <= most:
            return least, most
    return None


def _rounded(number: float, places: int, rounding: str) -> float:
    return float(Decimal(repr(number)).quantize(Decimal(1).scaleb(-places), rounding, _EXACT)) + 0.0
