"""The smooth model that a card is cut from: an effect for every bin, tied to its neighbours'."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from whytree.core.learn.scorecard.bins import Binned, layout_of
from whytree.core.learn.scorecard.kernels import refit, spread
from whytree.core.learn.scorecard.rows import Bowl, Rows, Slopes
from whytree.core.table.table import Array
from whytree.core.threads import thread_map

_FIRST_STIFFNESS = 4.0
_STIFFNESSES = tuple(2.0**power for power in range(-4, 11))
_MOST_STEPS, _MOST_HALVINGS = 8, 12
# Newton's method stops when a step gains less than this share of the loss.
_SETTLED = 0.005
_SWEEPS = 20
# A bowl holds only near the effects that it was made at. This share of the loss is far from them.
_MOVED_FAR, _MOST_VALIDATIONS = 0.1, 3


@dataclass(frozen=True, eq=False)
class Fold:
    """`effects` were fitted to `learnt`, which is `whole` less the rows that are held out."""

    whole: Bowl
    learnt: Bowl
    effects: Array

    def held_out_loss(self, effects: Array) -> float:
        return self.whole.loss(effects) - self.learnt.loss(effects)


class Smooth:
    """How stiff the ties are is chosen by cross-validation. `folds` is empty until then."""

    def __init__(self, rows: Rows, columns: Sequence[Binned], least_rows: int, guards_blanks: bool) -> None:
        self.rows, self.columns = rows, list(columns)
        self.layout = layout_of(columns, least_rows, guards_blanks)
        self.codes = np.stack([each.codes for each in columns])
        self.flat = np.zeros(self.layout.starts[-1])  # One total for everybody.
        self.flat[: self.layout.starts[1]] = rows.level
        self.effects = self.flat
        self.stiffness = _FIRST_STIFFNESS
        self.folds: list[Fold] = []
        self.slopes: Slopes = rows.slopes(np.full(len(rows.truth), rows.level))

    def totals(self, effects: Array) -> Array:
        return self.rows.totals(self.codes, self.layout.starts, effects)

    def of_column(self, effects: Array, place: int) -> Array:
        return effects[self.layout.starts[place] : self.layout.starts[place + 1]]

    def settle(self) -> "Smooth":
        """Newton's method. A squared error is its own bowl, so one step is enough."""
        everyone = self.rows.fold_ends[[0, -1]]
        for _ in range(_MOST_STEPS if self.rows.is_logistic else 1):
            [whole] = self.rows.bowls(self.codes, self.layout.starts, self.effects, self.slopes, everyone)
            before = self.slopes.loss
            self._step_toward(self._fitted(whole, self.effects, self.stiffness))
            if abs(before - self.slopes.loss) < _SETTLED * before:
                break
        return self

    def validate(self) -> Bowl:
        """Chooses the stiffness, fits with it, and gives the bowl of all the rows."""
        for _ in range(_MOST_VALIDATIONS - 1 if self.rows.is_logistic else 0):
            whole, before = self._validate_here(), self.slopes.loss
            self.slopes = self.slopes_at(self.effects)
            if abs(before - self.slopes.loss) < _MOVED_FAR * before:
                return whole
            self.settle()
        return self._validate_here()

    def softened(self, share: float) -> Bowl:
        """Validates again, in the bowl at which the effects go only that share of their way."""
        self.effects = self.flat + share * (self.effects - self.flat)
        self.slopes = self.slopes_at(self.effects)
        return self._validate_here()

    def slopes_at(self, effects: Array) -> Slopes:
        return self.rows.slopes(self.totals(effects))

    @property
    def noise(self) -> float:
        """What one row's chance error adds to twice the loss."""
        return 1.0 if self.rows.is_logistic else 2 * self.slopes.loss / len(self.rows.truth)

    def _validate_here(self) -> Bowl:
        self.folds = []
        parts = self.rows.bowls(
            self.codes, self.layout.starts, self.effects, self.slopes, self.rows.fold_ends
        )
        whole = Bowl(*(reduce(np.add, each) for each in zip(*parts, strict=True)))
        self.folds = [Fold(whole, whole.without(each), self.effects) for each in parts]
        at = _STIFFNESSES.index(self.stiffness)
        self.folds, loss = self._tried(self.stiffness)
        for way in (1, -1):
            first = at
            while 0 <= at + way < len(_STIFFNESSES):
                folds, tried = self._tried(_STIFFNESSES[at + way])
                if tried >= loss:
                    break
                self.folds, loss, at = folds, tried, at + way
            if at != first:
                break
        self.stiffness = _STIFFNESSES[at]
        self.effects = self._fitted(whole, self.effects, self.stiffness)
        return whole

    def _tried(self, stiffness: float) -> tuple[list[Fold], float]:
        def fitted(fold: Fold) -> tuple[Fold, float]:
            effects = self._fitted(fold.learnt, fold.effects, stiffness)
            return replace(fold, effects=effects), fold.held_out_loss(effects)

        results = thread_map(fitted, self.folds, self.rows.threads)
        return [fold for fold, _ in results], sum(loss for _, loss in results)

    def _fitted(self, bowl: Bowl, start: Array, stiffness: float) -> Array:
        effects = start.copy()
        unmet = bowl.wanted - spread(bowl.overlap, effects)
        for _ in range(_SWEEPS):
            refit(bowl.overlap, self.layout, effects, unmet, stiffness, 0.0, 0)
        return effects

    def _step_toward(self, effects: Array) -> None:
        """A whole step overshoots where a class is rare, so it is halved until the loss falls."""
        for _ in range(_MOST_HALVINGS):
            slopes = self.slopes_at(effects)
            if slopes.loss <= self.slopes.loss:
                self.effects, self.slopes = effects, slopes
                return
            effects = (effects + self.effects) / 2
