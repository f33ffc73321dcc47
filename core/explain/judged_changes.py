"""Changes for a model with formulas, policy or bands: stated in inputs, and verified the whole way."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from heapq import heappop, heappush
from itertools import chain

from whytree.core.explain.blend_changes import blend_changes
from whytree.core.explain.blending import Blend, blend_of
from whytree.core.explain.changes import MOST_CHANGES, Change, ChangeFinder
from whytree.core.explain.input_moves import InputMoves, Moves
from whytree.core.explain.moves import STAY, Move
from whytree.core.explain.scorecard.cells import Card
from whytree.core.explain.scorecard.changes import CardChanges, CardSearch
from whytree.core.explain.verdicts import Fired, Verdict
from whytree.core.tree.binding import BoundRow
from whytree.core.tree.declarations import MOST_DECIMALS, Spread
from whytree.core.tree.deriving import OfRow
from whytree.core.tree.firing import Policy
from whytree.core.tree.lines import score_range
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Regions
from whytree.core.tree.routing import Router
from whytree.core.tree.tree import BLEND

# The values after some moves, and what the trees would still need, which is worked out when it is wanted.
_Pending = tuple[list[float], Iterator[Change]]

_MOST_TRIALS = 150
_MOST_SEARCHES = 8  # Of one tree. A blend's counts thrice.


class _Trees:
    """The trees under one cut-off."""

    def __init__(self, model: Model, routers: Sequence[Router]) -> None:
        self.model, self._routers = model, routers
        self._regions = [Regions(model, tree) for tree in model.trees]
        self._finders = [ChangeFinder(model, regions) for regions in self._regions]

    def leaf(self, values: Sequence[float]) -> int:
        return self._routers[0].leaf(values) if len(self._routers) == 1 else BLEND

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


class _Points:
    """A scorecard under one cut-off. What stands for its leaf is how far the total is above the lowest."""

    def __init__(self, model: Model, card: Card) -> None:
        self.model, self._card, self._finder = model, card, CardChanges(model, card)
        self._lowest = score_range(model)[0]

    def leaf(self, values: Sequence[float]) -> int:
        return self._card.total(self._card.cells_of(self._card.pieces_of(values))) - self._lowest

    def outcome(self, leaf: int, values: Sequence[float]) -> int:
        return self._finder.outcome(self._lowest + leaf)

    def changes(self, leaf: int, values: Sequence[float], outcome: int) -> Iterator[Change]:
        return self._finder.in_order(values, self._card.pieces_of(values), self._lowest + leaf)


class JudgedChanges:
    """Make one per model and keep it."""

    def __init__(self, model: Model, routers: Sequence[Router], policy: Policy, card: Card | None) -> None:
        self.model = model = _as_searched(model)
        self.inputs, self._policy = InputMoves(model, policy), policy

        def under(cut: Model) -> _Trees | _Points:
            return _Points(cut, card) if card else _Trees(cut, routers)

        self.own = self.accepting = under(model)
        if (cut_off := accepted_below(model)) != model.threshold:
            self.accepting = under(replace(model, threshold=cut_off))
        self.tests_inputs_only = not any(each in model.terms for each in model.tested)
        self.refusing = {at for at, rule in enumerate(model.judgement.policy) if rule.action == "refuse"}
        ruled = [[test.feature for test in tests] for tests in policy.tests]
        self._inescapable = {
            at for at, own in enumerate(ruled) if all(model.declared_of(each).locked for each in own)
        }
        bands_refer = model.judgement.first_start("refer") is not None
        self._can_refer = bands_refer or len(self.refusing) < len(model.judgement.policy)
        formulas = self.inputs.formulas
        self._entangled = frozenset(model.behind(chain(formulas, *ruled)))
        self._resting_on = lru_cache(None)(partial(_resting_on, model, formulas, ruled))
        self._locked = [each for each in formulas if model.declared_of(each).locked]
        self._required = [each for each in model.required if each in formulas]

    def find(self, row: BoundRow, verdict: Verdict) -> tuple[list[Change], bool]:
        """The changes, and whether the search can have missed nothing.

        Those of an accepted row lead to another outcome, and those of any other row to `accept`.
        """
        to_accept = self._seeks_acceptance(verdict)
        if to_accept and (
            self.accepting.model.threshold == 0 or self._inescapable.intersection(verdict.fired)
        ):
            return [], True
        search = _Search(self, row, verdict, to_accept)
        return search.run(), search.is_exact

    def passes_over_referrals(self, verdict: Verdict) -> bool:
        """Whether `find` may have left out a change that leads to a person, and so to another outcome."""
        is_barred = self._inescapable.intersection(verdict.fired, self.refusing)
        return self._can_refer and self._seeks_acceptance(verdict) and not is_barred

    def _seeks_acceptance(self, verdict: Verdict) -> bool:
        return verdict.action != "accept" or verdict.outcome == self.model.adverse_index

    def moved(self, row: BoundRow, fired: Fired, moves: Moves) -> tuple[list[float], Fired] | None:
        """The values, and the rules that then fire. None if the moves are not allowed."""
        values = row.values.copy()
        for index, (value, _) in moves.items():
            values[index] = value
        if self._entangled.isdisjoint(moves):
            return values, fired
        formulas, rules = self._resting_on(*moves) if len(moves) == 1 else (self.inputs.formulas, None)
        for index, formula in formulas.items():
            values[index] = formula(values)
        for index, (low, high) in self.model.valid_ranges.items():
            if values[index] < low or values[index] > high:
                return None
        for index in self._locked:
            if values[index] != row.values[index] and not math.isnan(row.values[index]):
                return None
        if self._required and any(math.isnan(values[index]) for index in self._required):
            return None
        return values, self._policy.fired(values, row.unseen, None if fired else rules)


class _Search:
    """For one row. It tries sets of moves, cheapest first, and extends one that falls short: by the ways
    out of a rule that fires for it, or else by what the trees would need."""

    def __init__(self, judged: JudgedChanges, row: BoundRow, verdict: Verdict, to_accept: bool) -> None:
        self._judged, self._row, self._fired, self._to_accept = judged, row, verdict.fired, to_accept
        self._adverse = judged.model.adverse_index or 0
        self._trees = judged.accepting if to_accept else judged.own
        self._leaving = self._adverse if to_accept else verdict.outcome
        rules_matter = verdict.fired if to_accept else judged.refusing
        self.is_exact = judged.tests_inputs_only and not rules_matter
        self._found: list[Change] = []
        self._alone: Moves = {}  # The least moves so far that are enough by themselves.
        # How many inputs change at least, whether it is pending, how far they go, and a tie-breaker.
        self._waiting: list[tuple[int, bool, float, int, Moves, _Pending | None]] = []
        self._seen: set[frozenset[tuple[int, Move]]] = set()
        self._searches = self._extensions = 0

    def run(self) -> list[Change]:
        waiting, found = self._waiting, self._found
        self._try({})
        for _ in range(_MOST_TRIALS):
            # Derived features may share an input, and a later one may ask less of it.
            if not waiting or (len(found) >= MOST_CHANGES and (waiting[0][0] > 1 or self.is_exact)):
                break
            moves, pending = heappop(waiting)[4:]
            if pending is None:
                if not self._repeats(moves) or self._improves(moves):
                    self._try(moves)
            elif not self._repeats(moves):
                self._extend(moves, pending)
        found.sort(key=lambda each: (len(each.moves), _distance(each.moves)))
        return found[:MOST_CHANGES]

    def _try(self, moves: Moves) -> None:
        judged, trees, leaving = self._judged, self._trees, self._leaving
        if (moved := judged.moved(self._row, self._fired, moves)) is None:
            self.is_exact = False
            return
        values, fired = moved
        if fired and self._to_accept:
            self.is_exact = False
            self._offer(moves, judged.inputs.out_of_rule(fired[0], values, self._alone))
            return
        leaf = trees.leaf(values)
        searched = trees.outcome(leaf, values)
        outcome = searched if trees is judged.own else judged.own.outcome(leaf, values)
        if fired and not judged.refusing.isdisjoint(fired):
            outcome = self._adverse
        if outcome != leaving and (searched != leaving or not self._to_accept):
            if len(moves) == 1:
                self._found[:] = [each for each in self._found if not each.moves.keys() >= moves.keys()]
                self._alone |= moves
            self._found.append(Change(moves, outcome))
            return
        if moves or leaf == BLEND:
            self.is_exact = False
        if searched == leaving and self._searches < (2 if self._found else _MOST_SEARCHES):
            self._searches += 3 if leaf == BLEND else 1
            self._extend(moves, (values, trees.changes(leaf, values, leaving)))

    def _extend(self, moves: Moves, pending: _Pending) -> None:
        values, changes = pending
        change = next(changes, None)
        if isinstance(changes, CardSearch) and not changes.is_exact:
            self.is_exact = False
        if change and (len(self._found) < MOST_CHANGES or len(change.moves) == 1):
            self._offer(
                moves, self._judged.inputs.for_trees(change.moves, values, self._to_accept, self._alone)
            )
            self._extensions += 1
            heappush(self._waiting, (len(moves | change.moves), True, 0.0, self._extensions, moves, pending))

    def _offer(self, moves: Moves, further: Iterable[Moves]) -> None:
        for more in further:
            joined = _joined(moves, more, self._row.values) if moves else more
            if joined and (key := frozenset(joined.items())) not in self._seen:
                self._seen.add(key)
                heappush(
                    self._waiting, (len(joined), False, _distance(joined), len(self._seen), joined, None)
                )

    def _repeats(self, moves: Moves) -> bool:
        for each in self._found:  # noqa: SIM110 (a generator is slower)
            if moves.keys() >= each.moves.keys():
                return True
        return False

    def _improves(self, moves: Moves) -> bool:
        alone = self._alone
        return len(moves) == 1 and all(move[1] < alone.get(index, STAY)[1] for index, move in moves.items())


def accepted_below(model: Model) -> float | None:
    """The threshold under which the trees alone would have a row accepted."""
    start = model.judgement.first_start("refer", "refuse")
    if start is None:
        return model.threshold
    return min(start, math.nextafter(0.5, 1) if model.threshold is None else model.threshold)


def _resting_on(
    model: Model, formulas: dict[int, OfRow], ruled: list[list[int]], index: int
) -> tuple[dict[int, OfRow], list[int]]:
    """The formulas and the rules that an input has a say in. `ruled` has each rule's features."""
    own = {each: formula for each, formula in formulas.items() if index in model.behind([each])}
    return own, [at for at, tested in enumerate(ruled) if index in model.behind(tested)]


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
