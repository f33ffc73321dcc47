"""Turns a move of a derived feature into a move of one of the inputs that a person has."""

import math
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR

from whytree.core.explain.moves import STAY, Move, beside_gap, mover, percentile, real_range, signs_of
from whytree.core.explain.precision import rounded, usual_decimals
from whytree.core.tree.declarations import Spread
from whytree.core.tree.deriving import OfRow
from whytree.core.tree.expressions import Term
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Region

_CATEGORIES_TRIED = 20
# With these a formula can meet a bound midway through an input's range, and at neither end.
_BENDING = frozenset({"abs", "if", "==", "and", "or"})
_PROBES = 32


class Lever:
    """One unlocked input of one derived feature. `formulas` are the model's, each after those it uses."""

    def __init__(
        self, model: Model, formulas: Mapping[int, OfRow], derived: int, index: int, is_refused: bool
    ) -> None:
        self.index, self._derived = index, derived
        feature, between = model.schema.features[index], model.behind([derived])
        chain = [each for each in formulas if each in between and index in model.behind([each])]
        self._chain = [(each, formulas[each]) for each in chain]
        self._bends = any(_bends(model.terms[each]) for each in chain)
        spread = model.spreads.get(feature.name, Spread())
        codes = (spread.commonest or range(len(feature.categories)))[:_CATEGORIES_TRIED]
        regions = (Region(-math.inf, math.inf, 1 << code, False) for code in codes)
        self._to_categories = [mover(model, index, region, is_refused) for region in regions]
        self._quantiles, self._special = spread.quantiles, feature.special_numbers
        self._has_piles = len(set(spread.quantiles)) < len(spread.quantiles)
        # A number moves in whole steps of its usual precision.
        decimals, ends, signs = (
            usual_decimals(spread),
            real_range(model, index),
            signs_of(model, index, is_refused),
        )
        self._scale: int = 10**decimals
        self._ends: list[tuple[int, int, list[int]]] = []
        if ends and feature.type != "category" and math.isfinite(max(map(abs, ends)) * self._scale):
            least = round(rounded(ends[0], decimals, ROUND_CEILING) * self._scale)
            most = round(rounded(ends[1], decimals, ROUND_FLOOR) * self._scale)
            self._least, self._most = least, most
            self._ends = [
                (way, end, self._probes(way, end))
                for way, end in ((-1, least), (1, most))
                if way not in signs and least <= most
            ]

    def move(self, values: Sequence[float], above: float, at_most: float, rival: Move | None) -> Move | None:
        """The least that brings the derived feature between the bounds, or past them, if short of `rival`."""
        own, now, trial = values[self.index], values[self._derived], list(values)
        if now == now:
            above, at_most = (above, math.inf) if now <= above else (-math.inf, at_most)
        best = None
        for move_from in self._to_categories if own == own else ():
            move = move_from(own)
            is_nearer = move and move is not STAY and (best is None or move[1] < best[1])
            if move and is_nearer and above < self._result(trial, move[0]) <= at_most:
                best = move
        for way, end, probes in self._ends:
            if way * (end / self._scale - own) > 0:
                if rival and way * (rival[0] - own) > 0:
                    probes = [round(rival[0] * self._scale) - way]
                move = self._toward(way, probes, trial, own, now, above, at_most)
                if move and (best is None or move[1] < best[1]):
                    best = move
        return best

    def utmost(self, values: Sequence[float], is_rise: bool) -> Move | None:
        """To the end of its range that helps, for a bound that no input reaches alone."""
        own, now, trial = values[self.index], values[self._derived], list(values)
        for way, end, _ in self._ends:
            if way * ((new := end / self._scale) - own) > 0 and new not in self._special:
                result = self._result(trial, new)
                if result > now if is_rise else result < now:
                    return new, abs(percentile(self._quantiles, new) - percentile(self._quantiles, own))
        return None

    def _toward(
        self,
        way: int,
        probes: list[int],
        trial: list[float],
        own: float,
        now: float,
        above: float,
        at_most: float,
    ) -> Move | None:
        """Bisects. After one halving it tries where a sum, product or ratio would meet the bound."""
        scale, result_at, at = self._scale, self._result, own * self._scale
        for enough in probes:
            if way * (enough - at) > 0:
                if above < (farthest := result_at(trial, enough / scale)) <= at_most:
                    break
                if farthest == farthest and not self._bends:
                    return None
        else:
            return None
        # The last step that is no move yet, or that lies outside the real range.
        short = math.floor(max(at, self._least - 1)) if way > 0 else math.ceil(min(at, self._most + 1))
        bound, far = at_most if above == -math.inf else above, enough
        guesses: list[int] | None = None
        while (enough - short) * way > 1:
            step = guesses.pop() if guesses else (short + enough) // 2
            if (step - short) * (enough - step) > 0:
                if above < (result := result_at(trial, step / scale)) <= at_most:
                    enough = step
                else:
                    short = step
                if guesses is None:
                    guesses = _around_root(at, now - bound, step, result - bound, far, farthest - bound)
        while (new := enough / scale) in self._special:
            enough += way
        if not self._least <= enough <= self._most:
            return None
        quantiles = self._quantiles
        new = beside_gap(quantiles, new)[way > 0] if self._has_piles else new
        return new, abs(percentile(quantiles, new) - percentile(quantiles, own))

    def _probes(self, way: int, end: int) -> list[int]:
        """The end of a range is often a zero that cannot be divided by, so its neighbour follows it."""
        steps = {self._least + (self._most - self._least) * part // _PROBES for part in range(_PROBES)}
        steps.update(round(each * self._scale) for each in self._quantiles)
        return [end, end - way, *(sorted(steps)[::way] if self._bends else ())]

    def _result(self, trial: list[float], value: float) -> float:
        trial[self.index] = value
        for index, formula in self._chain:
            trial[index] = formula(trial)
        return trial[self._derived]


def _around_root(x1: float, y1: float, x2: float, y2: float, x3: float, y3: float) -> list[int]:
    """The steps beside the zero of the curve (ax + b) / (cx + d) through three points, to be popped."""
    try:
        ratio = y1 * (y2 - y3) * (x2 - x1) / (y3 * (y2 - y1) * (x2 - x3))
        below = math.floor((x1 - ratio * x3) / (1 - ratio))
    except (ArithmeticError, ValueError):
        return []
    return [below + 2, below - 1, below + 1, below]


def _bends(term: Term) -> bool:
    return term.op in _BENDING or any(map(_bends, term.parts))
