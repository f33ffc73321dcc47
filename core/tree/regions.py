"""A tree as geometry: which values of a feature can reach each node."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.model import Model
from whytree.core.tree.tree import PRESENCE, Tree

MIXED = -1


class Region(NamedTuple):
    """Some values of one feature. A value that a split divides among its branches is in none of theirs."""

    above: float
    at_most: float
    members: int  # a bit per category code; for a number, 1. With none, no known value is in the region
    missing: bool

    def __and__(self, other: "Region") -> "Region":
        above, at_most = max(self.above, other.above), min(self.at_most, other.at_most)
        members = self.members & other.members if above < at_most else 0
        return Region(above, at_most, members, self.missing and other.missing)

    def categories(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name, bit in zip(names, f"{self.members:b}"[::-1], strict=False) if bit == "1")

    def overlaps(self, other: "Region") -> bool:
        if self.missing and other.missing:
            return True
        return (
            bool(self.members & other.members) and self.above < other.at_most and other.above < self.at_most
        )


ANYTHING = Region(-math.inf, math.inf, -1, True)


class Regions:
    """Worked out for each node on first use."""

    def __init__(self, model: Model, tree: Tree) -> None:
        self._model, self._tree = model, tree
        self._regions: list[Region | None] = [ANYTHING] + [None] * (tree.n_nodes - 1)
        self._splits: list[tuple[int, list[tuple[int, Region]]] | None] = [None] * tree.n_nodes

    def split(self, node: int) -> tuple[int, list[tuple[int, Region]]]:
        """The feature that the node tests, and each child with what its whole path allows of that feature."""
        split = self._splits[node]
        if split is None:
            children = [(child, self.into(child)) for child in self._tree.children(node)]
            split = self._splits[node] = int(self._tree.feature[node]), children
        return split

    def into(self, node: int) -> Region:
        """What the path to the node allows of the feature that its parent tests."""
        chain = []
        while (region := self._regions[node]) is None:
            chain.append(node)
            node = int(self._tree.earlier_test[node])
        for node in reversed(chain):
            region = self._regions[node] = region & self._own(node)
        return region

    def box(self, node: int) -> dict[int, Region]:
        """What the path to the node allows of each feature that it tests."""
        parent, feature = self._links
        box: dict[int, Region] = {}
        while node:
            if feature[parent[node]] not in box:
                box[feature[parent[node]]] = self.into(node)
            node = parent[node]
        return box

    @cached_property
    def _links(self) -> tuple[list[int], list[int]]:
        return self._tree.parent.tolist(), self._tree.feature.tolist()

    @cached_property
    def outcome(self) -> list[int]:
        """Per node, the class that every leaf below it answers, or MIXED."""
        first, is_uniform = self._tree.shared_answers(self._model.choose(self._tree.value))
        outcomes: list[int] = np.where(is_uniform, first, MIXED).tolist()
        return outcomes

    def _own(self, node: int) -> Region:
        tree = self._tree
        parent, branch = tree.parent[node], tree.branch[node]
        threshold, missing = float(tree.threshold[parent]), bool(branch == tree.missing_branch[parent])
        n_categories = len(self._model.schema.features[tree.feature[parent]].categories)
        every = (1 << max(1, n_categories)) - 1
        if threshold == PRESENCE:
            return Region(-math.inf, math.inf, 0 if branch else every, missing)
        if not math.isnan(threshold):
            return (
                Region(threshold, math.inf, 1, missing)
                if branch
                else Region(-math.inf, threshold, 1, missing)
            )
        span = slice(tree.route_start[parent], tree.route_start[parent + 1])
        is_member = np.full(n_categories, missing)
        is_member[tree.route_code[span]] = tree.route_branch[span] == branch
        return Region(-math.inf, math.inf, bits_of(is_member), missing)


def bits_of(flags: Array) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
