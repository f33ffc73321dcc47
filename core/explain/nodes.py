"""A tree's nodes in the user's own names and values."""

from collections.abc import Sequence
from typing import Any

from whytree.core.explain.formulas import formula_of
from whytree.core.problems import InputError
from whytree.core.table.numbers import json_number
from whytree.core.table.table import Array
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.lines import lines_of
from whytree.core.tree.model import Model
from whytree.core.tree.tree import LEAF, Tree


def nodes(model: Model, tree: int = 0, only: Sequence[int] | None = None) -> list[dict[str, Any]]:
    """Root first, in preorder. `condition` leads into a node, and `feature` is what it splits on."""
    chosen = tree_of(model, tree)
    features, parents, tested = model.schema.features, chosen.parent.tolist(), chosen.feature.tolist()
    lines = {each.leaf: each.id for each in lines_of(model) if each.tree == tree} if model.points else {}
    return [
        {
            "id": node,
            "parent": parents[node] if node else None,
            "condition": condition_into(chosen, model.schema, node).to_json() if node else None,
            "feature": None if tested[node] == LEAF else features[tested[node]].name,
            "children": chosen.children(node),
            "samples": support(chosen, node),
            "impurity": float(chosen.impurity[node]),
            **outcome(model, chosen, node),
            **({"line": lines.get(node)} if lines else {}),
        }
        for node in (range(chosen.n_nodes) if only is None else only)
    ]


def tree_of(model: Model, tree: int) -> Tree:
    if not 0 <= tree < len(model.trees):
        raise InputError(f"There is no tree {tree}. Choose from 0 to {len(model.trees) - 1}.", "tree")
    return model.trees[tree]


def answer_of(model: Model, value: Array) -> dict[str, Any]:
    """`prediction` and `probabilities`. A regression has None for the latter."""
    probabilities = dict(zip(model.classes, value.tolist(), strict=True)) if model.classes else None
    return {"prediction": model.prediction(value), "probabilities": probabilities}


def outcome(model: Model, tree: Tree, node: int) -> dict[str, Any]:
    """What the node answers. A model tree adds the `formula`, which answers in place of `prediction`."""
    fields = _points_at(model, tree, node) if model.points else answer_of(model, tree.value[node])
    if model.classes:
        counts = (tree.in_training[node] * tree.samples[node]).tolist()
        fields["class_counts"] = {
            name: json_number(float(f"{count:.12g}"))
            for name, count in zip(model.classes, counts, strict=True)
        }
    if formula := formula_of(model, tree, node):
        fields["formula"] = formula.to_json()
    return fields


def _points_at(model: Model, tree: Tree, node: int) -> dict[str, Any]:
    """No node of a scorecard answers on its own, and only a leaf gives points."""
    assert model.points
    points = model.points.amount(float(tree.value[node, 0])) if tree.is_leaf[node] else None
    fields: dict[str, Any] = {"prediction": None, "probabilities": None, "points": points}
    return fields if model.classes else fields | {"mean": float(tree.in_training[node, 0])}


def support(tree: Tree, node: int) -> int | float:
    """How many training rows reached the node."""
    return json_number(float(tree.samples[node]))
