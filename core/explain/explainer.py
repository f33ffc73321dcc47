"""Answers one row, with the path that led to the answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from whytree.core.explain.nodes import outcome, support
from whytree.core.explain.wording import Wording, wording_for
from whytree.core.problems import Caveat, unknown
from whytree.core.table.numbers import json_number
from whytree.core.tree.binding import Binder, BoundRow
from whytree.core.tree.conditions import Condition, condition_into
from whytree.core.tree.model import Model
from whytree.core.tree.routing import Router
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import Tree

LEVELS = ("standard", "full", "none")

# The bound on the cache, in steps of about a kilobyte. So many listed categories weigh as one step.
_CACHED_STEPS = 20_000
_CATEGORIES_PER_STEP = 20


@dataclass(frozen=True, slots=True)
class _Step:
    index: int
    feature: Feature
    condition: Condition
    fields: dict[str, Any]
    text: str


@dataclass(frozen=True, slots=True)
class _Leaf:
    """All of an answer that does not depend on the row. `text` is for a row with nothing missing."""

    id: int
    steps: list[_Step]
    tested: tuple[int, ...]
    prediction: str | float
    probabilities: dict[str, float] | None
    support: int | float
    text: str


class Explainer:
    """Make one per model and keep it. Threads may share it."""

    def __init__(self, model: Model) -> None:
        [tree] = model.trees
        self.model = model
        self._binder = Binder(model)
        self._router = Router(tree)
        widest = max((len(model.schema.features[index].categories) for index in model.tested), default=0)
        steps = max(1, _CACHED_STEPS // (1 + widest // _CATEGORIES_PER_STEP))
        step_into = lru_cache(steps)(partial(_step_into, model, tree))
        self._leaf = lru_cache(1 + steps // (1 + tree.max_depth))(partial(_leaf, model, tree, step_into))

    def answer(
        self, features: Mapping[str, object], *, explain: str = "standard", lang: str = "en"
    ) -> dict[str, Any]:
        """`{prediction, probabilities, warnings, explanation}`, ready for JSON and the caller's to keep."""
        if explain not in LEVELS:
            raise unknown("level of explanation", explain, LEVELS, "explain")
        wording = wording_for(lang)
        row = self._binder.bind(features)
        values = row.values
        leaf = self._leaf(self._router.leaf(values), lang)
        unknowns = [index for index in leaf.tested if values[index] != values[index]]
        for index in unknowns:
            if index not in row.unseen:
                name = self.model.schema.features[index].name
                row.warnings.append(Caveat("missing_value", name, wording.missing_value.format(name=name)))
        explanation = None
        if explain != "none":
            explanation = {
                "text": _text_with_unknowns(leaf, row, wording) if unknowns else leaf.text,
                "rule_id": leaf.id,
                "support": leaf.support,
                "path": [_taken(step, row) for step in leaf.steps],
            }
        return {
            "prediction": leaf.prediction,
            "probabilities": None if leaf.probabilities is None else leaf.probabilities.copy(),
            "warnings": [warning.to_json() for warning in row.warnings],
            "explanation": explanation,
        }


def _step_into(model: Model, tree: Tree, node: int, lang: str) -> _Step:
    index = int(tree.feature[tree.parent[node]])
    feature = model.schema.features[index]
    condition = condition_into(tree, model.schema, node)
    return _Step(index, feature, condition, condition.to_json(), wording_for(lang).clause(condition, feature))


def _leaf(model: Model, tree: Tree, step_into: Callable[[int, str], _Step], leaf: int, lang: str) -> _Leaf:
    steps = [step_into(node, lang) for node in tree.path_to(leaf)[1:]]
    answer = outcome(model, tree, leaf)
    return _Leaf(
        id=leaf,
        steps=steps,
        tested=tuple(dict.fromkeys(step.index for step in steps)),
        support=support(tree, leaf),
        text=wording_for(lang).rule([step.text for step in steps], answer["prediction"]),
        **answer,
    )


def _taken(step: _Step, row: BoundRow) -> dict[str, Any]:
    """The step's condition, and the value that met it."""
    taken = step.fields.copy()
    if step.condition.op == "in":
        taken["value"] = taken["value"].copy()
    value = row.values[step.index]
    if value == value:
        categories = step.feature.categories
        taken["actual"] = categories[int(value)] if categories else json_number(value)
    elif step.index in row.unseen:
        taken["actual"], taken["unseen"] = row.unseen[step.index], True
    else:
        taken["actual"] = None
    return taken


def _text_with_unknowns(leaf: _Leaf, row: BoundRow, wording: Wording) -> str:
    def clause(step: _Step) -> str:
        if row.values[step.index] == row.values[step.index]:
            return step.text
        return wording.clause(
            step.condition, step.feature, "unseen" if step.index in row.unseen else "missing"
        )

    return wording.rule(map(clause, leaf.steps), leaf.prediction)
