"""The moves of inputs that get a row out of a policy rule, or a derived feature to where it is wanted."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from whytree.core.explain.changes import MOST_CHANGES
from whytree.core.explain.moves import STAY, Move, Mover, mover
from whytree.core.explain.solving import Lever
from whytree.core.tree.deriving import of_row
from whytree.core.tree.firing import Policy, Test
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Region

Moves = dict[int, Move]  # by feature

_ANY_VALUE = Region(-math.inf, math.inf, -1, False)


class InputMoves:
    """None of its moves is verified. `alone` has moves that are known to be enough, to be bettered."""

    def __init__(self, model: Model, policy: Policy) -> None:
        self._model, self._policy = model, policy
        self.formulas = {
            each: of_row(term, model.schema) for each, term in model.terms.items() if each in model.used
        }
        self._levers: dict[tuple[int, bool], list[Lever]] = {}
        self._movers: dict[tuple[int, Region], Mover] = {}

    def out_of_rule(self, rule: int, values: Sequence[float], alone: Moves) -> Iterator[Moves]:
        """A rule says itself which way it counts, so only a declared direction holds its feature back."""
        for index, region in self._exits[rule]:
            if index not in self.formulas:
                if move := self._move_into(index, region, values[index]):
                    yield {index: move}
            elif self._may_go(index, values[index], region):
                yield from self._by_inputs(index, region.above, region.at_most, values, True, alone)

    def _may_go(self, index: int, value: float, region: Region) -> bool:
        declared = self._model.declared_of(index)
        return not declared.locked and (
            value != value or declared.direction != ("down" if value <= region.above else "up")
        )

    def for_trees(self, moves: Moves, values: Sequence[float], is_refused: bool, alone: Moves) -> list[Moves]:
        """Each way to make the trees' moves with inputs."""
        if self.formulas.keys().isdisjoint(moves):
            return [moves]
        ways = [{index: move for index, move in moves.items() if index not in self.formulas}]
        for index, (target, _) in moves.items():
            if index not in self.formulas:
                continue
            cuts, longer = self._cuts[index], []
            above, at_most = cuts[(at := bisect_left(cuts, target)) - 1], cuts[at]
            for way in ways[:MOST_CHANGES]:
                now = self._with(values, way) if way else values
                if now[index] > above if values[index] <= above else now[index] <= at_most:
                    longer.append(way)
                else:
                    longer += [
                        way | more for more in self._by_inputs(index, above, at_most, now, is_refused, alone)
                    ]
            ways = longer
        return ways

    def _with(self, values: Sequence[float], moves: Moves) -> list[float]:
        moved = [moves[index][0] if index in moves else value for index, value in enumerate(values)]
        for index, formula in self.formulas.items():
            moved[index] = formula(moved)
        return moved

    def _by_inputs(
        self,
        index: int,
        above: float,
        at_most: float,
        values: Sequence[float],
        is_refused: bool,
        alone: Moves,
    ) -> list[Moves]:
        model = self._model
        if math.isnan(values[index]) and (blanks := model.blanks_behind(index, values)):
            filled = {each: move for each in blanks if (move := self._move_into(each, _ANY_VALUE, math.nan))}
            return [filled] if len(filled) == len(blanks) else []
        if (levers := self._levers.get((index, is_refused))) is None:
            inputs = (each for each in model.behind([index]) if each not in model.terms)
            levers = self._levers[index, is_refused] = [
                Lever(model, self.formulas, index, each, is_refused)
                for each in inputs
                if not model.declared_of(each).locked
            ]
        ways = [
            {lever.index: move}
            for lever in levers
            if (move := lever.move(values, above, at_most, alone.get(lever.index)))
        ]
        if ways or alone or len(levers) < 2:
            return ways
        return [
            {each.index: move} for each in levers if (move := each.utmost(values, values[index] <= above))
        ]

    def _move_into(self, index: int, region: Region, value: float) -> Move | None:
        if (move_from := self._movers.get((index, region))) is None:
            move_from = self._movers[index, region] = mover(self._model, index, region, False)
        return None if (move := move_from(value)) is STAY else move

    @cached_property
    def _exits(self) -> list[list[tuple[int, Region]]]:
        return [exits_of(self._model, tests) for tests in self._policy.tests]

    @cached_property
    def _cuts(self) -> dict[int, list[float]]:
        """By derived feature, the trees' thresholds in order, between the infinities."""
        cuts = {index: {-math.inf, math.inf} for index in self.formulas}
        for tree in self._model.trees:
            for index, own in cuts.items():
                own.update(tree.threshold[tree.feature == index].tolist())
        return {index: sorted(own) for index, own in cuts.items()}


def exits_of(model: Model, tests: Iterable[Test]) -> list[tuple[int, Region]]:
    """The features and values, none of them blank, that keep a rule from firing."""
    exits = []
    for test in tests:
        if test.codes is not None:
            every = (1 << len(model.schema.features[test.feature].categories)) - 1
            others = every - sum(1 << int(code) for code in test.codes)
            exits.append((test.feature, Region(-math.inf, math.inf, others, False)))
            continue
        for above, at_most in ((-math.inf, test.above), (test.at_most, math.inf)):
            if above < at_most:
                exits.append((test.feature, Region(above, at_most, -1, False)))
    return exits
