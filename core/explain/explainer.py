"""Answers one row, with the path that led to the answer."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import orjson

from whytree.core.explain.blend_explanation import explain_blend
from whytree.core.explain.blending import Blend, blend_of
from whytree.core.explain.formulas import Formula, formula_of
from whytree.core.explain.layers import Layers
from whytree.core.explain.memory import most_kept
from whytree.core.explain.nodes import answer_of, support
from whytree.core.explain.steps import Step, StepInto, step_into
from whytree.core.explain.templates import Template
from whytree.core.explain.wording import wording_for
from whytree.core.problems import Caveat, unknown
from whytree.core.tree.binding import Binder, BoundRow
from whytree.core.tree.column_binding import ColumnBinder
from whytree.core.tree.model import Model
from whytree.core.tree.routing import Router
from whytree.core.tree.tree import BLEND

LEVELS = ("standard", "full", "none")


@dataclass(frozen=True, slots=True)
class _Leaf:
    """All of an answer that does not depend on the row. `text` is for nothing missing and no formula."""

    id: int
    steps: list[Step]
    tested: tuple[int, ...]
    prediction: str | float
    probabilities: dict[str, float] | None
    formula: Formula | None
    support: int | float
    text: str
    templates: dict[str, Template] = field(default_factory=dict)  # by level


class Explainer:
    """Make one per model and keep it. Threads may share it."""

    def __init__(self, model: Model, markers: Sequence[str] = ()) -> None:
        self.model = model
        self._binder = Binder(model, markers)
        self._column_binder = ColumnBinder(model, self._binder)
        self._routers = [Router(tree) for tree in model.trees]
        steps, leaves = most_kept(model)
        # None refers to `self`, so an explainer that is dropped is freed at once.
        self._step_into = lru_cache(steps)(partial(step_into, model))
        self._layers = Layers(model, self._step_into)
        self._leaf = lru_cache(leaves)(partial(_leaf, model, self._step_into))
        self._leaf_layers = lru_cache(leaves)(self._layers.of_leaf)

    def answer(
        self, features: Mapping[str, object], *, explain: str = "standard", lang: str = "en"
    ) -> dict[str, Any]:
        """`{prediction, probabilities, warnings, explanation}`, ready for JSON and the caller's to keep."""
        row, leaf = self._place(features, explain, lang)
        return (
            self._from_blend(row, explain, lang)
            if leaf is None
            else self._from_leaf(leaf, row, explain, lang)
        )

    def encoded(
        self, features: Mapping[str, object], explain: str = "standard", lang: str = "en"
    ) -> tuple[str | float, list[Caveat], bytes]:
        """The prediction, the warnings, and the very bytes that `answer` would be as JSON, but sooner."""
        row, leaf = self._place(features, explain, lang)
        if leaf is None:
            answer = self._from_blend(row, explain, lang)
        elif row.warnings or leaf.formula or explain == "full" or _lacks_any(row.values, leaf.tested):
            answer = self._from_leaf(leaf, row, explain, lang)
        else:
            template = leaf.templates.get(explain) or self._template(leaf, row, explain, lang)
            return leaf.prediction, row.warnings, template.filled(row)
        return answer["prediction"], row.warnings, orjson.dumps(answer)

    def encoded_together(
        self, rows: Sequence[dict[str, Any]], explain: str = "standard", lang: str = "en"
    ) -> Iterator[tuple[list[int], str | float, bytes]]:
        """Row numbers, with the prediction and the bytes that `encoded` gives each of those rows.

        None of them has a warning. Any row that needs a closer look is left out, for `encoded` to answer.
        """
        if explain not in ("none", "standard") or len(self._routers) > 1:
            return
        numbers, values = self._column_binder.bind(rows)
        if not len(numbers):
            return
        number_of = numbers.tolist()
        for leaf_id, group in self._routers[0].leaves(values):
            if leaf_id == BLEND or (leaf := self._leaf(leaf_id, lang)).formula:
                continue
            template = leaf.templates.get(explain) or self._template(
                leaf, self._binder.bind(rows[number_of[group[0]]]), explain, lang
            )
            if explain == "none":
                alike = group if len(numbers) == len(rows) else [number_of[each] for each in group]
                yield alike, leaf.prediction, template.filled(BoundRow([], {}, []))
                continue
            for each, line in zip(group, values[:, group].T.tolist(), strict=True):
                yield [number_of[each]], leaf.prediction, template.filled(BoundRow(line, {}, []))

    def _place(
        self, features: Mapping[str, object], explain: str, lang: str
    ) -> tuple[BoundRow, _Leaf | None]:
        """The row, and its leaf unless it takes a blend."""
        if explain not in LEVELS:
            raise unknown("level of explanation", explain, LEVELS, "explain")
        wording_for(lang)
        row = self._binder.bind(features)
        leaf = self._routers[0].leaf(row.values) if len(self._routers) == 1 else BLEND
        return row, None if leaf == BLEND else self._leaf(leaf, lang)

    def _template(self, leaf: _Leaf, row: BoundRow, explain: str, lang: str) -> Template:
        answer = self._from_leaf(leaf, row, explain, lang)
        if "changes" in (answer["explanation"] or ()):
            layers = self._leaf_layers(leaf.id, lang)
            changes = partial(self._layers.changes, layers.outcome, lang)
            template = Template(answer, leaf.steps, layers.reasons or (), changes)
        else:
            template = Template(answer, leaf.steps)
        return leaf.templates.setdefault(explain, template)

    def _from_leaf(self, leaf: _Leaf, row: BoundRow, explain: str, lang: str) -> dict[str, Any]:
        values = row.values
        unknowns = [index for index in leaf.tested if values[index] != values[index]]
        answer = {
            "prediction": leaf.prediction if leaf.formula is None else leaf.formula.result(values),
            "probabilities": None if leaf.probabilities is None else leaf.probabilities.copy(),
            "warnings": self._warnings(row, unknowns, lang),
            "explanation": None,
        }
        if explain == "none":
            return answer
        answer["explanation"] = explanation = _explain_leaf(leaf, row, bool(unknowns), lang)
        if leaf.probabilities is not None:
            explanation |= self._layers.for_leaf(
                self._leaf_layers(leaf.id, lang), row, explain == "full", lang
            )
        if explain == "full" and leaf.formula is None:
            explanation["contributions"] = self._layers.contributions(row, self.model.trees[0].value[leaf.id])
        return answer

    def _from_blend(self, row: BoundRow, explain: str, lang: str) -> dict[str, Any]:
        model, blend = self.model, self._blend(row.values)
        warnings = self._warnings(row, blend.unknowns, lang)
        answer = {**answer_of(model, blend.value), "warnings": warnings, "explanation": None}
        if explain == "none":
            return answer
        answer["explanation"] = explanation = explain_blend(model, blend, row, self._step_into, lang)
        if model.classes:
            explanation |= self._layers.for_blend(blend, self._blend, row, explain == "full", lang)
        if explain == "full" and model.trees[0].formulas is None:
            explanation["contributions"] = self._layers.contributions(row, blend.value)
        return answer

    def _blend(self, values: Sequence[float]) -> Blend:
        return blend_of(self.model, [router.route(values) for router in self._routers], values)

    def _warnings(self, row: BoundRow, unknowns: Iterable[int], lang: str) -> list[dict[str, Any]]:
        for index in unknowns:
            if index not in row.unseen:
                name = self.model.schema.features[index].name
                message = wording_for(lang).missing_value.format(name=name)
                row.warnings.append(Caveat("missing_value", name, message))
        return [warning.to_json() for warning in row.warnings]


def _lacks_any(values: Sequence[float], indexes: Iterable[int]) -> bool:
    """May also say so of numbers that overflow when added, which only costs them the shortcut."""
    total = 0.0
    for index in indexes:
        total += values[index]
    return not math.isfinite(total)


def _leaf(model: Model, step_into: StepInto, leaf: int, lang: str) -> _Leaf:
    tree = model.trees[0]
    steps = [step_into(0, node, lang) for node in tree.path_to(leaf)[1:]]
    answer, formula = answer_of(model, tree.value[leaf]), formula_of(model, tree, leaf)
    tested = [step.index for step in steps] + [term.index for term in (formula.terms if formula else ())]
    return _Leaf(
        id=leaf,
        steps=steps,
        tested=tuple(dict.fromkeys(tested)),
        formula=formula,
        support=support(tree, leaf),
        text=wording_for(lang).rule([step.text for step in steps], answer["prediction"]),
        **answer,
    )


def _explain_leaf(leaf: _Leaf, row: BoundRow, has_unknowns: bool, lang: str) -> dict[str, Any]:
    explanation = {
        "text": leaf.text,
        "rule_id": leaf.id,
        "support": leaf.support,
        "path": [step.taken_by(row) for step in leaf.steps],
    }
    if has_unknowns or leaf.formula:
        wording = wording_for(lang)
        clauses = [step.text_for(row, wording) for step in leaf.steps]
        explanation["text"] = wording.rule(clauses, leaf.formula or leaf.prediction, row.values)
    if leaf.formula:
        explanation["formula"] = leaf.formula.to_json(row.values)
    return explanation
