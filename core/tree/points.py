"""How a scorecard's points add up to a score, and what the score answers."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from whytree.core.arithmetic import each_of
from whytree.core.table.table import Array

# Any sum of a card's points is then exact in float64, in every export too.
MOST_POINTS = 10**15
SCALE_RANGES = {"base_score": (-(10**6), 10**6), "base_odds": (0.001, 10**6), "points_to_double": (1, 10**6)}
MOST_DOUBLINGS = 1000.0


@dataclass(frozen=True)
class Odds:
    """At `base_score`, the odds are `base_odds` to 1 against the class whose index is `against`."""

    against: int
    base_score: float
    base_odds: float
    points_to_double: float

    def risk(self, score: float) -> float:
        """The probability of the class that the score counts against. It falls as the score rises."""
        doublings = (score - self.base_score) / self.points_to_double
        return 1 / (1 + self.base_odds * 2.0 ** max(-MOST_DOUBLINGS, min(doublings, MOST_DOUBLINGS)))

    def highest_score_at(self, risk: float) -> int:
        """The highest whole score whose risk is this or more. It turns a cut-off into points exactly."""
        low, high = -MOST_POINTS, MOST_POINTS + 1
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.risk(middle) >= risk else (low, middle)
        return low


@dataclass(frozen=True)
class Points:
    """A leaf's `value` is a whole number of points, and a row's total is `base` plus one leaf of each tree.

    A classification has `odds`. In a regression, a point is 10 ** `exponent` of the target's own unit.
    """

    base: int
    odds: Odds | None = None
    exponent: int = 0

    def amount(self, points: float) -> int | float:
        """Points, or a total, as a person reads them."""
        if self.exponent >= 0:
            return int(int(points) * 10**self.exponent)
        return points / float(10**-self.exponent) + 0.0

    def answer(self, total: float) -> list[float]:
        """The probabilities of the two classes, or the one predicted number."""
        if self.odds is None:
            return [total * float(10**self.exponent) if self.exponent > 0 else float(self.amount(total))]
        risk = self.odds.risk(total)
        return [1 - risk, risk] if self.odds.against else [risk, 1 - risk]

    def answers(self, totals: Array) -> Array:
        """`answer` for an array of any shape, along a new last axis."""
        if self.odds is None:
            unit = float(10 ** abs(self.exponent))
            return (totals * unit if self.exponent > 0 else totals / unit + 0.0)[..., None]
        distinct, place = np.unique(totals, return_inverse=True)
        risk = each_of(self.odds.risk, distinct)[place.reshape(totals.shape)]
        return np.stack([1 - risk, risk] if self.odds.against else [risk, 1 - risk], axis=-1)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def of_json(cls, given: dict[str, Any]) -> "Points":
        odds = given["odds"] and Odds(
            given["odds"]["against"],
            *(float(given["odds"][key]) for key in SCALE_RANGES),
        )
        return cls(given["base"], odds, given["exponent"])
