"""A recorded decision, laid out for a person to read."""

import json
import uuid
from typing import Any

from whytree.core.explain.sentences import in_language
from whytree.core.explain.wording import Also, wording_for
from whytree.core.tree.conditions import Condition
from whytree.core.tree.model import Model
from whytree.service.access.caller import Caller
from whytree.service.console.scorecard import cut_off_of, waterfall
from whytree.service.context import Service
from whytree.service.decisions.followups import describe
from whytree.service.decisions.record import DECISIONS, decisions_of, find_decision
from whytree.service.decisions.replay import is_faithful, replay
from whytree.service.decisions.tables import decisions
from whytree.service.notices.content import standing_outcome
from whytree.service.registry.loading import explainer_of


def read_decision(service: Service, caller: Caller, decision_id: str, lang: str) -> dict[str, Any]:
    replayed = replay(service, caller, decision_id)
    with service.db.read() as connection:
        decision = find_decision(connection, decision_id)
        [described] = describe(connection, [decision])
    explainer = explainer_of(service, decision.version_id)
    model = explainer.model
    # The record may be in another language, or have no explanation. Only a faithful replay can stand in.
    answer = explainer.answer(decision.features, lang=lang) if replayed["identical"] else decision.answer
    explanation = answer["explanation"] or {}
    return {
        "decision": described,
        "outcome": standing_outcome(decision),
        "awaits_person": decision.awaits_person,
        "classes": model.classes,
        "adverse": model.adverse,
        "limits": [each.start for each in model.judgement.bands] or [model.threshold or 0.5],
        "cut_off": _cut_off(model),
        "band": _band(model, decision.answer.get("band")),
        "replay": replayed,
        "warnings": answer["warnings"],
        "explanation": explanation,
        "waterfall": waterfall(model, explanation),
        "steps": [_step(model, step, lang) for step in explanation.get("path") or ()],
        "sent": [_sent(model, name, value, lang) for name, value in decision.features.items()],
    }


def explanations_in(service: Service, ids: list[uuid.UUID], lang: str) -> dict[uuid.UUID, Any]:
    """The explanations that the decisions' own pages show, in one read. An erased decision has none."""
    with service.db.read() as connection:
        found = decisions_of(connection, connection.execute(DECISIONS.where(decisions.c.id.in_(ids))).all())
    explainers = {each: explainer_of(service, each) for each in {each.version_id for each in found}}
    explanations = {}
    for each in found:
        again = explainers[each.version_id].answer(each.features, lang=lang)
        explanations[each.id] = (again if is_faithful(each.answer, again) else each.answer)["explanation"]
    return explanations


def _cut_off(model: Model) -> dict[str, Any] | None:
    """Where the outcome turns. Bands say so themselves."""
    if model.judgement.bands:
        return None
    if model.points and (odds := model.points.odds):
        return {"score": cut_off_of(model), "outcome": model.classes[odds.against]}
    return {"chance": model.threshold, "outcome": model.adverse} if model.classes else None


def _band(model: Model, name: str | None) -> dict[str, Any] | None:
    """Its limits, in points if it was given in points. An open end is None."""
    bands = model.judgement.bands
    if (place := next((place for place, each in enumerate(bands) if each.name == name), None)) is None:
        return None
    if bands[0].from_score is not None:
        ceiling = bands[place - 1].from_score if place else None
        return {"in_points": True, "from": bands[place].from_score, "below": ceiling}
    below = bands[place + 1].start if place + 1 < len(bands) else None
    return {"in_points": False, "from": bands[place].start if place else None, "below": below}


def _step(model: Model, step: dict[str, Any], lang: str) -> dict[str, Any]:
    value = tuple(step["value"]) if isinstance(step["value"], list) else step["value"]
    condition = Condition(
        step["feature"], step["op"], value, step["or_missing"], step.get("missing_share", 0)
    )
    also: Also = "unseen" if step.get("unseen") else "missing" if step["actual"] is None else None
    feature = model.schema.features[model.schema.index_of[step["feature"]]]
    return {"test": wording_for(lang).clause(condition, feature, also), "actual": step["actual"]}


def _sent(model: Model, name: str, value: object, lang: str) -> dict[str, Any]:
    declared = model.declared.get(name)
    return {
        "name": name,
        "label": declared and in_language(declared.label, lang),
        "value": json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value,
    }
