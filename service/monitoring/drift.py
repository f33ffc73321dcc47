"""A version's recorded decisions, held against its training."""

from datetime import UTC, date, datetime, timedelta
from itertools import islice
from typing import Any

import numpy as np

from whytree.core.measure.stability import LEAST_ROWS, Sample
from whytree.core.problems import InputError
from whytree.core.tree.model import Model
from whytree.service.access.caller import Caller
from whytree.service.context import Service
from whytree.service.decisions.packing import packer_of
from whytree.service.decisions.sampling import Window
from whytree.service.monitoring.accuracy import Observed, accuracy_over_time, fitting_period, start_of
from whytree.service.monitoring.baseline import TRAINING, Baseline, baseline_of
from whytree.service.monitoring.performance import NEWEST, Case, cases_of, performance_of
from whytree.service.monitoring.shares import held_against, judgement_shares
from whytree.service.registry.documents import load_model
from whytree.service.registry.facts import recipe_and_facts
from whytree.service.registry.lookup import VersionRef, resolve_now
from whytree.service.storage.db import EPOCH, now

# At this size, sampling adds about 0.003 to an index of ten bins, whose bar is 0.1.
_MOST_DECISIONS = 3000
_MOST_OUTCOMES = 5000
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
    days: int | None = None,
) -> dict[str, Any]:
    """`days` asks for a recent window: that many days before `until`, or before now."""
    caller.require("read", model)
    if since and until and since >= until:
        raise InputError("The window is empty. Give a `since` that is before `until`.", "since")
    if since and days:
        raise InputError("`days` and `since` both say where the window starts. Give only one.", "days")
    version, moment = resolve_now(service.db, model, ref), now()
    start, end = (min(max(each, EPOCH), moment).astimezone(UTC) for each in (since or EPOCH, until or moment))
    if days:
        start = max(EPOCH, end - timedelta(days))
    report = service.in_child(_report, version, start, end, period, pool="engine")
    window = _named(start if since or days else None, until and end, days)
    return {
        "model": version.model,
        "version": version.number,
        "since": start if since or days else None,
        "until": end,
        "window": window,
        **report,
        "message": f"{report['message']} The window is {window['text']}.",
    }


def _named(since: datetime | None, until: datetime | None, days: int | None) -> dict[str, Any]:
    if days and not until:
        return {"kind": "recent", "days": days, "text": "the last " + (f"{days} days" if days > 1 else "day")}
    ends = [f"{word} {end:%Y-%m-%d %H:%M}" for word, end in (("from", since), ("before", until)) if end]
    text = f"the time {' and '.join(ends)} UTC" if ends else "all time"
    return {"kind": "range" if ends else "all", "days": None, "text": text}


def _report(
    service: Service, version: VersionRef, since: datetime, until: datetime, period: str | None
) -> dict[str, Any]:
    model, window = load_model(service.db, version.id), Window(service.db, version.id, since, until)
    facts = recipe_and_facts(service.db, version)[1]
    metrics = facts["metrics"] or {}
    most = min(_MOST_DECISIONS, max(_LEAST_SAMPLE, _MOST_CELLS // max(1, len(model.schema.features))))
    rows = list(islice(window.decisions(), most))
    cases, newest, is_sampled = list[Case](), list[Case](), False
    if rows:  # A version has no packer before its first decision.
        with service.db.read() as connection:
            packer = packer_of(connection, version.id)
        known, is_sampled = window.with_outcomes(_MOST_OUTCOMES)
        cases = cases_of(model, packer, known)
        newest = cases_of(model, packer, window.newest_with_outcomes(NEWEST) if is_sampled else ())
    performance = performance_of(model, metrics, cases, newest)
    report = {
        "decisions": window.size,
        "estimated": window.is_estimated,
        "examined": len(rows),
        "sampled": len(rows) < window.size,
        "performance": performance,
    }
    decay = f" Performance has degraded. {performance['message']}" * (performance["status"] == "degraded")
    if len(rows) < LEAST_ROWS:
        message = (
            f"Too few decisions to measure drift: {len(rows)}, and it takes {LEAST_ROWS}. "
            "Widen the window, or ask again later."
        )
        nothing = dict.fromkeys(("leaves", "outcomes", "scores", "judgement", "series", "baseline"))
        return {
            "status": "too_few",
            "message": message + decay,
            **report,
            "drifted": [],
            "features": [],
            **nothing,
        }
    sent = [packer.unpack(row.packed)[0] for row in rows]
    baseline, at_training = (
        baseline_of(service.db, version.id, model, facts, most),
        metrics.get("training") or {},
    )
    (sample, judgement), against = _sample(model, sent, at_training), None
    if baseline.requests:
        against, usual = _sample(model, baseline.requests, at_training)
        judgement = judgement and usual and held_against(judgement, usual)
    drift = sample.drift(against=against)
    series = _series(sample, against, [row.created_at.astimezone(UTC).date() for row in rows], period)
    outcomes = accuracy_over_time([Observed(*each[:3]) for each in cases], period) | {"sampled": is_sampled}
    status, message = _verdict(drift, baseline)
    measured = [each for each in series["periods"] if each["status"] != "too_few"]
    if status == "stable" and measured and measured[-1]["status"] == "drift":
        message += f" But the {series['period']} of {measured[-1]['start']}, taken alone, has drifted."
    if report["sampled"]:
        message += f" This is from a random sample of {len(rows)} decisions, drawn across the window."
    if against:
        message += (
            f" The version learnt from selected cases, so it is held against {baseline.text}, "
            "and not against its training rows."
        )
    parts = {"baseline": baseline.to_json(), "judgement": judgement, "series": series, "outcomes": outcomes}
    return {"status": status, "message": message + decay, **report, **drift, **parts}


def _sample(
    model: Model, sent: list[dict[str, Any]], at_training: dict[str, Any]
) -> tuple[Sample, dict[str, Any] | None]:
    """With the shares of bands, actions and policy rules. A plain tree's report does not load the engine."""
    if not (model.points or model.judgement.has_actions):
        return Sample(model, sent), None
    from whytree.core.compare.answers import Answers, Requests

    answers = Answers(model, Requests([""] * len(sent), sent, [None] * len(sent)))
    sample = Sample(model, sent, answers.values[answers.source], at_training.get("totals"))
    return sample, judgement_shares(answers, at_training)


def _series(sample: Sample, against: Sample | None, days: list[date], period: str | None) -> dict[str, Any]:
    period = period or fitting_period(days)
    start_on = {day: start_of(period, day).toordinal() for day in set(days)}
    starts, place, counts = np.unique(
        [start_on[day] for day in days], return_inverse=True, return_counts=True
    )
    periods = []
    for at, (start, count) in enumerate(zip(starts.tolist(), counts.tolist(), strict=True)):
        found: dict[str, Any] = {"status": "too_few", "drifted": [], "psi": None, "features": {}}
        if count >= LEAST_ROWS:
            drift = sample.drift(place == at, len(starts), against)
            found = {
                "status": _verdict(drift)[0],
                "drifted": drift["drifted"],
                "psi": (drift["scores"] or drift["leaves"])["psi"],
                "features": {each["feature"]: each["psi"] for each in drift["features"] if each["bins"]},
            }
        periods.append({"start": date.fromordinal(start).isoformat(), "examined": count, **found})
    return {"period": period, "periods": periods}


def _verdict(drift: dict[str, Any], baseline: Baseline = TRAINING) -> tuple[str, str]:
    measured = sum(each["psi"] is not None for each in drift["features"])
    message = f"Drift in {len(drift['drifted'])} of the {measured} features that could be measured."
    answers_moved = (drift["scores"] or drift["leaves"])["status"] == "drift"
    earlier = "the training rows" if baseline is TRAINING else "the earlier decisions"
    if answers_moved and drift["scores"]:
        message += f" The scores are spread otherwise than those of {earlier}."
    elif answers_moved:
        message += f" The decisions fall across the rules otherwise than {earlier} did."
    return "drift" if drift["drifted"] or answers_moved else "stable", message
