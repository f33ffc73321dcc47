"""Holding a version's score to a gate's bound. Only a held-out score that this service measured counts."""

from collections.abc import Mapping
from typing import Any

from whytree.core.measure.metrics import METRICS
from whytree.core.problems import InputError
from whytree.service.base.errors import Problem
from whytree.service.context import Service
from whytree.service.monitoring.evaluating import measure
from whytree.service.registry.lookup import VersionRef
from whytree.service.registry.measured import has_warning, measured_of
from whytree.service.releasing.gates import Gate


def poor_metric(
    service: Service, key_id: int, gate: Gate, target: VersionRef, version: Mapping[str, Any]
) -> str | None:
    """Why the gate's metric refuses the version, whose settings and facts are in `version`."""
    if gate.metric is None:
        return None
    doubt = _doubt(gate.metric, version)
    # A dataset that is there for the flips may well be the training's own, so it is the second choice.
    if gate.dataset is not None and (doubt or gate.max_flip_share is None):
        return _on_the_dataset(service, key_id, gate, gate.dataset, target, version)
    if doubt:
        return f"{doubt} Give the gate a `dataset` of held-out rows, and it measures the version there."
    return _shortfall(gate, f"validation {gate.metric}", version["metrics"]["validation"][gate.metric])


def _doubt(metric: str, version: Mapping[str, Any]) -> str | None:
    """Why the version's own validation cannot answer the gate."""
    if (version["metrics"].get("validation") or {}).get(metric) is None:
        return f"The gate asks for a validation {metric}, and this version has none."
    measured = measured_of(version)["validation"]
    if measured["by"] == "import":
        return f"Its validation {metric} came with an import, and this service has not measured it."
    if not measured["held_out"]:
        return f"Its validation {metric} was measured on rows that it also learnt from."
    if METRICS[metric].by_cut_off and has_warning(version, "metrics_estimated"):
        return f"Its validation {metric} is only an estimate for its revised cut-off."
    return None


def _on_the_dataset(
    service: Service, key_id: int, gate: Gate, dataset: str, target: VersionRef, version: Mapping[str, Any]
) -> str | None:
    what = f"{gate.metric} on the gate's dataset {dataset}"
    try:
        found = measure(service, key_id, target, dataset, pool="releases")
    except (InputError, Problem) as error:
        if isinstance(error, Problem) and error.status >= 500:
            raise
        return f"Its {what} could not be measured: {error}"
    if found["held_out"] is False:
        return f"Its {what} does not count, as it learnt from rows that are in it. Give the gate other rows."
    # An import's rows are seldom here, and whoever set the gate vouches for the dataset.
    if found["held_out"] is None and version["dataset"] is not None:
        if _doubt(gate.metric or "", version):
            return (
                f"Its {what} does not count: its training dataset was deleted, so those rows may have been "
                "in it. Train it again."
            )
        own = version["metrics"]["validation"][gate.metric]
        if reason := _shortfall(gate, f"validation {gate.metric}", own):
            return reason
    if (value := found["metrics"].get(gate.metric)) is None:
        return f"The gate asks for the {what}, and this version has none there."
    return _shortfall(gate, what, value)


def _shortfall(gate: Gate, what: str, value: float) -> str | None:
    # In full: a rounded figure could seem to meet the bound.
    if gate.at_least is not None and value < gate.at_least:
        return f"Its {what} is {value}, and the gate asks for at least {gate.at_least}."
    if gate.at_most is not None and value > gate.at_most:
        return f"Its {what} is {value}, and the gate allows at most {gate.at_most}."
    return None
