"""Picks the threshold that a person would: the roundest number well inside the gap."""

import math

import numpy as np

from whytree.core.compiled import kernel
from whytree.core.learn.ranking import RankedFeatures
from whytree.core.table.table import Array

# Float64 holds these powers of ten exactly, so one product or quotient rounds as a printed decimal does.
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])
_MOST_DIGITS = 16


def round_thresholds(features: RankedFeatures, column: Array, low: Array, high: Array) -> Array:
    start, levels = features.ranks.level_start[column], features.ranks.levels
    below, above, is_date = levels[start + low], levels[start + high], features.is_date[column]
    thresholds = roundest_between(below, above, features.is_whole[column])
    thresholds[is_date] = _roundest_day(below[is_date], above[is_date])
    return thresholds


def _roundest_day(low: Array, high: Array) -> Array:
    """The last day of a year, or else of a month, in the gap's middle half. Otherwise the middle."""
    middle, reach = (low + high) / 2, (high - low) / 4
    days = np.floor(middle)
    for unit in ("datetime64[M]", "datetime64[Y]"):
        period = np.floor(middle).astype(np.int64).astype("datetime64[D]").astype(unit)
        before, after = ((period + step).astype("datetime64[D]").astype(np.int64) - 1 for step in (0, 1))
        nearest = np.where(middle - before <= after - middle, before, after)
        days = np.where(np.abs(nearest - middle) <= reach, nearest, days)
    return np.asarray(days)


def roundest_between(low: Array, high: Array, is_whole: Array) -> Array:
    """Per gap, the number with the fewest significant digits in its middle half; of several, the
    nearest to the middle, then the lower. Where there is none, `low`."""
    digits, exponent = _roundest(low, high, is_whole)
    power = _EXACT_POWERS[np.minimum(np.abs(exponent), len(_EXACT_POWERS) - 1)]
    threshold = np.where(exponent < 0, digits / power, digits * power)
    for far in np.flatnonzero((np.abs(exponent) >= len(_EXACT_POWERS)) & ~np.isnan(digits)):
        threshold[far] = float(f"{digits[far]:.0f}e{exponent[far]}")
    return np.where((low <= threshold) & (threshold < high), threshold, low) + 0.0


@kernel
def _roundest(low: Array, high: Array, is_whole: Array) -> tuple[Array, Array]:
    """Each threshold as digits times a power of ten. The digits are NaN where none qualifies."""
    digits, exponents = np.empty(len(low), np.float64), np.empty(len(low), np.int64)
    for gap in range(len(low)):
        middle, reach = low[gap] / 2 + high[gap] / 2, high[gap] / 4 - low[gap] / 4
        # The neighbours stand for decimals, so a near miss in binary is a hit or a tie.
        slack = min(4e-16 * max(abs(low[gap]), abs(high[gap])), reach / 8)
        digits[gap], exponents[gap] = np.nan, 0
        if abs(middle) <= reach + slack:
            digits[gap] = 0.0
            continue
        leading = math.floor(math.log10(abs(middle)))
        for exponent in range(leading, leading - _MOST_DIGITS, -1):
            if exponent < (0 if is_whole[gap] else -307):
                break
            unit = 10.0 ** float(exponent)
            below = np.floor(middle / unit)
            down, up = abs(middle - below * unit), abs((below + 1) * unit - middle)
            if min(down, up) <= reach + slack:
                digits[gap], exponents[gap] = below + (up + 2 * slack < down), exponent
                break
    return digits, exponents
