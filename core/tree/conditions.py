"""The test that leads into a node, in the user's own names and values."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from whytree.core.table.numbers import json_number
from whytree.core.tree.schema import Bound, Schema
from whytree.core.tree.tree import BLEND, PRESENCE, Tree

Op = Literal["<=", ">", "in", "missing", "present"]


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
    """What a row at the node's parent must meet to come to `node`, which is not the root."""
    parent, branch = int(tree.parent[node]), int(tree.branch[node])
    feature = schema.features[tree.feature[parent]]
    threshold = float(tree.threshold[parent])
    or_missing = branch == int(tree.missing_branch[parent])
    share = float(tree.share[node]) if tree.missing_branch[parent] == BLEND else 0.0
    if threshold == PRESENCE:
        return Condition(feature.name, "missing" if or_missing else "present", None, or_missing)
    if not math.isnan(threshold):
        return Condition(feature.name, ">" if branch else "<=", feature.bound(threshold), or_missing, share)
    span = slice(tree.route_start[parent], tree.route_start[parent + 1])
    codes, branches = tree.route_code[span], tree.route_branch[span]
    if or_missing:
        elsewhere = set(codes[branches != branch].tolist())
        members = [name for code, name in enumerate(feature.categories) if code not in elsewhere]
    else:
        members = [feature.categories[code] for code in codes[branches == branch].tolist()]
    return Condition(feature.name, "in", tuple(members), or_missing, share)
