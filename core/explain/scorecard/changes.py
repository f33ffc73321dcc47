"""The cheapest changes that take a scorecard's total across its cut-off: fewest features, then nearest."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from whytree.core.explain.changes import MOST_CHANGES, Change, repeats
from whytree.core.explain.memory import MOST_OF_A_CARD
from whytree.core.explain.moves import STAY, Move, Mover, mover
from whytree.core.explain.scorecard.cells import Card, Grid
from whytree.core.tree.lines import score_range
from whytree.core.tree.model import Model

MOST_STEPS = 3000  # Of one search. Past them it gives the best that it has, and says so.


class _Way(NamedTuple):
    """Into another piece. A gain is in points toward the other outcome."""

    most: int  # The gain at most, whatever the features that share a tree with this one do.
    alone: int  # The gain from the trees that test only this feature.
    piece: int
    move_from: Mover


# A way that a row can take: its distance, `most` negated, `alone`, the piece and the move.
_Option = tuple[float, int, int, int, Move]


class CardChanges:
    """For a classification under one cut-off. Make one per model and keep it."""

    def __init__(self, model: Model, card: Card) -> None:
        assert card.points.odds
        self.model, self.card, self._against = model, card, card.points.odds.against
        lowest, highest = score_range(model)
        self._passing = lowest + bisect_left(
            range(lowest, highest + 1),
            True,
            key=lambda total: int(model.choose(np.array(card.points.answer(total)))) != self._against,
        )
        self.shared = {
            index: [grid for grid in grids if len(grid.offsets) > 1] for index, grids in card.grids_of.items()
        }
        # Which categories are within reach depends on the row's own, and not only on its piece.
        self._movable = [
            (index, bool(each.of_code))
            for index, each in card.pieces.items()
            if not model.declared_of(index).locked
        ]
        self._movers: dict[tuple[int, int], list[Mover]] = {}
        self._ways: dict[tuple[int, float, int], list[_Way]] = {}

    def outcome(self, total: int) -> int:
        return self._against if total < self._passing else 1 - self._against

    def in_order(self, values: Sequence[float], pieces: Sequence[int], total: int) -> "CardSearch":
        """They take a derived feature for one that can move by itself."""
        sign = 1 if total < self._passing else -1
        need = self._passing - total if sign > 0 else total - self._passing + 1
        levers, kept = [], self._ways
        for index, is_category in self._movable:
            value = values[index]
            key = index, value if is_category and value == value else pieces[index], sign
            if (ways := kept.get(key)) is None:
                if len(kept) >= MOST_OF_A_CARD:
                    kept.clear()
                ways = kept[key] = self._ways_from(index, value, sign, self.outcome(total))
            if ways:
                levers.append((-ways[0].most, index, ways))
        levers.sort()
        return CardSearch(self, values, list(pieces), levers, sign, need, 1 - self.outcome(total))

    def _ways_from(self, index: int, value: float, sign: int, outcome: int) -> list[_Way]:
        """Those that are allowed and may help, the most helpful first."""
        model, pieces, ways = self.model, self.card.pieces[index], []
        if (movers := self._movers.get((index, outcome))) is None:
            is_refused = outcome == model.adverse_index
            movers = [mover(model, index, region, is_refused) for region in pieces.regions[:-1]]
            self._movers[index, outcome] = movers
        own = pieces.of_value(value)
        for piece, move_from in enumerate(movers):
            move = move_from(value)
            if move is None or move is STAY or pieces.of_value(move[0]) != piece:
                continue
            gains = {grid: _most_gained(grid, index, own, piece, sign) for grid in self.card.grids_of[index]}
            if (most := sum(gains.values())) > 0:
                ways.append(
                    _Way(most, most - sum(map(gains.__getitem__, self.shared[index])), piece, move_from)
                )
        return sorted(ways, key=lambda way: -way.most)


class CardSearch:
    """One row's changes, cheapest first. None has all the features of an earlier one.

    It tries sets of one feature, then of two, and so on. It leaves a branch whose features cannot bring the
    points that are needed, or that is already further than the changes in hand.
    """

    def __init__(
        self,
        finder: CardChanges,
        values: Sequence[float],
        pieces: list[int],
        levers: list[tuple[int, int, list[_Way]]],
        sign: int,
        need: int,
        outcome: int,
    ) -> None:
        self.is_exact = True  # So far, nothing cheaper can have been missed.
        self._shared, self._values, self._pieces, self._levers = finder.shared, values, pieces, levers
        self._sign, self._need, self._outcome = sign, need, outcome
        self._reach = [0, *accumulate([-lever[0] for lever in levers])]  # of the first so many levers
        self._options: list[list[_Option] | None] = [None] * len(levers)
        self._taken: list[int] = []  # Sets of levers, as bits.
        self._best: dict[int, tuple[float, dict[int, Move]]] = {}
        self._moves: dict[int, Move] = {}
        self._steps, self._count, self._wanted, self._limit = 0, 0, 0, math.inf
        self._in_hand: list[Change] = []

    def __iter__(self) -> Iterator[Change]:
        return self

    def __next__(self) -> Change:
        best, taken = self._best, self._taken
        while not self._in_hand:
            if len(best) < self._wanted or not self._count:
                self._count = max(self._count + 1, bisect_left(self._reach, self._need))
            if not self.is_exact or self._count > len(self._levers) or not self._has_any_left():
                raise StopIteration
            best.clear()
            self._wanted, self._limit = MOST_CHANGES - len(taken) % MOST_CHANGES, math.inf
            self._descend(0, self._count, self._need, 0.0, 0)
            for changed in sorted(best, key=lambda each: best[each][0]):
                taken.append(changed)
                self._in_hand.append(Change(best[changed][1], self._outcome))
        return self._in_hand.pop(0)

    def _has_any_left(self) -> bool:
        """A feature that is enough by itself is in no other change."""
        spent = sum([self._levers[each.bit_length() - 1][0] for each in self._taken if each.bit_count() == 1])
        return self._reach[-1] + spent >= self._need

    def _descend(self, start: int, count: int, need: int, distance: float, changed: int) -> None:
        """Adds `count` of the levers from `start` on."""
        levers, reach, taken, moves = self._levers, self._reach, self._taken, self._moves
        for at in range(start, len(levers) - count + 1):
            if reach[at + count] - reach[at] < need:
                return
            self._steps += 1
            if self._steps > MOST_STEPS:
                self.is_exact = False
                return
            now = changed | 1 << at
            if taken and repeats(now, taken):
                continue
            index, least = levers[at][1], need - (reach[at + count] - reach[at + 1])
            shared, own = self._shared[index], self._pieces[index]
            before = self._points(shared) if shared else 0
            for far, less, gain, piece, move in self._options[at] or self._options_of(at):
                if distance + far >= self._limit:
                    break
                if -less < least:
                    continue
                if shared:
                    self._pieces[index] = piece
                    gain += self._points(shared) - before
                    if gain < least:
                        continue
                moves[index] = move
                if count == 1:
                    self._found(now, distance + far)
                    break
                self._descend(at + 1, count - 1, need - gain, distance + far, now)
            self._pieces[index] = own
            moves.pop(index, None)

    def _points(self, grids: list[Grid]) -> int:
        return self._sign * sum([grid.cell(self._pieces).points for grid in grids])

    def _options_of(self, at: int) -> list[_Option]:
        """Nearest first, and without one that goes further than another for no more points."""
        _, index, ways = self._levers[at]
        value, is_shared, nearest = self._values[index], bool(self._shared[index]), math.inf
        options = []
        for most, alone, piece, move_from in ways:
            move = move_from(value)
            if move and (is_shared or move[1] < nearest):
                nearest = move[1]
                options.append((nearest, -most, alone, piece, move))
        options.sort()
        self._options[at] = options
        return options

    def _found(self, changed: int, distance: float) -> None:
        best = self._best
        if changed in best and best[changed][0] <= distance:
            return
        best[changed] = distance, self._moves.copy()
        if len(best) > self._wanted:
            del best[max(best, key=lambda each: best[each][0])]
        if len(best) == self._wanted:
            self._limit = max([each[0] for each in best.values()])


def _most_gained(grid: Grid, index: int, old: int, new: int, sign: int) -> int:
    """From one piece of a feature to another, wherever the tree's other features are."""
    others = [set(offsets) for other, offsets in grid.offsets.items() if other != index]
    start, end = grid.offsets[index][old], grid.offsets[index][new]
    return max(
        sign * (grid.cells[place + end].points - grid.cells[place + start].points)
        for place in map(sum, product(*others))
    )
