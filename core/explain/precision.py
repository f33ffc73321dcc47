"""How many digits of a number mean something to a person."""

import math
from decimal import Context, Decimal

from whytree.core.tree.declarations import Spread

# Beyond this a column holds measurements, whose last digits are noise.
_MOST_MEANT_DECIMALS = 4
_MOST_VALUES = 0.8
_EXACT = Context(prec=700)


def usual_decimals(spread: Spread) -> int:
    """Those that most of a column's values have. Quantiles are real values, so every version can tell."""
    values = set(spread.quantiles)
    if not values or not spread.decimals:
        return spread.decimals
    for decimals in range(_MOST_MEANT_DECIMALS + 1):
        if sum(round(each, decimals) == each for each in values) >= _MOST_VALUES * len(values):
            return decimals
    quantiles, quarter = spread.quantiles, len(spread.quantiles) // 4
    width = quantiles[-1 - quarter] - quantiles[quarter] or quantiles[-1] - quantiles[0] or quantiles[0]
    return decimals_for(width, 3)


def decimals_for(number: float, digits: int) -> int:
    """The decimals that show so many of the number's leading digits."""
    return max(0, digits - 1 - Decimal(repr(number)).adjusted()) if math.isfinite(number) else 0


def shortened(value: float, usual: int, above: float, at_most: float) -> float:
    """The value without a long tail of digits, but still within the bounds."""
    if round(value, max(2, usual)) == value:
        return value
    first = decimals_for(value, 3)
    if round(value, first + 1) == value:
        return value
    for decimals in range(first, first + 17):
        if above < (near := round(value, decimals)) <= at_most:
            return near
    return value


def rounded(number: float, decimals: int, rounding: str) -> float:
    return float(Decimal(repr(number)).quantize(Decimal(1).scaleb(-decimals), rounding, _EXACT)) + 0.0
