"""Changes for a model with formulas, policy or bands: stated in inputs, and verified the whole way."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from heapq import heappop, heappush

from whytree.core.explain.blend_changes import blend_changes
from whytree.core.explain.blending import Blend, blend_of
from whytree.core.explain.changes import MOST_CHANGES, Change, ChangeFinder
from whytree.core.explain.moves import STAY, Move, Mover, mover
from whytree.core.explain.solving import Lever
from whytree.core.explain.verdicts import Verdict
from whytree.core.tree.binding import BoundRow
from whytree.core.tree.declarations import MOST_DECIMALS, Spread
from whytree.core.tree.deriving import of_row
from whytree.core.tree.firing import Policy, Test
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Region, Regions
from whytree.core.tree.routing import Router
from whytree.core.tree.tree import BLEND

Moves = dict[int, Move]  # by feature

# The values after some moves, and what the trees would still need, which is worked out when it is wanted.
_Pending = tuple[list[float], Iterator[Change]]

_MOST_TRIALS = 150
_MOST_SEARCHES = 8  # Of one tree. A blend's counts thrice.
_ANY_VALUE = Region(-math.inf, math.inf, -1, False)


class _Trees:
    """The trees under one cut-off."""

    def __init__(self, model: Model, routers: Sequence[Router]) -> None:
        self.model, self._routers = model, routers
        self._regions = [Regions(model, tree) for tree in model.trees]
        self._finders = [ChangeFinder(model, regions) for regions in self._regions]

    def outcome(self, leaf: int, values: Sequence[float]) -> int:
        if leaf == BLEND:
            return int(self.model.choose(self._blend(values).value))
        return self._regions[0].outcome[leaf]

    def changes(self, leaf: int, values: Sequence[float], outcome: int) -> Iterator[Change]:
        """They take a derived feature for one that can move by itself."""
        if leaf == BLEND:
            return iter(blend_changes(self.model, self._finders, self._blend, self._blend(values), values))
        return self._finders[0].in_order(values, outcome)

    def _blend(self, values: Sequence[float]) -> Blend:
        return blend_of(self.model, [router.route(values) for router in self._routers], values)


class JudgedChanges:
    """Tries sets of moves, cheapest first. One that falls short is extended: by the ways out of a rule that
    fires for it, or else by what the trees would need."""

    def __init__(self, model: Model, routers: Sequence[Router], policy: Policy) -> None:
        self._model, self._routers, self._policy = (model := _as_searched(model)), routers, policy
        self._formulas = {
            each: of_row(term, model.schema) for each, term in model.terms.items() if each in model.used
        }
        self._own = self._accepting = _Trees(model, routers)
        if (cut_off := accepted_below(model)) != model.threshold:
            self._accepting = _Trees(replace(model, threshold=cut_off), routers)
        ruled = (test.feature for tests in policy.tests for test in tests)
        self._entangled = frozenset(model.behind([*ruled, *self._formulas]))
        self._locked = [each for each in self._formulas if model.declared_of(each).locked]
        self._required = [each for each in model.required if each in model.terms]
        self._tests_inputs_only = not any(each in model.terms for each in model.tested)
        self._levers: dict[tuple[int, bool], list[Lever]] = {}
        self._movers: dict[tuple[int, Region], Mover] = {}

    def find(self, row: BoundRow, verdict: Verdict) -> tuple[list[Change], bool]:
        """The changes, and whether the search can have missed nothing.

        Those of an accepted row lead to another outcome, and those of any other row to `accept`.
        """
        adverse = self._model.adverse_index
        to_accept = verdict.action != "accept" or verdict.outcome == adverse
        trees, leaving = (self._accepting, adverse or 0) if to_accept else (self._own, verdict.outcome)
        if to_accept and (trees.model.threshold == 0 or not self._inescapable.isdisjoint(verdict.fired)):
            return [], True
        is_exact = self._tests_inputs_only and not verdict.fired and (to_accept or not self._policy.tests)
        found: list[Change] = []
        # How many inputs change at least, whether it is pending, how far they go, and a tie-breaker.
        waiting: list[tuple[int, bool, float, int, Moves, _Pending | None]] = [(0, False, 0.0, 0, {}, None)]
        seen: set[frozenset[tuple[int, Move]]] = set()
        alone: set[int] = set()  # The inputs that are enough by themselves.
        searches = 0
        for trial in range(_MOST_TRIALS):
            if not waiting or len(found) == MOST_CHANGES:
                break
            count, _, _, _, moves, pending = heappop(waiting)
            if found and _repeats(moves, found):
                continue
            further: Iterable[Moves] = ()
            if pending is None:
                values, fired = self._moved(row, moves, verdict)
                if values and fired and to_accept:
                    further = self._ways_out(fired[0], values, alone)
                elif values:
                    leaf = self._routers[0].leaf(values) if len(self._routers) == 1 else BLEND
                    searched = trees.outcome(leaf, values)
                    outcome = searched if trees is self._own else self._own.outcome(leaf, values)
                    if fired and not self._refusing.isdisjoint(fired):
                        outcome = adverse or 0
                    if outcome != leaving and (searched != leaving or not to_accept):
                        found.append(Change(moves, outcome))
                        alone.update(moves if count == 1 else ())
                        continue
                    if searched == leaving and searches < (2 if found else _MOST_SEARCHES):
                        searches += 3 if leaf == BLEND else 1
                        pending = values, trees.changes(leaf, values, leaving)
                    is_exact &= leaf != BLEND and searched == leaving
                is_exact &= not moves
            if pending and (change := next(pending[1], None)):
                further = self._in_inputs(change.moves, pending[0], to_accept, alone)
                heappush(waiting, (len(moves | change.moves), True, 0.0, trial, moves, pending))
            for more in further:
                joined = _joined(moves, more, row.values) if moves else more
                if joined and (key := frozenset(joined.items())) not in seen:
                    seen.add(key)
                    heappush(waiting, (len(joined), False, _distance(joined), len(seen), joined, None))
        found.sort(key=lambda each: (len(each.moves), _distance(each.moves)))
        return found, is_exact

    def _moved(self, row: BoundRow, moves: Moves, verdict: Verdict) -> tuple[list[float], tuple[int, ...]]:
        """The values and the rules that fire. There are no values if a request with them would be refused."""
        values = row.values.copy()
        for index, (value, _) in moves.items():
            values[index] = value
        if self._entangled.isdisjoint(moves):
            return values, verdict.fired
        for index, formula in self._formulas.items():
            values[index] = formula(values)
        for index, (low, high) in self._model.valid_ranges.items():
            if values[index] < low or values[index] > high:
                return [], ()
        for index in self._locked:
            if values[index] != row.values[index] and not math.isnan(row.values[index]):
                return [], ()
        if self._required and any(math.isnan(values[index]) for index in self._required):
            return [], ()
        return values, self._policy.fired(values, row.unseen)

    def _ways_out(self, rule: int, values: Sequence[float], spared: set[int]) -> Iterator[Moves]:
        """A rule says itself which way it counts, so only a declared direction holds its feature back."""
        for index, region in self._exits[rule]:
            if index not in self._formulas:
                if move := self._move_into(index, region, values[index]):
                    yield {index: move}
            elif self._may_go(index, values[index], region):
                yield from self._by_inputs(index, region.above, region.at_most, values, True, spared)

    def _may_go(self, index: int, value: float, region: Region) -> bool:
        declared = self._model.declared_of(index)
        return not declared.locked and (
            value != value or declared.direction != ("down" if value <= region.above else "up")
        )

    def _in_inputs(
        self, moves: Moves, values: Sequence[float], is_refused: bool, spared: set[int]
    ) -> list[Moves]:
        """Each way to make the trees' moves with inputs alone, other than the `spared` ones."""
        if not spared.isdisjoint(moves):
            return []
        if self._formulas.keys().isdisjoint(moves):
            return [moves]
        ways = [{index: move for index, move in moves.items() if index not in self._formulas}]
        for index, (target, _) in moves.items():
            if index not in self._formulas:
                continue
            cuts, longer = self._cuts[index], []
            above, at_most = cuts[(at := bisect_left(cuts, target)) - 1], cuts[at]
            for way in ways[:MOST_CHANGES]:
                now = self._with(values, way) if way else values
                if now[index] > above if values[index] <= above else now[index] <= at_most:
                    longer.append(way)
                else:
                    longer += [
                        way | more for more in self._by_inputs(index, above, at_most, now, is_refused, spared)
                    ]
            ways = longer
        return ways

    def _with(self, values: Sequence[float], moves: Moves) -> list[float]:
        moved = [moves[index][0] if index in moves else value for index, value in enumerate(values)]
        for index, formula in self._formulas.items():
            moved[index] = formula(moved)
        return moved

    def _by_inputs(
        self,
        index: int,
        above: float,
        at_most: float,
        values: Sequence[float],
        is_refused: bool,
        spared: set[int],
    ) -> list[Moves]:
        model = self._model
        if math.isnan(values[index]) and (blanks := model.blanks_behind(index, values)):
            filled = {each: move for each in blanks if (move := self._move_into(each, _ANY_VALUE, math.nan))}
            return [filled] if len(filled) == len(blanks) else []
        if (levers := self._levers.get((index, is_refused))) is None:
            inputs = (each for each in model.behind([index]) if each not in model.terms)
            levers = self._levers[index, is_refused] = [
                Lever(model, self._formulas, index, each, is_refused)
                for each in inputs
                if not model.declared_of(each).locked
            ]
        levers = [each for each in levers if each.index not in spared] if spared else levers
        ways = [{lever.index: move} for lever in levers if (move := lever.move(values, above, at_most))]
        if ways or len(levers) < 2:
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
    def _inescapable(self) -> frozenset[int]:
        """The rules that test only what is locked."""
        is_locked = [self._model.declared_of(each).locked for each in range(len(self._model.schema.features))]
        return frozenset(
            at
            for at, tests in enumerate(self._policy.tests)
            if all(is_locked[each.feature] for each in tests)
        )

    @cached_property
    def _refusing(self) -> frozenset[int]:
        return frozenset(
            at for at, rule in enumerate(self._model.judgement.policy) if rule.action == "refuse"
        )

    @cached_property
    def _cuts(self) -> dict[int, list[float]]:
        """By derived feature, the trees' thresholds in order, between the infinities."""
        cuts = {index: {-math.inf, math.inf} for index in self._formulas}
        for tree in self._model.trees:
            for index, own in cuts.items():
                own.update(tree.threshold[tree.feature == index].tolist())
        return {index: sorted(own) for index, own in cuts.items()}


def accepted_below(model: Model) -> float | None:
    """The threshold under which the trees alone would have a row accepted."""
    start = model.judgement.first_start("refer", "refuse")
    if start is None:
        return model.threshold
    return min(start, math.nextafter(0.5, 1) if model.threshold is None else model.threshold)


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


def _repeats(moves: Moves, found: list[Change]) -> bool:
    for each in found:  # noqa: SIM110 (a generator is slower)
        if moves.keys() >= each.moves.keys():
            return True
    return False


def _distance(moves: Moves) -> float:
    total = 0.0
    for _, distance in moves.values():
        total += distance
    return total


def _joined(moves: Moves, more: Moves, original: Sequence[float]) -> Moves:
    joined = moves | {index: (value, far + moves.get(index, STAY)[1]) for index, (value, far) in more.items()}
    return {index: move for index, move in joined.items() if move[0] != original[index]}


def _as_searched(model: Model) -> Model:
    """A derived feature is locked if all its inputs are, and has any precision if training left no spread."""
    declared, spreads = dict(model.declared), dict(model.spreads)
    for index in model.terms:
        name = model.schema.features[index].name
        spreads.setdefault(name, Spread(MOST_DECIMALS))
        if all(model.declared_of(each).locked for each in model.behind([index]) if each not in model.terms):
            declared[name] = replace(model.declared_of(index), locked=True)
    return replace(model, declared=declared, spreads=spreads)
