"""Where two classification trees disagree.

A node is settled if it is the highest whose leaves all answer one class. A region is what a settled node of
each tree have in common, when their classes differ. So no two regions overlap.
"""

import heapq
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from whytree.core.compare.space import Box, Side, Space, is_empty
from whytree.core.explain.merging import Allowed
from whytree.core.explain.wording import ENGLISH, Wording, outcome_text
from whytree.core.table.table import Array
from whytree.core.tree.regions import ANYTHING, MIXED

MOST_STEPS = 50_000

_Pair = tuple[int, int]  # a node of the old tree, and one of the new


class _OutOfSteps(Exception):
    pass


def disagreements(
    space: Space,
    old_leaves: Array,
    new_leaves: Array,
    limit: int,
    most_steps: int = MOST_STEPS,
    wording: Wording = ENGLISH,
) -> dict[str, Any]:
    """The leaves are those of the rows that flip. The regions that hold most of them come first; then
    those that hold none, by the lesser of their two nodes' shares of the training rows."""
    width = space.new.tree.n_nodes
    keys = _settled(space.old)[old_leaves] * width + _settled(space.new)[new_leaves]
    keys, counts = np.unique(keys, return_counts=True)
    rows: dict[_Pair, int] = {
        divmod(int(keys[each]), width): int(counts[each])
        for each in np.argsort(-counts, kind="stable")[: limit + 1]
    }
    is_searched = True
    try:
        for pair in _search(space, most_steps) if len(rows) <= limit else ():
            rows.setdefault(pair, 0)
            if len(rows) > limit:
                break
    except _OutOfSteps:
        is_searched = False
    items = [_described(space, pair, held, wording) for pair, held in list(rows.items())[:limit]]
    return {"items": items, "complete": is_searched and len(rows) <= limit}


def _settled(side: Side) -> Array:
    """Per leaf, the settled node that it is under. In preorder, that is the latest one."""
    is_mixed = np.array(side.regions.outcome) == MIXED
    is_settled = ~is_mixed & is_mixed[side.tree.parent]
    return np.maximum.accumulate(np.where(is_settled, np.arange(len(is_mixed)), 0))


def _search(space: Space, most_steps: int) -> Iterator[_Pair]:
    """Goes down both trees at once, the weightiest pair of nodes first."""
    sides, order = (space.old, space.new), count()
    shares = [(side.tree.samples / (side.tree.samples[0] or 1)).tolist() for side in sides]
    waiting: list[tuple[float, int, _Pair, Box]] = [(-1.0, 0, (0, 0), {})]
    for _ in range(most_steps):
        if not waiting:
            return
        _, _, (old, new), box = heapq.heappop(waiting)
        before, after = space.old.regions.outcome[old], space.new.regions.outcome[new]
        if MIXED not in (before, after):
            if space.old.model.classes[before] != space.new.model.classes[after]:
                yield old, new
            continue
        splits_old = before == MIXED and (after != MIXED or shares[0][old] >= shares[1][new])
        index, children = space.old.split(old) if splits_old else space.new.split(new)
        for child, region in children:
            region &= box.get(index, ANYTHING)
            if not is_empty(region):
                pair = (child, new) if splits_old else (old, child)
                share = min(shares[0][pair[0]], shares[1][pair[1]])
                heapq.heappush(waiting, (-share, -next(order), pair, box | {index: region}))
    if waiting:
        raise _OutOfSteps


def _described(space: Space, pair: _Pair, rows: int, wording: Wording) -> dict[str, Any]:
    box: Box = {}
    for side, node in zip((space.old, space.new), pair, strict=True):
        for index, region in reversed(side.box(node).items()):
            box[index] = region & box.get(index, ANYTHING)
    conditions = [
        (condition, space.features[index])
        for index, region in box.items()
        for condition in Allowed.within(region, space.features[index]).conditions(space.features[index].name)
        # Bounds are open only where a branch takes every value, a missing one too.
        if not (condition.op == "present" and region.missing)
    ]
    before = space.old.model.classes[space.old.regions.outcome[pair[0]]]
    after = space.new.model.classes[space.new.regions.outcome[pair[1]]]
    clauses = [wording.clause(condition, feature, "missing") for condition, feature in conditions]
    return {
        "conditions": [condition.to_json() for condition, _ in conditions],
        "from": before,
        "to": after,
        "rows": rows,
        "text": f"{wording.rule(clauses, before)} → {outcome_text(after)}",
    }
