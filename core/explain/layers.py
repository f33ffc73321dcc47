"""The layers that an explanation adds to its path: sufficient, reasons, changes and contributions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from whytree.core.explain.blame import Blame, Passed, Side, main_blames, passed, rare_sides
from whytree.core.explain.blend_changes import blend_changes
from whytree.core.explain.blending import Blend
from whytree.core.explain.changes import Change, ChangeFinder
from whytree.core.explain.contributions import shapley_values
from whytree.core.explain.merging import Allowed
from whytree.core.explain.reasons import Reason, worded_reasons
from whytree.core.explain.sentences import Sentences
from whytree.core.explain.steps import StepInto
from whytree.core.explain.sufficiency import needed_features
from whytree.core.table.table import Array
from whytree.core.tree.binding import BoundRow
from whytree.core.tree.conditions import Condition
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Regions

# Enough to tell from which side a feature usually hurts, and few enough for a first answer to wait for.
_HEAVIEST_REFUSALS = 200


@dataclass(frozen=True, slots=True)
class LeafLayers:
    """What depends only on the leaf. `reasons` is None unless its outcome is the adverse one."""

    outcome: int
    sufficient: list[Condition]
    reasons: list[Reason] | None
    note: str | None

    def to_json(self, row: BoundRow | None = None) -> dict[str, Any]:
        fields: dict[str, Any] = {"sufficient": [condition.to_json() for condition in self.sufficient]}
        if self.reasons is not None:
            fields["reasons"] = [reason.to_json(row) for reason in self.reasons]
        if self.note:
            fields["reasons_note"] = self.note
        return fields


class Layers:
    def __init__(self, model: Model, step_into: StepInto, voice: type[Sentences] = Sentences) -> None:
        self._voice = voice
        self._model, self._step_into = model, step_into
        self._regions = [Regions(model, tree) for tree in model.trees]
        self._finders = [ChangeFinder(model, regions) for regions in self._regions]
        self._languages: dict[str, Sentences] = {}
        self._usual: dict[int, list[tuple[Blame, float]]] | None = None

    def of_leaf(self, leaf: int, lang: str) -> LeafLayers:
        """For a classification by one tree."""
        model, regions = self._model, self._regions[0]
        box, features = needed_features(regions, leaf), model.schema.features
        sufficient = [
            condition
            for index, region in sorted(box.items())
            for condition in Allowed.within(region, features[index]).conditions(features[index].name)
        ]
        if regions.outcome[leaf] != model.adverse_index:
            return LeafLayers(regions.outcome[leaf], sufficient, None, None)
        blames = main_blames(model, self._tests_to(0, leaf, lang), box)
        reasons = worded_reasons(model, self.sentences(lang), blames, self.usual_blames, self.rare_sides)
        return LeafLayers(regions.outcome[leaf], sufficient, reasons, self.why_none(reasons, lang))

    def for_leaf(self, leaf: LeafLayers, row: BoundRow, full: bool, lang: str) -> dict[str, Any]:
        fields = leaf.to_json(row)
        if full or leaf.reasons is not None:
            fields |= self.changes(leaf.outcome, lang, row)
        return fields

    def changes(self, outcome: int, lang: str, row: BoundRow) -> dict[str, Any]:
        """For a row that one tree answers with `outcome`."""
        return self.told(self._finders[0].cheapest(row.values, outcome), True, row, lang)

    def told(
        self, found: list[Change], is_exact: bool, row: BoundRow, lang: str, but_referrals: bool = False
    ) -> dict[str, Any]:
        """`is_exact` says that the search can have missed nothing, or nothing `but_referrals`."""
        none, none_found = (
            ("no_changes_accepted", "no_accepted_changes_found")
            if but_referrals
            else ("no_changes", "no_changes_found")
        )
        changes = self._worded(found, row, lang)
        if not is_exact:
            note = self.sentences(lang).note("changes_may_not_be_cheapest" if found else none_found)
            return {"changes": changes, "changes_note": note}
        if changes:
            return {"changes": changes}
        # An import may lack the ranges within which a change is sought.
        tested = (self._model.schema.features[index] for index in self._model.tested)
        is_sure = all(each.type == "category" or each.low is not None for each in tested)
        note = self.sentences(lang).note(none if is_sure else none_found)
        return {"changes": [], "changes_note": note}

    def of_blend(self, blend: Blend, row: BoundRow, lang: str) -> dict[str, Any]:
        model, sentences = self._model, self.sentences(lang)
        fields: dict[str, Any] = {"sufficient": None}
        if int(model.choose(blend.value)) == model.adverse_index:
            blames = main_blames(model, self._tests_of_blend(blend, lang))
            reasons = worded_reasons(model, sentences, blames, self.usual_blames, self.rare_sides)
            fields["reasons"] = [reason.to_json(row) for reason in reasons]
            if note := self.why_none(reasons, lang):
                fields["reasons_note"] = note
        return fields

    def changes_of_blend(
        self, blend: Blend, answer: Callable[[Sequence[float]], Blend], row: BoundRow, lang: str
    ) -> dict[str, Any]:
        return self.told(
            blend_changes(self._model, self._finders, answer, blend, row.values), False, row, lang
        )

    def contributions(self, row: BoundRow, value: Array) -> dict[str, Any]:
        """`value` is the row's answer: the class probabilities, or the one number."""
        model, output = self._model, self._model.adverse_index
        if output is None:
            output = int(model.choose(value)) if model.classes else 0
        base, parts = shapley_values(model, row.values, output)
        values = {model.schema.features[index].name: float(parts[index]) + 0.0 for index in model.tested}
        of_class = model.classes[output] if model.classes else None
        return {"class": of_class, "base": base, "output": float(value[output]), "values": values}

    def sentences(self, lang: str) -> Sentences:
        return self._languages.get(lang) or self._languages.setdefault(lang, self._voice(self._model, lang))

    @cached_property
    def rare_sides(self) -> dict[int, Side]:
        return rare_sides(self._model)

    def usual_blames(self) -> dict[int, list[tuple[Blame, float]]]:
        if self._usual is None:
            model = self._model
            refusals = [
                (float(tree.weight[leaf]), index, int(leaf))
                for index, tree in enumerate(model.trees)
                for leaf in np.flatnonzero(tree.is_leaf & (model.choose(tree.value) == model.adverse_index))
            ]
            usual: dict[int, list[tuple[Blame, float]]] = {}
            for weight, index, leaf in sorted(refusals, reverse=True)[:_HEAVIEST_REFUSALS]:
                needed = needed_features(self._regions[0], leaf) if len(model.trees) == 1 else {}
                for blame in main_blames(model, self._tests_to(index, leaf, "en"), needed):
                    usual.setdefault(blame.index, []).append((blame, weight))
            self._usual = usual
        return self._usual

    def _tests_to(self, index: int, leaf: int, lang: str) -> Iterator[Passed]:
        return self._tests(index, dict.fromkeys(self._model.trees[index].path_to(leaf)[1:], 1.0), lang)

    def _tests(self, index: int, shares: dict[int, float], lang: str) -> Iterator[Passed]:
        model, tree = self._model, self._model.trees[index]
        risk = tree.value[:, model.adverse_index]
        for node, share in shares.items():
            parent, condition = int(tree.parent[node]), self._step_into(index, node, lang).condition
            rise = share * float(risk[node] - risk[parent])
            yield passed(model, self._regions[index], parent, node, rise, condition)

    def _tests_of_blend(self, blend: Blend, lang: str) -> Iterator[Passed]:
        for index, (tree, route) in enumerate(zip(self._model.trees, blend.routes, strict=True)):
            shares = dict.fromkeys(route.nodes, 0.0) | route.leaves
            for node in route.nodes[:0:-1]:
                shares[int(tree.parent[node])] += shares[node]
            yield from self._tests(
                index, {node: shares[node] / len(blend.routes) for node in route.nodes[1:]}, lang
            )

    def why_none(self, reasons: list[Reason], lang: str) -> str | None:
        if reasons:
            return None
        return self.sentences(lang).note(
            "no_reasons_none_raised" if self._model.tested else "no_reasons_no_tests"
        )

    def _worded(self, changes: list[Change], row: BoundRow, lang: str) -> list[dict[str, Any]]:
        features, sentences, worded = self._model.schema.features, self.sentences(lang), []
        for moves, outcome in changes:
            prediction, values, steps = self._model.classes[outcome], {}, []
            for index, (value, _) in moves.items():
                values[features[index].name] = features[index].to_json(value)
                steps.append((index, row.values[index], value))
            worded.append(
                {"set": values, "prediction": prediction, "text": sentences.change(steps, prediction)}
            )
        return worded
