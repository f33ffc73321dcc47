"""Changes for a row that several leaves answer. Each is verified, and none is known to be the cheapest."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from whytree.core.explain.blending import Blend
from whytree.core.explain.changes import MOST_CHANGES, Change, ChangeFinder
from whytree.core.explain.moves import STAY, Move
from whytree.core.tree.model import Model

_MOST_FEATURES = 5
_FEATURES_TRIED = 6


def blend_changes(
    model: Model,
    finders: Sequence[ChangeFinder],
    answer: Callable[[Sequence[float]], Blend],
    blend: Blend,
    values: Sequence[float],
) -> list[Change]:
    """Tries the most promising moves one at a time. If none is enough, keeps the best and tries again."""
    outcome = int(model.choose(blend.value))
    found = finders[0].cheapest(values, outcome) if len(finders) == 1 else []
    kept: dict[int, Move] = {}
    for _ in range(_MOST_FEATURES):
        best = None
        for index, options in _promising(model, finders, blend, values, outcome, kept):
            for move in options:
                moves = {**kept, index: move}
                trial = answer(
                    [moves[each][0] if each in moves else value for each, value in enumerate(values)]
                )
                if (other := int(model.choose(trial.value))) != outcome:
                    found.append(Change(moves, other))
                    break
                if trial.value[outcome] < (best[0] if best else blend).value[outcome]:
                    best = trial, moves
        if found or best is None:
            break
        blend, kept = best
    chosen: list[Change] = []
    for change in sorted(
        found, key=lambda each: (len(each.moves), sum(move[1] for move in each.moves.values()))
    ):
        if not any(change.moves.keys() >= each.moves.keys() for each in chosen):
            chosen.append(change)
    return chosen[:MOST_CHANGES]


def _promising(
    model: Model,
    finders: Sequence[ChangeFinder],
    blend: Blend,
    values: Sequence[float],
    outcome: int,
    kept: dict[int, Move],
) -> Iterator[tuple[int, list[Move]]]:
    """The features where a branch that the row missed is least likely to give its outcome, each with its
    nearest, middle and farthest move into such a branch."""
    promise: dict[int, float] = defaultdict(float)
    options: dict[int, set[Move]] = defaultdict(set)
    for tree, finder, route in zip(model.trees, finders, blend.routes, strict=True):
        for node in route.nodes:
            index, children = finder.split(node, outcome)
            for child, move_from in () if index in kept else children:
                fall = float(tree.value[node, outcome] - tree.value[child, outcome])
                if fall > 0 and (move := move_from(values[index])) is not None and move is not STAY:
                    promise[index] += fall
                    options[index].add(move)
    for index in sorted(promise, key=lambda index: -promise[index])[:_FEATURES_TRIED]:
        moves = sorted(options[index], key=lambda move: move[::-1])
        yield index, list(dict.fromkeys([moves[0], moves[len(moves) // 2], moves[-1]]))
