"""All of a path's tests of one feature, as the fewest conditions that say the same."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from whytree.core.tree.conditions import Condition
from whytree.core.tree.regions import Region
from whytree.core.tree.schema import Bound, Feature
from whytree.core.tree.tree import Tree


@dataclass(frozen=True, slots=True)
class Allowed:
    """The values of one feature that pass every test so far. A bound that is None is open."""

    above: Bound | None = None
    at_most: Bound | None = None
    categories: tuple[str, ...] | None = None
    present: bool = True
    missing: bool = True
    missing_share: float = 0.0

    @classmethod
    def within(cls, region: Region, feature: Feature) -> "Allowed":
        above, at_most = (feature.bound(bound) if math.isfinite(bound) else None for bound in region[:2])
        categories = region.categories(feature.categories) if feature.categories else None
        return cls(above, at_most, categories, bool(region.members), region.missing)

    def narrowed(self, condition: Condition) -> "Allowed":
        above, at_most, categories, value = self.above, self.at_most, self.categories, condition.value
        if isinstance(value, tuple):
            categories = value if categories is None else tuple(filter(set(value).__contains__, categories))
        elif value is not None and condition.op == ">":
            above = value if above is None else max(above, value)
        elif value is not None:
            at_most = value if at_most is None else min(at_most, value)
        present = self.present and condition.op != "missing" and categories != ()
        missing = self.missing and condition.or_missing
        before = 1.0 if self.missing else self.missing_share
        share = 0.0 if missing else before * (1.0 if condition.or_missing else condition.missing_share)
        return Allowed(above, at_most, categories, present, missing, share)

    def conditions(self, feature: str) -> list[Condition]:
        missing = self.missing, self.missing_share
        if not self.present and any(missing):
            return [Condition(feature, "missing", None, *missing)]
        if not self.present:
            return [Condition(feature, "missing", None, True), Condition(feature, "present", None, False)]
        conditions = []
        if self.categories is not None:
            conditions.append(Condition(feature, "in", self.categories, *missing))
        if self.above is not None:
            conditions.append(Condition(feature, ">", self.above, *missing))
        if self.at_most is not None:
            conditions.append(Condition(feature, "<=", self.at_most, *missing))
        return conditions or [Condition(feature, "present", None, False)]


@dataclass(frozen=True, eq=False)
class Merged:
    """What a path says of one feature. The leaves below its last test share this object."""

    index: int
    allowed: Allowed
    saw_missing: bool


def merged_paths(
    tree: Tree, nodes: Iterable[int], condition_of: Callable[[int], Condition]
) -> Iterator[tuple[int, list[Merged]]]:
    """Each leaf among `nodes`, with its path. `nodes` ascend, and hold the ancestors of each."""
    merged: dict[int, Merged] = {}
    # For each step of the current path, its feature and what was known of that feature before.
    undo: list[tuple[int, Merged | None]] = []
    for node in nodes:
        if node:
            depth, parent = int(tree.depth[node]), int(tree.parent[node])
            while len(undo) >= depth:
                index, before = undo.pop()
                if before is None:
                    del merged[index]
                else:
                    merged[index] = before
            index = int(tree.feature[parent])
            undo.append((index, merged.get(index)))
            before = merged.get(index, _UNTESTED)
            saw_missing = before.saw_missing or bool(tree.saw_missing[parent])
            merged[index] = Merged(index, before.allowed.narrowed(condition_of(node)), saw_missing)
        if tree.is_leaf[node]:
            yield node, list(merged.values())


_UNTESTED = Merged(-1, Allowed(), False)
