"""Which rules one tree has and the other lacks. A rule is known by the rows it takes, not by its id."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from whytree.core.compare.space import Box, Side, Space
from whytree.core.explain.formulas import formula_of
from whytree.core.explain.rules import rules_at
from whytree.core.explain.wording import Wording, formula_text


def rule_changes(space: Space, limit: int, wording: Wording) -> dict[str, Any]:
    """Each list has its best supported rules first."""
    old, new = space.old, space.new
    old_boxes, new_boxes = _candidates(old, new), _candidates(new, old)
    alike = _take_pairs(old_boxes, new_boxes, lambda box: frozenset(box.items()))
    moved = _take_pairs(old_boxes, new_boxes, _shape)
    changed = [pair for pair in alike if _conclusion(old, pair[0]) != _conclusion(new, pair[1])] + moved
    changed.sort(key=lambda pair: (-new.tree.samples[pair[1]], pair[1]))
    removed = _others(old, [leaf for leaf, _ in alike + moved])
    added = _others(new, [leaf for _, leaf in alike + moved])
    before = rules_at(old.model, removed[:limit] + [leaf for leaf, _ in changed[:limit]], wording)
    after = rules_at(new.model, added[:limit] + [leaf for _, leaf in changed[:limit]], wording)
    return {
        "counts": {
            "added": len(added),
            "removed": len(removed),
            "changed": len(changed),
            "unchanged": len(alike) + len(moved) - len(changed),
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
