"""Answers one row, with the path that led to the answer."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import filterfalse, islice
from typing import Any

import orjson

from whytree.core.explain.blend_explanation import explain_blend
from whytree.core.explain.blending import Blend, blend_of
from whytree.core.explain.changes import MOST_CHANGES
from whytree.core.explain.formulas import Formula, formula_of
from whytree.core.explain.judged_changes import JudgedChanges
from whytree.core.explain.layers import Layers
from whytree.core.explain.memory import MOST_RULED_TEMPLATES, most_kept
from whytree.core.explain.nodes import answer_of, support
from whytree.core.explain.scorecard.answers import CardAnswers, Scored
from whytree.core.explain.scorecard.cells import Card, Cell
from whytree.core.explain.scorecard.changes import CardChanges
from whytree.core.explain.scorecard.reasons import CardReasons
from whytree.core.explain.sentences import Sentences
from whytree.core.explain.steps import Step, StepInto, step_into
from whytree.core.explain.templates import Template
from whytree.core.explain.verdicts import Fired, Judge, Verdict
from whytree.core.explain.wording import wording_for
from whytree.core.problems import Caveat, listing, unknown
from whytree.core.table.table import Array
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
    templates: dict[str, Template] = field(default_factory=dict)  # by level, for rows that fire no rule


class Explainer:
    """Make one per model and keep it. Threads may share it."""

    voice = Sentences

    def __init__(self, model: Model, markers: Sequence[str] = ()) -> None:
        self.model, self.markers = model, markers
        self._binder = Binder(model, markers)
        self.column_binder = ColumnBinder(model, self._binder)
        self._routers = [Router(tree) for tree in model.trees]
        steps, leaves = most_kept(model)
        # None refers to `self`, so an explainer that is dropped is freed at once.
        self._step_into = lru_cache(steps)(partial(step_into, model))
        self._layers = Layers(model, self._step_into, self.voice)
        self._leaf = lru_cache(leaves)(partial(_leaf, model, self._step_into))
        self._leaf_layers = lru_cache(leaves)(self._layers.of_leaf)
        is_judged = model.classes and (model.judgement.has_actions or model.terms)
        self._judge = Judge(model, self.voice) if is_judged else None
        self._policy = self._judge.policy if self._judge and model.judgement.policy else None
        self.card = card = Card(model) if model.points else None
        if card:
            self.card_answers, self._card_reasons = CardAnswers(model, card), CardReasons(model, card)
        self._card_changes = CardChanges(model, card) if card and model.classes and not is_judged else None
        self._search = JudgedChanges(model, self._routers, self._judge.policy, card) if self._judge else None
        self._ruled_templates: dict[tuple[int, Fired, str, str], Template] = {}

    def answer(
        self, features: Mapping[str, object], *, explain: str = "standard", lang: str = "en"
    ) -> dict[str, Any]:
        """`{prediction, probabilities, warnings, explanation}`, ready for JSON and the caller's to keep.

        A model with policy or bands adds `band` and `action`, and a scorecard adds `score`.
        """
        row, leaf = self._place(features, explain, lang)
        if self.card:
            return self.from_card(self.card, row, explain, lang, encoded=False)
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
        if self.card:
            answer = self.from_card(self.card, row, explain, lang, encoded=True)
        elif leaf is None:
            answer = self._from_blend(row, explain, lang)
        elif row.warnings or leaf.formula or explain == "full" or _lacks_any(row.values, leaf.tested):
            answer = self._from_leaf(leaf, row, explain, lang)
        else:
            stopped: list[int] = []
            fired = self._policy.fired(row.values, row.unseen, None, stopped) if self._policy else ()
            if not stopped:
                template = self._kept(leaf, fired, explain, lang) or self._template(leaf, row, explain, lang)
                return template.prediction, row.warnings, template.filled(row)
            answer = self._from_leaf(leaf, row, explain, lang)
        return answer["prediction"], row.warnings, orjson.dumps(answer)

    def encoded_together(
        self, rows: Sequence[dict[str, Any]], explain: str = "standard", lang: str = "en"
    ) -> Iterator[tuple[list[int], str | float, bytes]]:
        """Row numbers, with the prediction and the bytes that `encoded` gives each of those rows.

        None of them has a warning. Any row that needs a closer look is left out, for `encoded` to answer.
        """
        if explain not in (
            ("none", "standard") if self.model.is_one_tree else ("none",) if self.card else ()
        ):
            return
        numbers, values = self.column_binder.bind(rows)
        if not len(numbers):
            return
        number_of = numbers.tolist()
        if self.card:
            by_total: dict[int, list[int]] = {}
            for each, total in enumerate(self.card.totals(values).tolist()):
                by_total.setdefault(total, []).append(each)
            for total, fired, group in by_rules(by_total.items(), self.fired_among(values)):
                scored = self.card_answers.scored(total)
                verdict = self._judge.verdict(scored.value, fired) if self._judge else None
                answer = self._card_head(scored, [], verdict)
                yield [number_of[each] for each in group], answer["prediction"], orjson.dumps(answer)
            return
        for template, group in self.templates_among(
            values, lambda place: self._binder.bind(rows[number_of[place]]), explain, lang
        ):
            if explain == "none":
                alike = group if len(numbers) == len(rows) else [number_of[each] for each in group]
                yield alike, template.prediction, template.filled(BoundRow([], {}, []))
                continue
            for each, line in zip(group, values[:, group].T.tolist(), strict=True):
                yield [number_of[each]], template.prediction, template.filled(BoundRow(line, {}, []))

    def templates_among(
        self, values: Array, row_at: Callable[[int], BoundRow], explain: str, lang: str
    ) -> Iterator[tuple[Template, list[int]]]:
        """One tree's templates for clean rows, each with the places of the rows that it fits."""
        for leaf_id, fired, group in by_rules(self._routers[0].leaves(values), self.fired_among(values)):
            if leaf_id != BLEND and not (leaf := self._leaf(leaf_id, lang)).formula:
                kept = self._kept(leaf, fired, explain, lang)
                yield kept or self._template(leaf, row_at(group[0]), explain, lang), group

    def fired_among(self, values: Array) -> Mapping[int, Fired]:
        return self._policy.fired_among(values) if self._policy else {}

    def _place(
        self, features: Mapping[str, object], explain: str, lang: str
    ) -> tuple[BoundRow, _Leaf | None]:
        """The row, and its leaf unless it takes a blend or a scorecard."""
        if explain not in LEVELS:
            raise unknown("level of explanation", explain, LEVELS, "explain")
        wording_for(lang)
        row = self._binder.bind(features)
        leaf = self._routers[0].leaf(row.values) if self.model.is_one_tree else BLEND
        return row, None if leaf == BLEND else self._leaf(leaf, lang)

    def _kept(self, leaf: _Leaf, fired: Fired, explain: str, lang: str) -> Template | None:
        if fired:
            return self._ruled_templates.get((leaf.id, fired, explain, lang))
        return leaf.templates.get(explain)

    def _template(self, leaf: _Leaf, row: BoundRow, explain: str, lang: str) -> Template:
        answer = self._from_leaf(leaf, row, explain, lang)
        verdict = self._verdict(self.model.trees[0].value[leaf.id], row)
        if "changes" in (answer["explanation"] or ()):
            layers = self._leaf_layers(leaf.id, lang)
            reasons, changes = layers.reasons or [], partial(self._layers.changes, layers.outcome, lang)
            if self._judge and self._search and verdict:
                reasons = reasons[: self._judge.room_left(verdict)]
                changes = partial(_judged_changes, self._layers, self._search, verdict, lang)
            template = Template(answer, leaf.steps, reasons, changes)
        else:
            template = Template(answer, leaf.steps)
        if not (verdict and verdict.fired):
            return leaf.templates.setdefault(explain, template)
        # Callers choose which rules fire together, so there is no end to these.
        if len(self._ruled_templates) >= MOST_RULED_TEMPLATES:
            self._ruled_templates.clear()
        return self._ruled_templates.setdefault((leaf.id, verdict.fired, explain, lang), template)

    def _verdict(self, probabilities: Array, row: BoundRow) -> Verdict | None:
        return self._judge.of_row(probabilities, row) if self._judge else None

    def _add_judgement(
        self,
        explanation: dict[str, Any],
        verdict: Verdict,
        path: Iterable[str],
        row: BoundRow,
        full: bool,
        lang: str,
    ) -> None:
        assert self._judge and self._search
        self._judge.amend(explanation, verdict, path, lang)
        if full or verdict.outcome == self.model.adverse_index:
            explanation |= _judged_changes(self._layers, self._search, verdict, lang, row)

    def _from_leaf(self, leaf: _Leaf, row: BoundRow, explain: str, lang: str) -> dict[str, Any]:
        values = row.values
        unknowns = [index for index in leaf.tested if values[index] != values[index]]
        verdict = self._verdict(self.model.trees[0].value[leaf.id], row) if self._judge else None
        answer = {
            "prediction": leaf.prediction if leaf.formula is None else leaf.formula.result(values),
            "probabilities": None if leaf.probabilities is None else leaf.probabilities.copy(),
            "warnings": self._warnings(row, unknowns, verdict, lang),
            "explanation": None,
        }
        if self._judge and verdict:
            answer = self._judge.answer(answer, verdict)
        if explain == "none":
            return answer
        answer["explanation"] = explanation = _explain_leaf(leaf, row, bool(unknowns), lang)
        if verdict:
            explanation |= self._leaf_layers(leaf.id, lang).to_json(row)
            path = (step.text_for(row, wording_for(lang)) for step in leaf.steps)
            self._add_judgement(explanation, verdict, path, row, explain == "full", lang)
        elif leaf.probabilities is not None:
            explanation |= self._layers.for_leaf(
                self._leaf_layers(leaf.id, lang), row, explain == "full", lang
            )
        if explain == "full" and leaf.formula is None:
            explanation["contributions"] = self._layers.contributions(row, self.model.trees[0].value[leaf.id])
        return answer

    def _from_blend(self, row: BoundRow, explain: str, lang: str) -> dict[str, Any]:
        model, blend = self.model, self._blend(row.values)
        verdict = self._verdict(blend.value, row)
        warnings = self._warnings(row, blend.unknowns, verdict, lang)
        answer = {**answer_of(model, blend.value), "warnings": warnings, "explanation": None}
        if self._judge and verdict:
            answer = self._judge.answer(answer, verdict)
        if explain == "none":
            return answer
        answer["explanation"] = explanation = explain_blend(model, blend, row, self._step_into, lang)
        if model.classes:
            explanation |= self._layers.of_blend(blend, row, lang)
        if verdict:
            self._add_judgement(explanation, verdict, (), row, explain == "full", lang)
        elif model.classes and (explain == "full" or "reasons" in explanation):
            explanation |= self._layers.changes_of_blend(blend, self._blend, row, lang)
        if explain == "full" and model.trees[0].formulas is None:
            explanation["contributions"] = self._layers.contributions(row, blend.value)
        return answer

    def from_card(
        self, card: Card, row: BoundRow, explain: str, lang: str, encoded: bool, cells: Sequence[Cell] = ()
    ) -> dict[str, Any]:
        """A scorecard's answer. `cells` are the row's, if they have been found."""
        answers, layers, full = self.card_answers, self._layers, explain == "full"
        pieces = card.pieces_of(row.values)
        cells = cells or card.cells_of(pieces)
        scored, unknowns = answers.scored(total := card.total(cells)), answers.unknowns(pieces, cells)
        verdict = self._verdict(scored.value, row)
        answer = self._card_head(scored, self._warnings(row, unknowns, verdict, lang), verdict)
        if explain == "none":
            return answer
        explanation, the_sum = answers.explanation(row, cells, unknowns, scored, lang, encoded)
        if scored.outcome is not None:
            explanation["sufficient"] = None
            if scored.outcome == self.model.adverse_index:
                reasons = self._card_reasons.of_row(pieces, cells, layers.sentences(lang))
                explanation["reasons"] = [reason.to_json(row) for reason in reasons]
                if note := layers.why_none(reasons, lang):
                    explanation["reasons_note"] = note
        if verdict:
            self._add_judgement(explanation, verdict, [the_sum], row, full, lang)
        elif self._card_changes and (full or "reasons" in explanation):
            search = self._card_changes.in_order(row.values, pieces, total)
            found = list(islice(search, MOST_CHANGES))
            explanation |= layers.told(found, search.is_exact, row, lang)
        if full:
            explanation["contributions"] = answers.contributions(cells, scored)
        answer["explanation"] = explanation
        return answer

    def _card_head(
        self, scored: Scored, warnings: list[dict[str, Any]], verdict: Verdict | None
    ) -> dict[str, Any]:
        answer = {
            "prediction": scored.prediction,
            "probabilities": scored.probabilities and scored.probabilities.copy(),
            "score": scored.score,
            "warnings": warnings,
            "explanation": None,
        }
        return self._judge.answer(answer, verdict) if self._judge and verdict else answer

    def _blend(self, values: Sequence[float]) -> Blend:
        return blend_of(self.model, [router.route(values) for router in self._routers], values)

    def _warnings(
        self, row: BoundRow, unknowns: Iterable[int], verdict: Verdict | None, lang: str
    ) -> list[dict[str, Any]]:
        if verdict and verdict.lacking:
            unknowns = dict.fromkeys((*unknowns, *verdict.lacking))
        for index in unknowns:
            if index not in row.unseen:
                name = self.model.schema.features[index].name
                row.warnings.append(Caveat("missing_value", name, _why_blank(self.model, index, row, lang)))
        return [warning.to_json() for warning in row.warnings]


def _why_blank(model: Model, index: int, row: BoundRow, lang: str) -> str:
    features, wording = model.schema.features, wording_for(lang)
    if index not in model.terms:
        return wording.missing_value.format(name=features[index].name)
    lacking = model.blanks_behind(index, row.values)
    inputs = lacking or [each for each in model.behind([index]) if each not in model.terms]
    return (wording.lacks_inputs if lacking else wording.no_result).format(
        name=features[index].name, inputs=listing([features[each].name for each in inputs])
    )


def _judged_changes(
    layers: Layers, search: JudgedChanges, verdict: Verdict, lang: str, row: BoundRow
) -> dict[str, Any]:
    return layers.told(*search.find(row, verdict), row, lang, search.passes_over_referrals(verdict))


def by_rules(
    groups: Iterable[tuple[int, list[int]]], ruled: Mapping[int, Fired]
) -> Iterator[tuple[int, Fired, list[int]]]:
    """Parts each leaf's rows by the rules that fire for them."""
    for leaf, group in groups:
        if not ruled or not (own := ruled.keys() & group):
            yield leaf, (), group
            continue
        parts: dict[Fired, list[int]] = {}
        for row in own:
            parts.setdefault(ruled[row], []).append(row)
        if len(own) < len(group):
            yield leaf, (), list(filterfalse(own.__contains__, group))
        for fired, part in parts.items():
            yield leaf, fired, part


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
