"""Comparing two versions of a model."""

from typing import Any

from whytree.core.problems import Caveat
from whytree.service.comparing.sources import RECENT, Sources, in_child
from whytree.service.context import Service
from whytree.service.datasets.catalog import find_dataset
from whytree.service.db import Database
from whytree.service.registry.catalog import show_version
from whytree.service.registry.lookup import VersionRef, resolve


def compare_versions(
    service: Service,
    model: str,
    from_ref: str,
    to_ref: str,
    dataset: str | None = None,
    recent: int = RECENT,
    **shown: Any,
) -> dict[str, Any]:
    """`shown` has the `limit` of each list, the number of `examples`, and the `lang` of the rules."""
    old, new = resolve_pair(service.db, model, from_ref, to_ref, dataset)
    found = in_child(service, _compare, old, new, dataset, recent, shown)
    weights = (show_version(service.db, each.model, str(each.number))["weight"] for each in (old, new))
    for weight in filter(None, dict.fromkeys(weights)):
        message = (
            f"Training weighed rows by {weight!r}, and here they count alike. "
            "Evaluate each version for weighted metrics."
        )
        found["limits"].append(Caveat("unweighted", weight, message).to_json())
    return {"model": old.model, "from": old.number, "to": new.number, "dataset": dataset, **found}


def resolve_pair(
    db: Database, model: str, from_ref: str, to_ref: str, dataset: str | None
) -> tuple[VersionRef, VersionRef]:
    with db.read() as connection:
        pair = resolve(connection, model, from_ref), resolve(connection, model, to_ref)
        if dataset is not None:
            find_dataset(connection, dataset, field="dataset")
    return pair


def _compare(
    sources: Sources,
    old: VersionRef,
    new: VersionRef,
    dataset: str | None,
    recent: int,
    shown: dict[str, Any],
) -> dict[str, Any]:
    from whytree.core.compare.comparison import compare

    rows = sources.rows(old.model, dataset, recent)
    found = compare(sources.model(old.id), sources.model(new.id), rows, **shown)
    if dataset is None and not rows.ids:
        message = "The model has no recorded decision to try the versions on. Give a `dataset`."
        found["limits"].append(Caveat("no_rows", None, message).to_json())
    return found
