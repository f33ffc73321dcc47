"""One tree as a `TreeEnsemble`, whose splits have two ways and whose answer is the id of a row's leaf."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from whytree.core.tree.tree import BLEND, PRESENCE, Tree

NO_LEAF = -1
# onnxruntime packs a small set into bits, which it counts from 1.
FIRST_CODE = 1

_AT_MOST, _MEMBER = 0, 6


class _Way(NamedTuple):
    """Where a split leads: a place among the leaves, or among the splits."""

    is_leaf: bool
    place: int


class _Split(NamedTuple):
    column: int
    mode: int
    threshold: float
    if_true: _Way
    if_false: _Way
    missing_is_true: bool
    members: Sequence[float] = ()


def ensemble_attributes(tree: Tree, column_of: Mapping[int, int]) -> dict[str, Any]:
    """`column_of` gives each feature's column in the operator's input."""
    ensemble, ways = _Ensemble(), {}
    for node in range(tree.n_nodes - 1, -1, -1):
        if tree.is_leaf[node]:
            ways[node] = ensemble.leaf(node)
        else:
            children = [ways.pop(child) for child in tree.children(node)]
            ways[node] = _split(ensemble, tree, node, column_of[int(tree.feature[node])], children)
    return ensemble.attributes(ways[0])


def _split(ensemble: "_Ensemble", tree: Tree, node: int, column: int, children: list[_Way]) -> _Way:
    threshold, missing = float(tree.threshold[node]), int(tree.missing_branch[node])
    if math.isnan(threshold):
        codes = defaultdict(list)
        for code, branch in tree.routes(node).items():
            if branch != missing:
                codes[children[branch]].append(code + FIRST_CODE)
        rest = ensemble.leaf(NO_LEAF) if missing == BLEND else children[missing]
        return ensemble.among(column, [*codes.items(), (rest, [])])
    known = ensemble.at_most(column, threshold, children[0], children[1], missing_is_true=missing == 0)
    return ensemble.at_most(column, PRESENCE, known, ensemble.leaf(NO_LEAF)) if missing == BLEND else known


class _Ensemble:
    def __init__(self) -> None:
        self._splits: list[_Split] = []
        self._leaves: list[int] = []

    def leaf(self, answer: int) -> _Way:
        self._leaves.append(answer)
        return _Way(True, len(self._leaves) - 1)

    def at_most(
        self, column: int, threshold: float, yes: _Way, no: _Way, missing_is_true: bool = False
    ) -> _Way:
        return self._add(_Split(column, _AT_MOST, threshold, yes, no, missing_is_true))

    def among(self, column: int, branches: Sequence[tuple[_Way, list[int]]]) -> _Way:
        """The branches by halves, so that many add little depth. The last takes whatever is left."""
        if len(branches) == 1:
            return branches[0][0]
        half = len(branches) // 2
        yes, no = self.among(column, branches[:half]), self.among(column, branches[half:])
        members = [*sorted(code for _, codes in branches[:half] for code in codes), math.nan]
        return self._add(_Split(column, _MEMBER, 0.0, yes, no, False, members))

    def attributes(self, root: _Way) -> dict[str, Any]:
        if root.is_leaf:
            # A root has to be a split.
            root = self.at_most(0, 0.0, root, self.leaf(self._leaves[root.place]))
        splits = self._in_preorder(root)
        members = [code for each in splits for code in each.members]
        return {
            "n_targets": 1,
            "tree_roots": [0],
            "nodes_featureids": [each.column for each in splits],
            "nodes_modes": np.array([each.mode for each in splits], np.uint8),
            "nodes_splits": np.array([each.threshold for each in splits], np.float64),
            "nodes_trueleafs": [int(each.if_true.is_leaf) for each in splits],
            "nodes_truenodeids": [each.if_true.place for each in splits],
            "nodes_falseleafs": [int(each.if_false.is_leaf) for each in splits],
            "nodes_falsenodeids": [each.if_false.place for each in splits],
            "nodes_missing_value_tracks_true": [int(each.missing_is_true) for each in splits],
            "membership_values": np.array(members, np.float64) if members else None,
            "leaf_targetids": [0] * len(self._leaves),
            "leaf_weights": np.array(self._leaves, np.float64),
        }

    def _in_preorder(self, root: _Way) -> list[_Split]:
        """onnxruntime hands out the sets in the splits' order, and the reference evaluator in this one."""
        places: dict[int, int] = {}
        waiting = [root]
        while waiting:
            if not (way := waiting.pop()).is_leaf:
                places[way.place] = len(places)
                waiting += [self._splits[way.place].if_false, self._splits[way.place].if_true]

        def moved(way: _Way) -> _Way:
            return way if way.is_leaf else _Way(False, places[way.place])

        splits = (self._splits[place] for place in places)
        return [each._replace(if_true=moved(each.if_true), if_false=moved(each.if_false)) for each in splits]

    def _add(self, split: _Split) -> _Way:
        self._splits.append(split)
        return _Way(False, len(self._splits) - 1)
