"""Between the effects that are fitted, in log odds or standard deviations, and whole points."""

import math
from dataclasses import dataclass, replace

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.learn.params import Params, check_scorecard_classes
from whytree.core.learn.scorecard.rows import Rows, Slopes
from whytree.core.learn.scorecard.smooth import Smooth
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array
from whytree.core.tree.points import SCALE_RANGES, Odds, Points

# A regression's point is a power of ten, of which the target's standard deviation has at least this many.
_POINTS_PER_DEVIATION = 50
_MOST_DIGITS = 13
_CALIBRATION_STEPS, _MOST_LEVEL_STEPS, _LEVEL_SETTLED = 12, 30, 0.01


@dataclass(frozen=True)
class Scaling:
    """A total of effects is worth `at_zero` points, plus `per_effect` times itself."""

    kind: Points
    at_zero: float
    per_effect: float

    @classmethod
    def of(cls, sample: Sample, params: Params) -> "Scaling":
        data = sample.data
        if data.classes:
            check_scorecard_classes(data.target.name, len(data.classes))
            # With no adverse class, the score counts against the rarer one, the same in every fold.
            rarer = int(2 * data.outcome.sum(dtype=np.int64) <= len(data.outcome))
            against = rarer if data.adverse is None else data.classes.index(data.adverse)
            odds = Odds(against, *(float(params[key]) for key in SCALE_RANGES))
            per_effect = -odds.points_to_double / math.log(2)
            return cls(Points(0, odds), odds.base_score + per_effect * math.log(odds.base_odds), per_effect)
        target, weight = data.outcome[sample.rows], sample.weight[sample.rows]
        mean, largest = float(np.average(target, weights=weight)), float(np.abs(target).max()) or 1.0
        deviation = math.sqrt(np.average((target - mean) ** 2, weights=weight)) or largest
        exponent = math.floor(math.log10(max(deviation / _POINTS_PER_DEVIATION, largest / 10**_MOST_DIGITS)))
        return cls(Points(0, None, exponent), mean / 10.0**exponent, deviation / 10.0**exponent)

    def truth(self, outcome: Array) -> Array:
        if self.kind.odds:
            return np.asarray(outcome == self.kind.odds.against, np.float64)
        return np.asarray((outcome / 10.0**self.kind.exponent - self.at_zero) / self.per_effect)

    def whole_points(self, effects: Array) -> Array:
        return np.asarray(np.rint(effects * self.per_effect) + 0.0)

    def points(self, total: float) -> Points:
        """For a card whose lines leave this much of a total to the base."""
        return replace(self.kind, base=round(self.at_zero + self.per_effect * total))


def recalibrated(smooth: Smooth, effects: Array, at: Slopes) -> Array:
    """Scales and shifts the card to the smooth model's probabilities, whose slopes are `at`. The bowl that
    it was cut in holds only near those, and a card of few lines is far from them."""
    rows, totals = smooth.rows, smooth.totals(effects)
    taught, middle = replace(rows, truth=rows.truth - at.pull / rows.weight), float(totals.mean())
    centred, scale, level = totals - middle, 1.0, middle
    for _ in range(_CALIBRATION_STEPS):
        _, pull, firm = taught.slopes(level + scale * centred)
        centre = dot(firm, centred) / firm.sum()
        stretch = np.clip(
            dot(pull, centred - centre) / (dot(firm, (centred - centre) ** 2) + 1), -scale / 2, 0.5
        )
        scale, level = scale + stretch, level + np.clip(pull.sum() / firm.sum() - stretch * centre, -1, 1)
        if abs(stretch) < _LEVEL_SETTLED:
            break
    level = _level_of_truth(rows, level, scale * centred)
    effects = effects * scale
    effects[: smooth.layout.starts[1]] += level - scale * middle
    return effects


def _level_of_truth(rows: Rows, level: float, totals: Array) -> float:
    """The level at which the card expects as many of each class as there were."""
    for _ in range(_MOST_LEVEL_STEPS):
        _, pull, firm = rows.slopes(level + totals)
        step = float(np.clip(pull.sum() / firm.sum(), -1, 1))
        level += step
        if abs(step) < _LEVEL_SETTLED:
            break
    return level
