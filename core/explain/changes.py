"""The cheapest changes to a row that one tree answers differently."""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import islice
from typing import NamedTuple

from whytree.core.explain.moves import STAY, Move, Mover, mover
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Regions
from whytree.core.tree.tree import LEAF

MOST_CHANGES = 3


class Change(NamedTuple):
    moves: dict[int, Move]  # by feature
    outcome: int


class ChangeFinder:
    """A path only narrows, so the cost of reaching a node never falls on the way down. Nodes are therefore
    visited cheapest first, and the first leaves with another outcome are the answer."""

    def __init__(self, model: Model, regions: Regions) -> None:
        self._model, self._regions = model, regions
        self._splits: dict[tuple[int, bool], tuple[int, list[tuple[int, Mover]]]] = {}
        # By outcome and node: the split, less the children that only ever answer that outcome.
        self._ways_out: dict[int, dict[int, tuple[int, list[tuple[int, Mover]]]]] = {}

    def split(self, node: int, outcome: int) -> tuple[int, list[tuple[int, Mover]]]:
        """The feature that the node tests, and the way into each child for a row with this outcome."""
        is_refused = outcome == self._model.adverse_index
        if (node, is_refused) not in self._splits:
            index, children = self._regions.split(node)
            ways = [(child, mover(self._model, index, each, is_refused)) for child, each in children]
            self._splits[node, is_refused] = index, ways
        return self._splits[node, is_refused]

    def cheapest(self, values: Sequence[float], outcome: int) -> list[Change]:
        return list(islice(self.in_order(values, outcome), MOST_CHANGES))

    def in_order(self, values: Sequence[float], outcome: int) -> Iterator[Change]:
        outcomes, ways_out = self._regions.outcome, self._ways_out.setdefault(outcome, {})
        # How many features change, how far in all, the node, those features as bits, and their moves.
        frontier: list[tuple[int, float, int, int, dict[int, Move]]] = [(0, 0.0, 0, 0, {})]
        taken: list[int] = []
        while frontier:
            count, distance, node, changed, moves = heappop(frontier)
            if taken and repeats(changed, taken):
                continue
            index, children = ways_out.get(node) or self._way_out(node, outcome)
            if index == LEAF and moves:
                yield Change(moves, outcomes[node])
                taken.append(changed)
            for child, move_from in children:
                move = move_from(values[index])
                if move is STAY:
                    heappush(frontier, (count, distance, child, changed, moves))
                elif move is not None:
                    further = distance + move[1] - moves.get(index, STAY)[1]
                    own = {**moves, index: move}
                    heappush(frontier, (len(own), further, child, changed | 1 << index, own))

    def _way_out(self, node: int, outcome: int) -> tuple[int, list[tuple[int, Mover]]]:
        index, children = self.split(node, outcome)
        others = [(child, way) for child, way in children if self._regions.outcome[child] != outcome]
        return self._ways_out[outcome].setdefault(node, (index, others))


def repeats(changed: int, taken: list[int]) -> bool:
    """Whether these features include all those of a change that was found already."""
    for each in taken:  # noqa: SIM110 (a generator is slower)
        if changed & each == each:
            return True
    return False
