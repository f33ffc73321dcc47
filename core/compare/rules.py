"""Which rules one tree has and the other lacks. A rule is known by the rows it takes, not by its id."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from itertools import islice
from typing import Any

import numpy as np

from whytree.core.compare.space import Box, Side, Space
from whytree.core.explain.formulas import formula_of
from whytree.core.explain.rules import rules_at
from whytree.core.explain.wording import Wording, formula_text
from whytree.core.tree.lines import lines_of
from whytree.core.tree.model import Model

_MOST_RIVALS = 200  # Or two huge trees would take the square of their size.
_Rules = dict[int, dict[str, Any]]


def rule_changes(space: Space, limit: int, wording: Wording) -> dict[str, Any]:
    """Each list has its best supported rules first."""
    old, new = space.old, space.new
    old_boxes, new_boxes = _candidates(old, new), _candidates(new, old)
    alike = _take_pairs(old_boxes, new_boxes, lambda box: frozenset(box.items()))
    moved = _take_moved(old_boxes, new_boxes)
    changed = [pair for pair in alike if _conclusion(old, pair[0]) != _conclusion(new, pair[1])] + moved
    changed.sort(key=lambda pair: (-new.tree.samples[pair[1]], pair[1]))
    removed = _others(old, [leaf for leaf, _ in alike + moved])
    added = _others(new, [leaf for _, leaf in alike + moved])
    before = rules_at(old.model, removed[:limit] + [leaf for leaf, _ in changed[:limit]], wording)
    after = rules_at(new.model, added[:limit] + [leaf for _, leaf in changed[:limit]], wording)
    return _listed(before, after, removed, added, changed, len(alike) + len(moved), limit)


def line_changes(space: Space, limit: int, wording: Wording) -> dict[str, Any]:
    """The same of two scorecards, with their `base`. A line concludes its points."""
    old, new = space.old.model, space.new.model
    assert old.points and new.points
    old_boxes, new_boxes = _line_boxes(old, space), _line_boxes(new, space)
    before, after = rules_at(old, old_boxes, wording), rules_at(new, new_boxes, wording)
    alike = _take_pairs(old_boxes, new_boxes, lambda box: frozenset(box.items()))
    moved = _take_moved(old_boxes, new_boxes)
    changed = [pair for pair in alike if before[pair[0]]["points"] != after[pair[1]]["points"]] + moved
    changed.sort(key=lambda pair: (-after[pair[1]]["support"], pair[1]))
    removed = sorted(old_boxes, key=lambda line: -before[line]["support"])
    added = sorted(new_boxes, key=lambda line: -after[line]["support"])
    base = {"from": old.points.amount(old.points.base), "to": new.points.amount(new.points.base)}
    return _listed(before, after, removed, added, changed, len(alike) + len(moved), limit) | {"base": base}


def _line_boxes(model: Model, space: Space) -> dict[int, Box]:
    sides = [Side(model, space.features, tree) for tree in range(len(model.trees))]
    return {line.id: sides[line.tree].box(line.leaf) for line in lines_of(model)}


def _take_moved(old: dict[int, Box], new: dict[int, Box]) -> list[tuple[int, int]]:
    """Removes and pairs those whose cuts have moved. Of several, the one with most in common is taken."""
    waiting: dict[Hashable, dict[int, Box]] = defaultdict(dict)
    for leaf, box in old.items():
        waiting[_shape(box)][leaf] = box
    pairs = []
    for second, box in list(new.items()):
        rivals = waiting[_shape(box)]
        near = [leaf for leaf, own in islice(rivals.items(), _MOST_RIVALS) if _shares_cases(own, box)]
        if near:
            first = max(near, key=lambda leaf: len(old[leaf].items() & box.items()))
            pairs.append((first, second))
            del rivals[first], old[first], new[second]
    return pairs


def _shares_cases(old: Box, new: Box) -> bool:
    """Many rules have one shape, so the two must also share some real values of every feature."""
    return all(
        old[index] == each or old[index].overlaps(each._replace(missing=False)) for index, each in new.items()
    )


def _listed(
    before: _Rules,
    after: _Rules,
    removed: list[int],
    added: list[int],
    changed: list[tuple[int, int]],
    n_paired: int,
    limit: int,
) -> dict[str, Any]:
    return {
        "counts": {
            "added": len(added),
            "removed": len(removed),
            "changed": len(changed),
            "unchanged": n_paired - len(changed),
        },
        "added": [after[leaf] for leaf in added[:limit]],
        "removed": [before[leaf] for leaf in removed[:limit]],
        "changed": [{"from": before[first], "to": after[second]} for first, second in changed[:limit]],
        "complete": max(len(added), len(removed), len(changed)) <= limit,
    }


def _candidates(side: Side, other: Side) -> dict[int, Box]:
    """Only a rule on the same features as one of the other tree's can have a partner there."""
    leaves = np.flatnonzero(side.tree.is_leaf)
    leaves = leaves[np.isin(side.tested_above[leaves], other.tested_above[other.tree.is_leaf])]
    return {leaf: side.box(leaf) for leaf in leaves.tolist()}


def _take_pairs(
    old: dict[int, Box], new: dict[int, Box], key: Callable[[Box], Hashable]
) -> list[tuple[int, int]]:
    """Removes the leaves that have equal keys, and pairs them in the order of their ids."""
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for leaf, box in old.items():
        waiting[key(box)].append(leaf)
    pairs = [(found.popleft(), leaf) for leaf, box in new.items() if (found := waiting.get(key(box)))]
    for first, second in pairs:
        del old[first], new[second]
    return pairs


def _shape(box: Box) -> Hashable:
    """What stays when a cut moves: the features, and the sides from which each is bounded."""
    return frozenset((index, math.isinf(each.above), math.isinf(each.at_most)) for index, each in box.items())


def _conclusion(side: Side, leaf: int) -> str | float:
    formula = formula_of(side.model, side.tree, leaf)
    return formula_text(formula) if formula else side.model.prediction(side.tree.value[leaf])


def _others(side: Side, paired: list[int]) -> list[int]:
    is_left = side.tree.is_leaf.copy()
    is_left[paired] = False
    leaves = np.flatnonzero(is_left)
    ordered: list[int] = leaves[np.argsort(-side.tree.samples[leaves], kind="stable")].tolist()
    return ordered
