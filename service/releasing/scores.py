"""Holding a version's scores to a gate's bounds. Only held-out scores that this service measured count."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from whytree.core.measure.fairness import SMALL_GROUP
from whytree.core.measure.metrics import METRICS
from whytree.core.problems import InputError
from whytree.service.base.errors import FieldError, Problem
from whytree.service.context import Service
from whytree.service.monitoring.evaluating import measure
from whytree.service.registry.lookup import VersionRef
from whytree.service.registry.measured import has_warning, measured_of
from whytree.service.releasing.gates import RATIO, Condition, Gate

# An evaluation on the gate's dataset, or why there is none.
_Measuring = Callable[[], dict[str, Any] | str]
# Where the table of actions has each of these metrics.
_OF_THE_ACCEPTED = {"approval_rate": "share", "bad_rate": "bad_rate"}


def unmet_conditions(
    service: Service, key_id: int, gate: Gate, target: VersionRef, version: Mapping[str, Any]
) -> Iterator[FieldError]:
    """Why each of the gate's conditions refuses the version, whose settings and facts are in `version`."""
    measuring = cache(partial(_measure, service, key_id, gate, target))
    for index, condition in enumerate(gate.all_conditions()):
        if reason := _unmet(condition, gate, version, measuring):
            yield "metric" if gate.metric and not index else "conditions", reason


def _unmet(condition: Condition, gate: Gate, version: Mapping[str, Any], measuring: _Measuring) -> str | None:
    metric = condition.metric
    doubt = _doubt(metric, version)  # Always, of an approval ratio: no validation has one.
    # A dataset that is there for the flips may well be the training's own, so it is the second choice.
    if gate.dataset is not None and (doubt or gate.max_flip_share is None):
        return _on_the_dataset(condition, gate.dataset, measuring(), version)
    if doubt:
        return f"{doubt} Give the gate a `dataset` of held-out rows, and it measures the version there."
    return _on_validation(condition, version)


def _is_of_actions(metric: str, version: Mapping[str, Any]) -> bool:
    """The scores of these names are the cut-off's alone, and know nothing of policy rules or bands."""
    return metric in _OF_THE_ACCEPTED and bool(version.get("policy") or version.get("bands"))


def _figure(metric: str, scores: Mapping[str, Any], version: Mapping[str, Any]) -> float | None:
    if not _is_of_actions(metric, version):
        return scores.get(metric)
    accepted = (each for each in scores.get("actions") or () if each["action"] == "accept")
    return next((each[_OF_THE_ACCEPTED[metric]] for each in accepted), None)


def _on_validation(condition: Condition, version: Mapping[str, Any]) -> str | None:
    what = f"validation {condition.metric}"
    return _on_scores(condition, what, version["metrics"]["validation"], version)


def _on_scores(
    condition: Condition, what: str, scores: Mapping[str, Any], version: Mapping[str, Any]
) -> str | None:
    if (value := _figure(condition.metric, scores, version)) is None:
        return f"The gate asks for the {what}, and this version has none there."
    reason = _shortfall(condition, what, value)
    if reason and _is_of_actions(condition.metric, version):
        return f"{reason} Only the cases that its policy and bands accept count as approved."
    return reason


def _doubt(metric: str, version: Mapping[str, Any]) -> str | None:
    """Why the version's own validation cannot answer the gate."""
    if _figure(metric, version["metrics"].get("validation") or {}, version) is None:
        return f"The gate asks for a validation {metric}, and this version has none."
    measured = measured_of(version)["validation"]
    if measured["by"] == "import":
        return f"Its validation {metric} came with an import, and this service has not measured it."
    if not measured["held_out"]:
        return f"Its validation {metric} was measured on rows that it also learnt from."
    if METRICS[metric].by_cut_off and has_warning(version, "metrics_estimated"):
        return f"Its validation {metric} is only an estimate for its revised cut-off."
    return None


def _measure(service: Service, key_id: int, gate: Gate, target: VersionRef) -> dict[str, Any] | str:
    assert gate.dataset is not None
    grouped = {each.column: each.cuts for each in gate.all_conditions() if each.column is not None}
    cuts = {column: each for column, each in grouped.items() if each}
    try:
        return measure(service, key_id, target, gate.dataset, pool="releases", audit=list(grouped), cuts=cuts)
    except (InputError, Problem) as error:
        if isinstance(error, Problem) and error.status >= 500:
            raise
        return str(error)


def _on_the_dataset(
    condition: Condition, dataset: str, found: dict[str, Any] | str, version: Mapping[str, Any]
) -> str | None:
    metric = condition.metric
    by = f" by {condition.column!r}" if metric == RATIO else ""
    what = f"{metric}{by} on the gate's dataset {dataset}"
    if isinstance(found, str):
        return f"Its {what} could not be measured: {found}"
    if found["held_out"] is False:
        return f"Its {what} does not count, as it learnt from rows that are in it. Give the gate other rows."
    # An import's rows are seldom here, and whoever set the gate vouches for the dataset.
    if found["held_out"] is None and version["dataset"] is not None:
        if _doubt(metric, version):
            return (
                f"Its {what} does not count: its training dataset was deleted, so those rows may have been "
                "in it. Train it again."
            )
        if reason := _on_validation(condition, version):
            return reason
    if metric == RATIO:
        return _uneven(condition, what, found["group_rates"][condition.column])
    return _on_scores(condition, what, found["metrics"], version)


def _uneven(condition: Condition, what: str, rates: Mapping[str, Any]) -> str | None:
    if (lowest := rates["lowest_approval_ratio"]) is None:
        return (
            f"Its {what} could not be measured. That takes an `adverse` class, some approvals, "
            f"and two groups of at least {SMALL_GROUP} rows."
        )
    if not (reason := _shortfall(condition, what, lowest)):
        return None
    at_lowest = (each for each in rates["groups"] if each["approval_ratio"] == lowest)
    group = min(at_lowest, key=lambda each: each["small"])["group"]
    return f"{reason} That is the group {group!r} against {rates['reference']!r}."


def _shortfall(condition: Condition, what: str, value: float) -> str | None:
    # In full: a rounded figure could seem to meet the bound.
    if condition.at_least is not None and value < condition.at_least:
        return f"Its {what} is {value}, and the gate asks for at least {condition.at_least}."
    if condition.at_most is not None and value > condition.at_most:
        return f"Its {what} is {value}, and the gate allows at most {condition.at_most}."
    return None
