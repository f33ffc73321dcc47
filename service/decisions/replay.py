"""Asking a decision's version the same question again."""

from typing import Any

from whytree.service.access.caller import Caller
from whytree.service.access.reach import require_decision
from whytree.service.context import Service
from whytree.service.decisions.record import find_decision
from whytree.service.registry.loading import explainer_of


def replay(service: Service, caller: Caller, decision_id: str) -> dict[str, Any]:
    """Compares what decides, and not the wording, which a later release may change. Records nothing."""
    require_decision(service.db, caller, decision_id, "read", "review")
    with service.db.read() as connection:
        decision = find_decision(connection, decision_id)
    explain = "standard" if decision.answer["explanation"] else "none"
    again = explainer_of(service, decision.version_id).answer(decision.features, explain=explain)
    recorded, replayed = _substance(decision.answer), _substance(again)
    differences = [name for name in recorded | replayed if recorded.get(name) != replayed.get(name)]
    return {
        "identical": not differences,
        "differences": differences,
        **{name: decision.answer[name] for name in ("decision_id", "model", "version")},
        "recorded": recorded,
        "replayed": replayed,
    }


def is_faithful(recorded: dict[str, Any], again: dict[str, Any]) -> bool:
    """Whether `again`, which is explained, decides as `recorded` did, which need not be."""
    return _substance(recorded) == _substance(
        again if recorded["explanation"] else again | {"explanation": None}
    )


def _substance(answer: dict[str, Any]) -> dict[str, Any]:
    explanation = answer["explanation"] or {}
    substance = {
        "prediction": answer["prediction"],
        "probabilities": answer["probabilities"],
        "rule_id": explanation.get("rule_id"),
        "blend": [[part["tree"], part["rule_id"]] for part in explanation.get("blend") or ()],
    }
    if "score" in answer:
        lines = explanation["points"]["lines"] if explanation else ()
        substance |= {
            "score": answer["score"],
            "lines": [[line["rule_id"], line["points"]] for line in lines],
        }
    if "action" in answer:
        fired = [rule["name"] for rule in explanation.get("policy") or ()] if explanation else None
        substance |= {"band": answer["band"], "action": answer["action"], "policy": fired}
    return substance
