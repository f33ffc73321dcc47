"""What each process counts. No label takes a caller's own text, and a count that fails fails no request."""

import collections
import os
from contextlib import suppress
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, values

from whytree.service.telemetry import counter_files

MOST_DECISION_SERIES = 5000
_OVERFLOW = ("/other", "", "")  # No model's name has a slash.
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)

if counter_files.VARIABLE in os.environ:
    values.ValueClass = values.MultiProcessValue(counter_files.FileName())

THIS_PROCESS = CollectorRegistry()
_requests = Counter(
    "whytree_requests", "Requests answered.", ("method", "route", "status"), registry=THIS_PROCESS
)
_seconds = Histogram(
    "whytree_request_seconds",
    "Time until the answer starts.",
    ("method", "route"),
    buckets=_BUCKETS,
    registry=THIS_PROCESS,
)
_decisions = Counter(
    "whytree_decisions", "Rows decided and recorded.", ("model", "version", "outcome"), registry=THIS_PROCESS
)
_actions = Counter(
    "whytree_actions",
    "Rows recorded by a version with policy rules or bands.",
    ("model", "version", "action"),
    registry=THIS_PROCESS,
)
_decision_series: dict[tuple[Counter, str, int, str | None], Counter] = {}


def count_request(method: str, route: str, status: str, seconds: float) -> None:
    with suppress(OSError):
        requests, latency = _request_series(method, route, status)
        requests.inc()
        latency.observe(seconds)


def count_decisions(model: str, version: int, outcomes: list[str | None]) -> None:
    """An outcome is a class, or None for a number."""
    _count_rows(_decisions, model, version, outcomes)


def count_actions(model: str, version: int, actions: list[str | None]) -> None:
    _count_rows(_actions, model, version, actions)


def _count_rows(counter: Counter, model: str, version: int, outcomes: list[str | None]) -> None:
    if len(outcomes) == 1:
        _count_outcome(counter, model, version, outcomes[0], 1)
    else:
        for outcome, rows in collections.Counter(outcomes).items():
            _count_outcome(counter, model, version, outcome, rows)


def count_version_load() -> None:
    with suppress(OSError):
        _version_loads().inc()


def _count_outcome(counter: Counter, model: str, version: int, outcome: str | None, rows: int) -> None:
    with suppress(OSError):
        series = _decision_series.get((counter, model, version, outcome))
        if series is None and len(_decision_series) >= MOST_DECISION_SERIES:
            series = counter.labels(*_OVERFLOW)
        elif series is None:
            series = counter.labels(model, version, outcome or "")
            _decision_series[counter, model, version, outcome] = series
        series.inc(rows)


@cache
def _request_series(method: str, route: str, status: str) -> tuple[Counter, Histogram]:
    return _requests.labels(method, route, status), _seconds.labels(method, route)


@cache
def _version_loads() -> Counter:
    """A counter without labels opens its file when it is made, which no import should do."""
    return Counter("whytree_version_loads", "Versions read into memory.", registry=THIS_PROCESS)
