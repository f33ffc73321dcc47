"""A tree as a rule set: one rule per leaf, with its conditions merged per feature."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from whytree.core.explain.merging import Allowed
from whytree.core.explain.nodes import outcome, support, tree_of
from whytree.core.explain.wording import ENGLISH, Also
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.model import Model
from whytree.core.tree.tree import Tree


@dataclass(frozen=True, slots=True)
class _Merged:
    """What a path says of one feature. It is worded once, for all the leaves below."""

    allowed: Allowed
    saw_missing: bool
    conditions: list[dict[str, Any]]
    text: str


_UNTESTED = _Merged(Allowed(), False, [], "")


def rules(model: Model, tree: int = 0) -> Iterator[dict[str, Any]]:
    """In the order of the leaves' ids. Rules share their condition objects, so do not change them."""
    return _rules(model, tree_of(model, tree))


def _rules(model: Model, tree: Tree) -> Iterator[dict[str, Any]]:
    merged: dict[int, _Merged] = {}
    # For each step of the current path, its feature and what was known of that feature before.
    undo: list[tuple[int, _Merged]] = []
    for node, (depth, is_leaf) in enumerate(zip(tree.depth.tolist(), tree.is_leaf.tolist(), strict=True)):
        if node:
            while len(undo) >= depth:
                index, before = undo.pop()
                if before is _UNTESTED:
                    del merged[index]
                else:
                    merged[index] = before
            index = int(tree.feature[tree.parent[node]])
            before = merged.get(index, _UNTESTED)
            undo.append((index, before))
            merged[index] = _with_step(before, model, tree, node)
        if is_leaf:
            answer = outcome(model, tree, node)
            yield {
                "id": node,
                "conditions": [condition for each in merged.values() for condition in each.conditions],
                **answer,
                "support": support(tree, node),
                "text": ENGLISH.rule([each.text for each in merged.values()], answer["prediction"]),
            }


def _with_step(before: _Merged, model: Model, tree: Tree, node: int) -> _Merged:
    parent = tree.parent[node]
    feature = model.schema.features[tree.feature[parent]]
    allowed = before.allowed.narrowed(condition_into(tree, model.schema, node))
    saw_missing = before.saw_missing or bool(tree.saw_missing[parent])
    conditions = allowed.conditions(feature.name)
    also: Also = "missing" if saw_missing else None
    text = ENGLISH.conjunction.join([ENGLISH.clause(each, feature, also) for each in conditions])
    return _Merged(allowed, saw_missing, [each.to_json() for each in conditions], text)
