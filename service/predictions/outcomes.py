"""From features to outcomes. The engine binds, scores and explains; nothing here is recorded."""

from dataclasses import dataclass
from typing import Any

from whytree.core.explain.explainer import Explainer
from whytree.core.problems import InputError
from whytree.service.base.errors import Problem
from whytree.service.predictions.questions import Checked, Refusal

_FEWEST_TOGETHER = 16
_ACTION = b'"action":"'


@dataclass(slots=True, eq=False)
class Outcome:
    """Rows that are answered alike may share one."""

    prediction: str | float
    json: bytes


def outcomes_of(
    explainer: Explainer, checked: Checked, explain: str, lang: str, strict: bool
) -> list[Outcome | Refusal]:
    """One for each row, in order."""
    known: dict[int, Outcome | Refusal] = {}
    if len(checked.features) >= _FEWEST_TOGETHER:
        for places, prediction, json in explainer.encoded_together(checked.features, explain, lang):
            known |= dict.fromkeys(places, Outcome(prediction, json))
    known |= checked.refusals
    return [
        known.get(place) or _outcome(explainer, features, explain, lang, strict)
        for place, features in enumerate(checked.features)
    ]


def actions_of(explainer: Explainer, outcomes: list[Outcome | Refusal]) -> dict[Outcome, str]:
    """Empty for a version that gives none."""
    if not explainer.model.judgement.has_actions:
        return {}
    return {each: _action_in(each.json) for each in set(outcomes) if isinstance(each, Outcome)}


def _action_in(answer: bytes) -> str:
    """The answer's own comes before its explanation, and a quote inside any text is escaped."""
    start = answer.index(_ACTION) + len(_ACTION)
    return answer[start : answer.index(b'"', start)].decode()


def _outcome(
    explainer: Explainer, features: dict[str, Any], explain: str, lang: str, strict: bool
) -> Outcome | Refusal:
    try:
        prediction, warnings, json = explainer.encoded(features, explain, lang)
    except InputError as error:
        return error.with_traceback(None)
    if strict and warnings:
        detail = "With strict=true, a warning refuses: " + " ".join(each.message for each in warnings)
        return Problem(422, detail, [(each.feature, each.message) for each in warnings])
    return Outcome(prediction, json)
