"""Walks a block of rows down one tree. A block has a row of numbers per tested feature."""

from typing import NamedTuple

import numpy as np

from whytree.core.compiled import inline, kernel, step
from whytree.core.table.table import Array
from whytree.core.tree.tree import BLEND, Tree

_ABREAST = 512
_STEPS_BETWEEN_CHECKS = 6


class Visits(NamedTuple):
    """Which row reaches which leaf, with what share of itself. A row's leaves ascend."""

    position: Array
    leaf: Array
    share: Array


class _Nodes(NamedTuple):
    """A leaf has a test that always leads back to itself, so a row can take more steps than it needs."""

    is_leaf: Array
    place: Array  # the tested feature's row in a block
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
        is_leaf, ids = tree.is_leaf, np.arange(tree.n_nodes)
        self._nodes = _Nodes(
            is_leaf,
            np.searchsorted(tested, tree.feature).astype(np.uint32),
            np.where(is_leaf, np.inf, tree.threshold),
            tree.missing_branch * ~is_leaf,
            (tree.child_start[:-1] + np.cumsum(is_leaf) - is_leaf).astype(np.uint32),
            np.insert(tree.child_ids, tree.child_start[:-1][is_leaf], ids[is_leaf]).astype(np.uint32),
            tree.route_start,
            tree.route_code,
            tree.route_branch,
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
    leaves = np.zeros(len(positions), np.int64)
    if not nodes.is_leaf[0]:
        lanes = np.empty((3, _ABREAST), np.uint32)
        for start in range(0, len(positions), _ABREAST):
            part = slice(start, start + _ABREAST)
            _descend_abreast(nodes, block, positions[part], leaves[part], lanes)
    return leaves


@step
def _descend_abreast(nodes: _Nodes, block: Array, positions: Array, leaves: Array, lanes: Array) -> None:
    """Every row takes one step before any takes the next, so that none waits for its own loads."""
    index, position, reached, n_moving = lanes[0], lanes[1], lanes[2], len(positions)
    for lane in range(n_moving):
        index[lane], position[lane], reached[lane] = lane, positions[lane], 0
    while n_moving:
        for _ in range(_STEPS_BETWEEN_CHECKS):
            for lane in range(n_moving):
                node = reached[lane]
                branch = _branch(nodes, node, block[nodes.place[node], position[lane]])
                reached[lane] = nodes.child_ids[np.uint32(nodes.child_start[node] + branch)]
        still = np.uint32(0)
        for lane in range(n_moving):
            node, row, place = reached[lane], index[lane], position[lane]
            goes_on = np.uint32(not nodes.is_leaf[node])
            leaves[row], index[still], position[still], reached[still] = node, row, place, node
            still += goes_on
        n_moving = int(np.int64(still))


@kernel
def _spread(nodes: _Nodes, node_share: Array, block: Array, positions: Array) -> tuple[Array, Array, Array]:
    visited, leaves, shares = [0][:0], [0][:0], [0.0][:0]
    pending = [(0, 1.0)][:0]
    for position in positions:
        pending.append((0, 1.0))
        while len(pending):
            node, share = pending.pop()
            if nodes.is_leaf[node]:
                visited.append(position)
                leaves.append(node)
                shares.append(share)
                continue
            first = np.int64(nodes.child_start[node])
            branch = _branch(nodes, node, block[nodes.place[node], position])
            if branch != BLEND:
                pending.append((int(np.int64(nodes.child_ids[first + branch])), share))
                continue
            for index in range(np.int64(nodes.child_start[node + 1]) - 1, first - 1, -1):
                child = int(np.int64(nodes.child_ids[index]))
                if node_share[child] > 0:
                    pending.append((child, share * node_share[child]))
    return np.array(visited), np.array(leaves), np.array(shares)


@kernel
def _add(answers: Array, position: Array, value: Array, leaf: Array, share: Array) -> None:
    for visit in range(len(position)):
        for each in range(answers.shape[1]):
            answers[position[visit], each] += share[visit] * value[leaf[visit], each]
