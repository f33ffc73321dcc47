"""What a monitor's checks find. A report's own sentences may quote a rule or a class, so none is copied."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from whytree.core.problems import listing
from whytree.service.access.caller import Caller
from whytree.service.alerts.monitors import Plan
from whytree.service.alerts.record import Trouble
from whytree.service.context import Service
from whytree.service.monitoring.drift import drift_report
from whytree.service.monitoring.performance import other_failures, shown
from whytree.service.registry.lookup import VersionRef


class Finding(NamedTuple):
    status: str
    trouble: Trouble | None = None


def examine(service: Service, version: VersionRef, plan: Plan, moment: datetime) -> dict[str, Finding]:
    """It reads as the service itself, so a monitor outlasts the key that set it."""
    reader = Caller(0, "monitor", frozenset({"read"}), frozenset({version.model}), None, None, "")
    checks = {
        "drift": (_drift, plan.window_days),
        "performance": (_performance, plan.performance_window_days),
    }
    reports: dict[int, dict[str, Any]] = {}
    findings = {}
    for kind in plan.checks:
        read, days = checks[kind]
        if days not in reports:
            since = moment - timedelta(days=days)
            reports[days] = drift_report(service, reader, version.model, str(version.number), since=since)
        findings[kind] = read(reports[days], days)
    return findings


def _drift(report: dict[str, Any], days: int) -> Finding:
    answers = report["scores"] or report["leaves"]
    answers_moved = bool(answers) and answers["status"] == "drift"
    if not (report["drifted"] or answers_moved):
        return Finding("stable" if answers else "too_few")
    moved = [listing(report["drifted"])] if report["drifted"] else []
    moved += ["the spread of its answers"] if answers_moved else []
    message = (
        f"{_subject(report, days)} differ from {report['baseline']['text']} in {', and in '.join(moved)}."
    )
    details = {
        "since": report["since"].isoformat(),
        "decisions": report["decisions"],
        "baseline": report["baseline"]["kind"],
        "features": report["drifted"],
    }
    return Finding("drift", Trouble(message, details | {"answers_moved": answers_moved}))


def _performance(report: dict[str, Any], days: int) -> Finding:
    performance = report["performance"]
    if performance["status"] != "degraded":
        return Finding(performance["status"])
    spans = (performance["overall"], *performance["recent"])
    span, measure = next(each for each in spans if each["failed"]), performance["measure"]
    how = "otherwise" if "mean" in span["failed"] else "worse"  # A mean can be off either way.
    message = f"{_subject(report, days)} turned out {how} than expected, by more than chance explains."
    lately = f" since {span['since']}" if "since" in span else ""
    message += (
        f" Among {span['count']:,} with a true outcome{lately}, "
        f"the {measure.replace('_', ' ')} is {shown(measure, span['observed'])}, "
        f"and {shown(measure, span['expected'])} was expected."
    ) + other_failures(span)
    figures = {name: span[name] for name in ("count", "observed", "expected", "predicted", "most", "failed")}
    details = {"since": report["since"].isoformat(), "measure": measure, **figures}
    return Finding("degraded", Trouble(message, details))


def _subject(report: dict[str, Any], days: int) -> str:
    span = "day" if days == 1 else f"{days} days"
    return f"The decisions that version {report['version']} of {report['model']!r} made in the last {span}"
