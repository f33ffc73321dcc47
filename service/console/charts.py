"""Scales and ticks for templates/charts.html. A place is a percentage of the plot, from its left or top."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from jinja2 import Environment

from whytree.core.export.drawing import palette

_STEPS = 4


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    log: bool = False

    @property
    def has_long_labels(self) -> bool:
        """Bytes stand in for width: a Chinese character is wider than a Latin one."""
        return any(len(label.encode()) > 7 for _, label in self.ticks)

    def across(self, value: float) -> float:
        # Halved, so that the widest range of floats does not overflow.
        warp: Callable[[float], float] = math.log if self.log else lambda each: each / 2
        span = warp(self.high) - warp(self.low)
        return round(100 * ((warp(value) - warp(self.low)) / span), 3) if span else 50.0

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 3)


def axis(values: Iterable[float], *, log: bool = False) -> Axis:
    """Holds the values, with round ticks. A `log` axis is for values of 1 or more."""
    known = [float(each) for each in values] or [1.0]
    low, high = min(known), max(known)
    if low == high:
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    if log and low >= 1 and high > 100 * low:
        powers = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
        return Axis(low, high, [(10.0**power, _label(10.0**power)) for power in powers], log=True)
    rough = high / _STEPS - low / _STEPS
    if not 1e-300 < rough < 1e300:
        return Axis(low, high, [(each, _label(each)) for each in sorted({low, high})])
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.8)
    if log:
        step = max(step, 1.0)
    ticks = [count * step for count in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return Axis(ticks[0], ticks[-1], [(each, _label(each)) for each in ticks])


def _label(number: float) -> str:
    if not number or 1e-4 <= abs(number) < 1e6:
        return f"{number + 0.0:,.10g}"
    return f"{number / 1e6:.10g}M" if 1e6 <= abs(number) < 1e9 else f"{number:.6g}"


def shade(value: float, palest: float, deepest: float) -> str:
    span = deepest / 2 - palest / 2
    return palette.value_fill(min(1.0, max(0.0, (value / 2 - palest / 2) / span)) if span else 0.5)


def install(jinja: Environment) -> None:
    jinja.globals |= {"axis": axis, "shade": shade, "class_colour": palette.class_colour}
    jinja.globals["adverse_colour"] = palette.class_colour(palette.ADVERSE_SLOT)
