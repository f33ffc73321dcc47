"""A decision's reasons and advice, as a letter gives them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from whytree.core.explain.blame import MOST_REASONS
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.letters.sentences import LetterSentences
from whytree.core.explain.verdicts import Verdict
from whytree.core.tree.binding import BoundRow
from whytree.core.tree.declarations import UNDECLARED, Declared
from whytree.core.tree.model import Model


class _Adviser(Explainer):
    voice = LetterSentences


class LetterExplainer(Explainer):
    """It decides as the model does. `opened` has the features that a letter may advise changing."""

    voice = LetterSentences

    def __init__(self, model: Model, markers: Sequence[str], opened: Mapping[str, Declared]) -> None:
        super().__init__(model, markers)
        self._opened = opened

    def sentences(self, lang: str) -> LetterSentences:
        return cast(LetterSentences, self._layers.sentences(lang))

    def advice(self, features: Mapping[str, object], lang: str) -> dict[str, Any]:
        """An explanation whose `changes` were sought among the opened features alone."""
        return self._adviser.answer(features, lang=lang)["explanation"] if self._adviser else {}

    @cached_property
    def _adviser(self) -> Explainer | None:
        model, declared = self.model, {}
        for name in model.schema.index_of:
            own = model.declared.get(name, UNDECLARED)
            if (way := self._opened.get(name)) is not None:
                own = replace(own, locked=way.locked, direction=way.direction, order=way.order or own.order)
            elif name not in model.judgement.derived:  # A formula moves only with its inputs.
                own = replace(own, locked=True)
            declared[name] = own
        if all(declared[name].locked for name in model.inputs):
            return None
        return _Adviser(replace(model, declared=declared), self.markers)

    def _add_judgement(
        self,
        explanation: dict[str, Any],
        verdict: Verdict,
        path: Iterable[str],
        row: BoundRow,
        full: bool,
        lang: str,
    ) -> None:
        """A feature that a refusing rule has named is not named again, which leaves room for another."""
        assert self._judge
        of_trees = explanation.get("reasons", [])
        self._judge.amend(explanation, verdict, path, lang)
        rules = (self.model.judgement.policy[at] for at in verdict.fired)
        refusing = [rule for rule in rules if rule.action == "refuse"]
        if not refusing:
            return
        of_rules: dict[frozenset[str], dict[str, Any]] = {}
        for rule, reason in zip(refusing, explanation["reasons"], strict=False):
            of_rules.setdefault(frozenset(each.feature for each in rule.when), reason | {"rule": rule.name})
        others = [each for each in of_trees if not any(each["feature"] in named for named in of_rules)]
        explanation["reasons"] = [*of_rules.values(), *others[: max(0, MOST_REASONS - len(of_rules))]]
