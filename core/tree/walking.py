"""Walks a block of rows down one tree. A block has a row of numbers per tested feature."""

from typing import NamedTuple

import numpy as np

from whytree.core.compiled import inline, kernel, step
from whytree.core.table.table import Array
from whytree.core.tree.tree import BLEND, LEAF, Tree

_ABREAST = 128


class Visits(NamedTuple):
    """Which row reaches which leaf, with what share of itself. A row's leaves ascend."""

    position: Array
    leaf: Array
    share: Array


class _Nodes(NamedTuple):
    place: Array  # the tested feature's row in a block, or LEAF
    threshold: Array
    missing_branch: Array
    child_start: Array
    child_ids: Array
    route_start: Array
    route_code: Array
    route_branch: Array


class Walk:
    def __init__(self, tree: Tree, tested: Array) -> None:
        self._tree, self._tested = tree, tested
        place = np.where(tree.is_leaf, LEAF, np.searchsorted(tested, tree.feature))
        routes = tree.route_start, tree.route_code, tree.route_branch
        self._nodes = _Nodes(
            place, tree.threshold, tree.missing_branch, tree.child_start, tree.child_ids, *routes
        )

    def visits(self, block: Array, positions: Array) -> Visits:
        if self._tree.blends:
            return Visits(*_spread(self._nodes, self._tree.share, block, positions))
        return Visits(positions, _descend(self._nodes, block, positions), np.ones(len(positions)))

    def add_answers(self, block: Array, positions: Array, answers: Array) -> None:
        position, leaf, share = self.visits(block, positions)
        value, formulas = self._tree.value, self._tree.formulas
        if formulas is not None:
            # A feature that no leaf uses is not in the block.
            numbers = np.zeros((len(formulas.features), len(position)))
            used = np.isin(formulas.features, self._tested)
            numbers[used] = block[np.searchsorted(self._tested, formulas.features[used])][:, position]
            value, leaf = formulas.evaluate(leaf, numbers)[:, None], np.arange(len(leaf))
        _add(answers, position, value, leaf, share)


@inline
def _branch(nodes: _Nodes, node: int, value: float) -> int:
    if np.isnan(value):
        return int(nodes.missing_branch[node])
    if not np.isnan(nodes.threshold[node]):
        return int(value > nodes.threshold[node])
    low, high = nodes.route_start[node], nodes.route_start[node + 1] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if nodes.route_code[middle] < value else (low, middle)
    return int(nodes.route_branch[low] if nodes.route_code[low] == value else nodes.missing_branch[node])


@kernel
def _descend(nodes: _Nodes, block: Array, positions: Array) -> Array:
    reached = np.zeros(len(positions), np.uint32)
    if nodes.place[0] != LEAF:
        moving, goes_on = np.empty(_ABREAST, np.uint32), np.empty(_ABREAST, np.uint32)
        for start in range(0, len(positions), _ABREAST):
            part = slice(start, start + _ABREAST)
            _descend_abreast(nodes, block, positions[part], reached[part], moving, goes_on)
    return reached.astype(np.int64)


@step
def _descend_abreast(
    nodes: _Nodes, block: Array, positions: Array, reached: Array, moving: Array, goes_on: Array
) -> None:
    """Every row takes one step before any takes the next, so that none waits for its own loads."""
    n_moving = len(positions)
    for index in range(n_moving):
        moving[index] = index
    while n_moving:
        for turn in range(n_moving):
            index = moving[turn]
            node = reached[index]
            value = block[np.uint32(nodes.place[node]), np.uint32(positions[index])]
            first = np.uint32(nodes.child_start[node])
            reached[index] = nodes.child_ids[np.uint32(first + _branch(nodes, node, value))]
        for turn in range(n_moving):
            goes_on[turn] = nodes.place[reached[moving[turn]]] != LEAF
        still = np.uint32(0)
        for turn in range(n_moving):
            moving[still] = moving[turn]
            still += goes_on[turn]
        n_moving = int(np.int64(still))


@kernel
def _spread(nodes: _Nodes, node_share: Array, block: Array, positions: Array) -> tuple[Array, Array, Array]:
    visited, leaves, shares = [0][:0], [0][:0], [0.0][:0]
    pending = [(0, 1.0)][:0]
    for position in positions:
        pending.append((0, 1.0))
        while len(pending):
            node, share = pending.pop()
            if nodes.place[node] == LEAF:
                visited.append(position)
                leaves.append(node)
                shares.append(share)
                continue
            first, branch = nodes.child_start[node], _branch(nodes, node, block[nodes.place[node], position])
            if branch != BLEND:
                pending.append((int(nodes.child_ids[first + branch]) + 0, share))
                continue
            for index in range(nodes.child_start[node + 1] - 1, first - 1, -1):
                child = nodes.child_ids[index] + 0
                if node_share[child] > 0:
                    pending.append((child, share * node_share[child]))
    return np.array(visited), np.array(leaves), np.array(shares)


@kernel
def _add(answers: Array, position: Array, value: Array, leaf: Array, share: Array) -> None:
    for visit in range(len(position)):
        for each in range(answers.shape[1]):
            answers[position[visit], each] += share[visit] * value[leaf[visit], each]
