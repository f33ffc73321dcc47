"""What policy and bands make of the trees' answer, and how an explanation tells of it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from whytree.core.explain.blame import MOST_REASONS
from whytree.core.explain.sentences import Sentences
from whytree.core.explain.wording import name_text, outcome_text, wording_for
from whytree.core.table.table import Array
from whytree.core.tree.binding import BoundRow
from whytree.core.tree.firing import Policy
from whytree.core.tree.judgement import ACTIONS, Band
from whytree.core.tree.model import Model

Fired = tuple[int, ...]  # positions in the policy


class Verdict(NamedTuple):
    fired: Fired
    band: Band | None
    action: str
    outcome: int
    trees_outcome: int
    lacking: tuple[int, ...] = ()  # the blank features that alone kept a stricter rule from firing


class _WordedRule(NamedTuple):
    reason: str  # for the applicant
    grounds: str  # for the analyst


class Judge:
    """For a classification."""

    def __init__(self, model: Model, voice: type[Sentences] = Sentences) -> None:
        self._model = model
        self.policy = Policy(model.judgement.policy, model.schema)
        self._worded = lru_cache(None)(partial(_worded_rules, model, voice))

    def of_row(self, probabilities: Array, row: BoundRow) -> Verdict:
        stopped: list[int] = []
        verdict = self.verdict(probabilities, self.policy.fired(row.values, row.unseen, None, stopped))
        if not stopped:
            return verdict
        rules, reached = self._model.judgement.policy, ACTIONS.index(verdict.action)
        stricter = (at for at in stopped if ACTIONS.index(rules[at].action) > reached)
        blanks = (
            each for at in stricter for each in self.policy.blanks_in_the_way(at, row.values, row.unseen)
        )
        return verdict._replace(lacking=tuple(blanks))

    def verdict(self, probabilities: Array, fired: Fired) -> Verdict:
        model, judgement, adverse = self._model, self._model.judgement, self._model.adverse_index
        own = int(model.choose(probabilities))
        if adverse is None:
            return Verdict(fired, None, "accept", own, own)
        band = judgement.band_of(float(probabilities[adverse]))
        action = judgement.action(band, own == adverse, (judgement.policy[at] for at in fired))
        return Verdict(fired, band, action, adverse if action == "refuse" else own, own)

    def answer(self, of_trees: dict[str, Any], verdict: Verdict) -> dict[str, Any]:
        """The warnings and the explanation stay last, where the protocols look for them."""
        if not self._model.judgement.has_actions:
            return of_trees
        return {
            "prediction": self._model.classes[verdict.outcome],
            "probabilities": of_trees["probabilities"],
            **({"score": of_trees["score"]} if self._model.points else {}),
            "band": verdict.band.name if verdict.band else None,
            "action": verdict.action,
            "warnings": of_trees["warnings"],
            "explanation": None,
        }

    def amend(self, explanation: dict[str, Any], verdict: Verdict, path: Iterable[str], lang: str) -> None:
        """Turns the trees' explanation into that of the whole decision.

        `path` has a leaf's clauses, or the sentence with a scorecard's sum.
        """
        if not verdict.fired and verdict.action != "refer":
            return
        rules, worded = self._model.judgement.policy, self._worded(lang)
        deciding = [at for at in verdict.fired if rules[at].action == verdict.action]
        if deciding or verdict.action == "refer":
            explanation["text"] = self._text(explanation["text"], verdict, deciding, path, lang)
        if verdict.action == "refer":
            explanation["sufficient"] = None
        elif deciding:
            explanation["sufficient"] = [each.to_json() for each in rules[deciding[0]].when]
            reasons = [
                {"feature": rule.when[0].feature, "code": rule.code, "text": worded[at].reason, "weight": 1.0}
                for at in deciding
                for rule in [rules[at]]
            ]
            explanation["reasons"] = reasons + explanation.get("reasons", [])[: self.room_left(verdict)]
            explanation.pop("reasons_note", None)
        if verdict.fired:
            explanation["policy"] = [
                {"name": rule.name, "action": rule.action, "text": worded[at].reason, "code": rule.code}
                for at in verdict.fired
                for rule in [rules[at]]
            ]

    def room_left(self, verdict: Verdict) -> int:
        """For the trees' reasons. Every refusing rule is told, however many there are."""
        rules = self._model.judgement.policy
        return max(0, MOST_REASONS - sum(rules[at].action == "refuse" for at in verdict.fired))

    def _text(
        self, of_trees: str, verdict: Verdict, deciding: Sequence[int], path: Iterable[str], lang: str
    ) -> str:
        model, wording, band = self._model, wording_for(lang), verdict.band
        parts = [self._worded(lang)[at].grounds for at in deciding]
        if band and band.action == verdict.action == "refer":
            adverse = outcome_text(str(model.adverse))
            parts.append(wording.band_refers.format(adverse=adverse, band=name_text(band.name)))
        if verdict.trees_outcome == verdict.outcome and verdict.action == "refuse":
            return "".join([*parts, wording.trees_agree.format(text=of_trees)]).strip()
        if not band or band.action == "accept":
            outcome = outcome_text(model.classes[verdict.trees_outcome])
            parts.append(wording.trees_alone.format(outcome=outcome))
        if model.points:
            parts.extend(path)
        elif conditions := wording.conjunction.join(path):
            parts.append(wording.trees_path.format(conditions=conditions))
        return "".join(parts).strip()


def _worded_rules(model: Model, voice: type[Sentences], lang: str) -> list[_WordedRule]:
    wording, sentences, schema, worded = wording_for(lang), voice(model, lang), model.schema, []
    for rule in model.judgement.policy:
        clauses = (
            wording.policy_clause(each, schema.features[schema.index_of[each.feature]]) for each in rule.when
        )
        grounds = (wording.rule_refuses if rule.action == "refuse" else wording.rule_refers).format(
            name=name_text(rule.name), conditions=wording.conjunction.join(clauses)
        )
        worded.append(_WordedRule(sentences.policy_reason(rule), grounds))
    return worded
