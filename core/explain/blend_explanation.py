"""The explanation of a blend: each rule that took part, and what they share."""

from collections.abc import Iterator
from typing import Any

from whytree.core.explain.blending import Blend
from whytree.core.explain.formulas import formula_of
from whytree.core.explain.merging import Merged, merged_paths
from whytree.core.explain.steps import Step, StepInto, unknown_as
from whytree.core.explain.wording import wording_for
from whytree.core.tree.binding import BoundRow
from whytree.core.tree.conditions import Condition
from whytree.core.tree.model import Model
from whytree.core.tree.routing import Route


def explain_blend(
    model: Model, blend: Blend, row: BoundRow, step_into: StepInto, lang: str
) -> dict[str, Any]:
    wording, trees = wording_for(lang), len(blend.routes)
    parts: list[dict[str, Any]] = [
        {"weight": route.leaves[leaf] / trees, "tree": tree, "rule_id": leaf, "text": text}
        for tree, route in enumerate(blend.routes)
        for leaf, text in _rule_texts(model, tree, route, row, step_into, lang)
    ]
    parts.sort(key=lambda part: -part["weight"])
    shared = list(_shared_steps(blend.routes, step_into, lang))
    unknowns = [
        wording.unknown(model.schema.features[each], unknown_as(row, each)) for each in blend.unknowns
    ]
    clauses = [step.text_for(row, wording) for step in shared]
    return {
        "text": wording.blend(model.prediction(blend.value), len(parts), trees, unknowns, clauses),
        "rule_id": None,
        "support": None,
        "path": [step.taken_by(row) for step in shared],
        "blend": parts,
    }


def _shared_steps(routes: list[Route], step_into: StepInto, lang: str) -> Iterator[Step]:
    for nodes in zip(*(route.trunk[1:] for route in routes), strict=False):
        first = step_into(0, nodes[0], lang)
        if any(step_into(tree, node, lang).condition != first.condition for tree, node in enumerate(nodes)):
            return
        yield first


def _rule_texts(
    model: Model, tree_index: int, route: Route, row: BoundRow, step_into: StepInto, lang: str
) -> Iterator[tuple[int, str]]:
    """Merged per feature, or the texts of a deep tree would grow with the square of its depth."""
    tree, wording, forks = model.trees[tree_index], wording_for(lang), set(route.forks)

    def condition_of(node: int) -> Condition:
        step = step_into(tree_index, node, lang)
        if forks and int(tree.parent[node]) in forks and unknown_as(row, step.index) is None:
            # A category that the split does not list is divided too, and meets no branch's condition.
            category = step.feature.categories[int(row.values[step.index])]
            return Condition(step.feature.name, "in", (category,), False)
        return step.condition

    def text_of(merged: Merged) -> str:
        feature, also = model.schema.features[merged.index], unknown_as(row, merged.index)
        conditions = merged.allowed.conditions(feature.name)
        return wording.conjunction.join([wording.clause(each, feature, also) for each in conditions])

    texts: dict[Merged, str] = {}
    for leaf, path in merged_paths(tree, route.nodes, condition_of):
        texts = {each: texts.get(each) or text_of(each) for each in path}
        conclusion = formula_of(model, tree, leaf) or model.prediction(tree.value[leaf])
        yield leaf, wording.rule(texts.values(), conclusion, row.values)
