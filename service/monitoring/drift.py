"""A version's recorded decisions, held against its training."""

from datetime import UTC, datetime
from itertools import islice
from typing import Any

import orjson

from whytree.core.measure.stability import LEAST_ROWS, measure_drift
from whytree.core.problems import InputError
from whytree.core.tree.model import Model
from whytree.service.access.caller import Caller
from whytree.service.context import Service
from whytree.service.decisions.packing import Packer, packer_of
from whytree.service.decisions.sampling import Window
from whytree.service.monitoring.accuracy import Observed, accuracy_over_time
from whytree.service.monitoring.shares import judgement_shares
from whytree.service.registry.documents import load_model
from whytree.service.registry.facts import recipe_and_facts
from whytree.service.registry.lookup import VersionRef, resolve_now
from whytree.service.storage.db import EPOCH, Row, now

_MOST_DECISIONS = 20_000
# A wide model's sample is smaller.
_MOST_CELLS = 2_000_000
_LEAST_SAMPLE = 500


def drift_report(
    service: Service,
    caller: Caller,
    model: str,
    ref: str,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    period: str | None = None,
) -> dict[str, Any]:
    caller.require("read", model)
    if since and until and since >= until:
        raise InputError("The window is empty. Give a `since` that is before `until`.", "since")
    version, moment = resolve_now(service.db, model, ref), now()
    start, end = (min(max(each, EPOCH), moment).astimezone(UTC) for each in (since or EPOCH, until or moment))
    report = service.in_child(_report, version, start, end, period, pool="engine")
    return {
        "model": version.model,
        "version": version.number,
        "since": since and start,
        "until": end,
        **report,
    }


def _report(
    service: Service, version: VersionRef, since: datetime, until: datetime, period: str | None
) -> dict[str, Any]:
    model, window = load_model(service.db, version.id), Window(service.db, version.id, since, until)
    most = min(_MOST_DECISIONS, max(_LEAST_SAMPLE, _MOST_CELLS // max(1, len(model.schema.features))))
    rows = list(islice(window.decisions(), most))
    counts = {
        "decisions": window.size,
        "estimated": window.is_estimated,
        "examined": len(rows),
        "sampled": len(rows) < window.size,
    }
    if len(rows) < LEAST_ROWS:
        message = (
            f"Too few decisions to measure drift: {len(rows)}, and it takes {LEAST_ROWS}. "
            "Widen the window, or ask again later."
        )
        nothing: dict[str, Any] = {"drifted": [], "features": [], "leaves": None, "outcomes": None}
        return {
            "status": "too_few",
            "message": message,
            **counts,
            **nothing,
            "scores": None,
            "judgement": None,
        }
    with service.db.read() as connection:
        packer = packer_of(connection, version.id)
    sent = [packer.unpack(row.packed)[0] for row in rows]
    metrics = recipe_and_facts(service.db, version)[1]["metrics"] or {}
    drift = _measured(model, sent, metrics.get("training") or {})
    observed = [_observed(packer, row) for row in islice(window.with_outcomes(), _MOST_DECISIONS)]
    outcomes = accuracy_over_time(observed, period)
    outcomes["sampled"] = window.is_estimated or len(observed) == _MOST_DECISIONS
    status, message = _verdict(drift)
    if counts["sampled"]:
        message += f" This is from a random sample of {len(rows)} decisions, drawn across the window."
    return {"status": status, "message": message, **counts, **drift, "outcomes": outcomes}


def _measured(model: Model, sent: list[dict[str, Any]], at_training: dict[str, Any]) -> dict[str, Any]:
    """A plain tree's report does not load the engine."""
    if not (model.points or model.judgement.has_actions):
        return measure_drift(model, sent) | {"judgement": None}
    from whytree.core.compare.answers import Answers, Requests

    answers = Answers(model, Requests([""] * len(sent), sent, [None] * len(sent)))
    drift = measure_drift(model, sent, answers.values[answers.source], at_training.get("totals"))
    return drift | {"judgement": judgement_shares(answers, at_training)}


def _observed(packer: Packer, row: Row) -> Observed:
    prediction = row.predicted_class
    if prediction is None:
        prediction = orjson.loads(packer.unpack(row.packed)[1])["prediction"]
    return Observed(row.created_at.astimezone(UTC).date(), prediction, row.true_outcome)


def _verdict(drift: dict[str, Any]) -> tuple[str, str]:
    measured = sum(each["psi"] is not None for each in drift["features"])
    message = f"Drift in {len(drift['drifted'])} of the {measured} features that could be measured."
    answers_moved = (drift["scores"] or drift["leaves"])["status"] == "drift"
    if answers_moved and drift["scores"]:
        message += " The scores are spread otherwise than those of the training rows."
    elif answers_moved:
        message += " The decisions fall across the rules otherwise than the training rows did."
    return "drift" if drift["drifted"] or answers_moved else "stable", message
