"""One tree, as parallel arrays indexed by node id. Ids count from 0 in preorder."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whytree.core.table.table import Array

LEAF = -1
NO_PARENT = -1
# As a threshold, it sends every known value down the first branch and missing ones down the second.
PRESENCE = np.inf


@dataclass(frozen=True, eq=False)
class Tree:
    """A node's branches are its children, in the order of their ids.

    A number goes down the first branch when `x <= threshold`. A category split has a NaN threshold
    and lists its routes: sorted category codes, each with its branch. A missing value, and any
    category that is not listed, takes `missing_branch`.
    """

    parent: Array  # int32
    feature: Array  # int32: an index into the schema, or LEAF
    threshold: Array  # float64
    missing_branch: Array  # int32
    saw_missing: Array  # bool: training had blanks in the tested feature at this node
    route_start: Array  # int64, one longer than the nodes: each node's span of the next two arrays
    route_code: Array  # int32
    route_branch: Array  # int32
    samples: Array  # float64: training rows
    weight: Array  # float64: their summed weight
    impurity: Array  # float64
    value: Array  # float64, a row per node: the class probabilities, or the one predicted number

    @property
    def n_nodes(self) -> int:
        return len(self.parent)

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

    def levels(self) -> Iterator[Array]:
        """The ids at each depth, from the root down."""
        order = np.argsort(self.depth, kind="stable")
        yield from np.split(order, np.cumsum(np.bincount(self.depth))[:-1])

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
        )
