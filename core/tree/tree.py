"""One tree, as parallel arrays indexed by node id. Ids count from 0 in preorder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.formulas import Formulas

LEAF = -1
NO_PARENT = -1
# As a threshold, it sends every known value down the first branch and missing ones down the second.
PRESENCE = np.inf
# As a missing branch, it sends a missing value down every branch, each with its `share`.
BLEND = -1


@dataclass(frozen=True, eq=False)
class Tree:
    """A node's branches are its children, in the order of their ids.

    A number goes down the first branch when `x <= threshold`. A category split has a NaN threshold
    and lists its routes: sorted category codes, each with its branch. A missing value, and any
    category that is not listed, takes `missing_branch`. A branch that no training row took has a
    weight of 0 and its parent's value.
    """

    parent: Array  # int32
    feature: Array  # int32: an index into the schema, or LEAF
    threshold: Array  # float64
    missing_branch: Array  # int32
    saw_missing: Array  # bool: training had blanks in the tested feature at this node
    route_start: Array  # int64, one longer than the nodes: each node's span of the next two arrays
    route_code: Array  # int32
    route_branch: Array  # int32
    samples: Array  # float64: training rows, of which a blend makes fractions
    weight: Array  # float64: their summed weight
    impurity: Array  # float64
    value: Array  # float64, a row per node: the class probabilities, or the one predicted number
    formulas: Formulas | None = None  # if given, they answer in place of `value`
    observed: Array | None = None  # `in_training`, where it is not `value`

    @property
    def n_nodes(self) -> int:
        return len(self.parent)

    @property
    def in_training(self) -> Array:
        """As `value`, of the training rows alone."""
        return self.value if self.observed is None else self.observed

    @cached_property
    def is_leaf(self) -> Array:
        return np.asarray(self.feature == LEAF)

    @cached_property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @cached_property
    def child_start(self) -> Array:
        """Each node's span of `child_ids`."""
        return np.concatenate(([0], np.cumsum(np.bincount(self.parent[1:], minlength=self.n_nodes))))

    @cached_property
    def child_ids(self) -> Array:
        return (np.argsort(self.parent[1:], kind="stable") + 1).astype(np.int32)

    @cached_property
    def branch(self) -> Array:
        """Which of its parent's branches each node is."""
        branch = np.zeros(self.n_nodes, np.int32)
        branch[self.child_ids] = np.arange(self.n_nodes - 1) - self.child_start[self.parent[self.child_ids]]
        return branch

    @cached_property
    def depth(self) -> Array:
        # Pointer doubling: log(depth) passes, however deep the tree is.
        depth = (self.parent != NO_PARENT).astype(np.int32)
        ancestor = np.maximum(self.parent, 0)
        while ancestor.any():
            depth, ancestor = depth + depth[ancestor], ancestor[ancestor]
        return np.asarray(depth)

    @property
    def max_depth(self) -> int:
        return int(self.depth.max())

    @cached_property
    def gain(self) -> Array:
        """The fall in weighted impurity that each node's split brings; 0 for a leaf."""
        loss = self.weight * self.impurity
        below = np.bincount(self.parent[1:], loss[1:], self.n_nodes)
        return np.where(self.is_leaf, 0.0, np.maximum(loss - below, 0.0))

    @cached_property
    def share(self) -> Array:
        """Each node's part of its parent's training weight."""
        above = np.bincount(self.parent[1:], self.weight[1:], self.n_nodes)[self.parent[1:]]
        return np.concatenate(([1.0], self.weight[1:] / np.where(above > 0, above, 1.0)))

    @cached_property
    def blends(self) -> bool:
        return bool((self.missing_branch == BLEND).any())

    @cached_property
    def end(self) -> Array:
        """One past the last id in each node's subtree."""
        last = np.arange(self.n_nodes)
        last[~self.is_leaf] = self.child_ids[self.child_start[1:][~self.is_leaf] - 1]
        while not self.is_leaf[last].all():
            last = last[last]
        return last + 1

    @cached_property
    def tested(self) -> Array:
        """The features that an answer can depend on, ascending."""
        used = self.feature[~self.is_leaf]
        if self.formulas is not None:
            in_a_leaf = self.formulas.coefficients[self.is_leaf].any(axis=0)
            used = np.concatenate((used, self.formulas.features[in_a_leaf]))
        return np.flatnonzero(np.bincount(used))

    @cached_property
    def earlier_test(self) -> Array:
        """Per node, the nearest above it whose parent tests the feature that its own parent does; or 0."""
        tested, parents = self.feature[self.parent].tolist(), self.parent.tolist()
        earlier, path = [0] * self.n_nodes, [0]
        latest: dict[int, int] = {}
        for node in range(1, self.n_nodes):
            while path[-1] != parents[node]:
                left = path.pop()
                latest[tested[left]] = earlier[left]
            earlier[node], latest[tested[node]] = latest.get(tested[node], 0), node
            path.append(node)
        return np.array(earlier)

    def sum_of_leaves(self, amounts: Array) -> Array:
        """Per node, the sum of `amounts` over the leaves of its subtree."""
        running = np.concatenate(([0], np.cumsum(np.where(self.is_leaf, amounts, 0))))
        return np.asarray(running[self.end] - running[:-1])

    def shared_answers(self, answers: Array) -> tuple[Array, Array]:
        """Per node, the answer of its first leaf, and whether all its leaves give that one."""
        leaves = np.flatnonzero(self.is_leaf)
        given = answers[leaves].reshape(len(leaves), -1)
        turns = np.concatenate(([0], np.cumsum((given[1:] != given[:-1]).any(axis=1))))
        first, last = np.searchsorted(leaves, np.arange(self.n_nodes)), np.searchsorted(leaves, self.end - 1)
        return answers[leaves[first]], turns[first] == turns[last]

    def children(self, node: int) -> list[int]:
        ids: list[int] = self.child_ids[self.child_start[node] : self.child_start[node + 1]].tolist()
        return ids

    def routes(self, node: int) -> dict[int, int]:
        """The branch of each category code that the node lists."""
        span = slice(self.route_start[node], self.route_start[node + 1])
        return dict(zip(self.route_code[span].tolist(), self.route_branch[span].tolist(), strict=True))

    def path_to(self, node: int) -> list[int]:
        """The nodes from the root to `node`, both included."""
        path = [node]
        while path[-1]:
            path.append(int(self.parent[path[-1]]))
        return path[::-1]

    def answering(self, answers: Array) -> "Tree":
        """The tree whose leaves give their rows of `answers`. A node above has the mean of its leaves."""
        sums = np.where(self.is_leaf[:, None], answers * self.weight[:, None], 0.0)
        for node in range(self.n_nodes - 1, 0, -1):
            sums[self.parent[node]] += sums[node]
        splits, value = ~self.is_leaf, answers.copy()
        value[splits] = sums[splits] / self.weight[splits, None]
        return replace(self, value=value, observed=self.in_training)

    def cut(self, at: Array) -> "Tree":
        """The tree in which each node marked in `at` is a leaf."""
        dropped = np.concatenate(([False], at[self.parent[1:]]))
        ancestor = np.maximum(self.parent, 0)
        while ancestor.any():
            dropped, ancestor = dropped | dropped[ancestor], ancestor[ancestor]
        return self.rearranged(np.flatnonzero(~dropped), self.is_leaf | at)

    def rearranged(self, order: Array, is_leaf: Array) -> "Tree":
        """The nodes listed in `order`, which must be a preorder, under new ids."""
        new_id = np.full(self.n_nodes + 1, NO_PARENT, np.int32)
        new_id[order] = np.arange(len(order))
        splits = ~is_leaf[order]
        route_counts = np.diff(self.route_start)[order] * splits
        route_start = np.concatenate(([0], np.cumsum(route_counts)))
        kept = np.repeat(self.route_start[order] - route_start[:-1], route_counts) + np.arange(
            route_start[-1]
        )
        return Tree(
            parent=new_id[self.parent[order]],
            feature=np.where(splits, self.feature[order], np.int32(LEAF)),
            threshold=np.where(splits, self.threshold[order], np.nan),
            missing_branch=self.missing_branch[order] * splits,
            saw_missing=self.saw_missing[order] & splits,
            route_start=route_start,
            route_code=self.route_code[kept],
            route_branch=self.route_branch[kept],
            samples=self.samples[order],
            weight=self.weight[order],
            impurity=self.impurity[order],
            value=self.value[order],
            formulas=self.formulas and self.formulas.of_nodes(order),
            observed=None if self.observed is None else self.observed[order],
        )


def route_arrays(routes: Sequence[Mapping[int, int]]) -> dict[str, Any]:
    """A tree's three arrays of routes, from each node's branch by category code."""
    pairs = np.array([pair for each in routes for pair in sorted(each.items())], np.int32).reshape(-1, 2)
    starts = np.cumsum([0, *map(len, routes)], dtype=np.int64)
    return {"route_start": starts, "route_code": pairs[:, 0].copy(), "route_branch": pairs[:, 1].copy()}
