"""The test that leads into a node, in the user's own names and values."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from whytree.core.table.numbers import json_number
from whytree.core.tree.schema import Bound, Schema
from whytree.core.tree.tree import BLEND, PRESENCE, Tree

# A split has only the first five. The rest are for rules that are written by hand.
Op = Literal["<=", ">", "in", "missing", "present", "<", ">=", "not in"]


@dataclass(frozen=True)
class Condition:
    """A missing value, or a category never seen, meets it exactly when `or_missing` is true.

    Below a split that blends, `or_missing` is false, and `missing_share` of such a row comes this way.
    """

    feature: str
    op: Op
    value: Bound | tuple[str, ...] | None
    or_missing: bool
    missing_share: float = 0.0

    def to_json(self) -> dict[str, Any]:
        value: object = self.value
        if isinstance(self.value, tuple):
            value = list(self.value)
        elif isinstance(self.value, float):
            value = json_number(self.value)
        fields = {"feature": self.feature, "op": self.op, "value": value, "or_missing": self.or_missing}
        return fields | {"missing_share": self.missing_share} if self.missing_share else fields


def condition_into(tree: Tree, schema: Schema, node: int) -> Condition:
    """What a row at the node's parent must meet to come to `node`, which is not the root.

    It lists no category that a test further up has ruled out.
    """
    parent, branch = int(tree.parent[node]), int(tree.branch[node])
    feature = schema.features[tree.feature[parent]]
    threshold = float(tree.threshold[parent])
    or_missing = branch == int(tree.missing_branch[parent])
    share = float(tree.share[node]) if tree.missing_branch[parent] == BLEND else 0.0
    if threshold == PRESENCE:
        return Condition(feature.name, "missing" if or_missing else "present", None, or_missing)
    if not math.isnan(threshold):
        return Condition(feature.name, ">" if branch else "<=", feature.bound(threshold), or_missing, share)
    codes = _codes_into(tree, node, len(feature.categories))
    reaching, below = codes, parent
    while below:
        above = int(tree.parent[below])
        if tree.feature[above] == tree.feature[parent] and math.isnan(tree.threshold[above]):
            reaching = reaching & _codes_into(tree, below, len(feature.categories), in_part=True)
        below = above
    if or_missing and not reaching:
        return Condition(feature.name, "missing", None, True)
    # An imported tree may have a branch that nothing reaches.
    members = tuple(feature.categories[code] for code in sorted(reaching or codes))
    return Condition(feature.name, "in", members, or_missing, share)


def _codes_into(tree: Tree, node: int, n_categories: int, *, in_part: bool = False) -> set[int]:
    """The categories that the parent's split sends to `node`. An unlisted one goes as if missing."""
    parent, branch = int(tree.parent[node]), int(tree.branch[node])
    span = slice(tree.route_start[parent], tree.route_start[parent + 1])
    codes, branches = tree.route_code[span], tree.route_branch[span]
    if tree.missing_branch[parent] == branch or (in_part and tree.missing_branch[parent] == BLEND):
        return set(range(n_categories)).difference(codes[branches != branch].tolist())
    return set(codes[branches == branch].tolist())
