"""All that a scorecard's fitting asks of the rows. Sums are made in an order that no thread count changes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.learn.scorecard.kernels import add_effects, fill_overlap, slopes, spread
from whytree.core.table.table import Array
from whytree.core.threads import thread_map

_BLOCK_ROWS = 8192


class Slopes(NamedTuple):
    loss: float
    pull: Array  # per row, the negative gradient of the loss
    firm: Array  # and its curvature


class Bowl(NamedTuple):
    """The loss near some effects, as a quadratic: half of e·overlap·e, less wanted·e."""

    overlap: Array
    wanted: Array

    def loss(self, effects: Array) -> float:
        return float(dot(spread(self.overlap, effects) / 2 - self.wanted, effects))

    def without(self, part: "Bowl") -> "Bowl":
        """It takes over the memory of `part`."""
        rest = np.subtract(self.overlap, part.overlap, out=part.overlap)
        return Bowl(np.maximum(rest, 0, out=rest), self.wanted - part.wanted)


@dataclass(frozen=True, eq=False)
class Rows:
    """Fold by fold. `truth` is 1 for the class that is counted against, or the target in standard units."""

    truth: Array
    weight: Array  # with a mean of 1
    fold_ends: Array
    is_logistic: bool
    threads: int

    @cached_property
    def level(self) -> float:
        """The best total, if all rows had to have the same."""
        if not self.is_logistic:
            return 0.0
        hits = float(dot(self.truth, self.weight))
        return math.log((hits + 0.5) / (len(self.truth) - hits + 0.5))

    def totals(self, codes: Array, starts: Array, effects: Array) -> Array:
        totals = np.zeros(len(self.truth))
        thread_map(
            lambda part: add_effects(codes, starts, effects, part.start, totals[part]),
            self._blocks(),
            self.threads,
        )
        return totals

    def slopes(self, totals: Array) -> Slopes:
        pull, firm = np.empty(len(totals)), np.empty(len(totals))

        def fill(part: slice) -> float:
            return slopes(
                totals[part], self.truth[part], self.weight[part], self.is_logistic, pull[part], firm[part]
            )

        return Slopes(sum(thread_map(fill, self._blocks(), self.threads)), pull, firm)

    def bowls(self, codes: Array, starts: Array, effects: Array, at: Slopes, ends: Array) -> list[Bowl]:
        """One for each run of rows that `ends` bound. `at` are the slopes at those effects."""
        overlap = np.empty((len(ends) - 1, len(effects), len(effects)), np.float32)
        pulls = np.zeros(overlap.shape[:2])
        thread_map(
            lambda column: fill_overlap(codes, starts, column, ends, at.pull, at.firm, overlap, pulls),
            reversed(range(len(codes))),
            self.threads,
        )
        return [Bowl(each, pull + spread(each, effects)) for each, pull in zip(overlap, pulls, strict=True)]

    def _blocks(self) -> list[slice]:
        return [slice(start, start + _BLOCK_ROWS) for start in range(0, len(self.truth), _BLOCK_ROWS)]
