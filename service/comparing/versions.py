"""Comparing two versions of a model."""

from typing import Any

from whytree.core.problems import Caveat
from whytree.service.access.caller import Caller
from whytree.service.access.reach import require_dataset
from whytree.service.comparing.settings import setting_changes
from whytree.service.comparing.sources import RECENT, rows_to_try
from whytree.service.comparing.statements import changed_statements
from whytree.service.context import Service
from whytree.service.datasets.catalog import find_dataset
from whytree.service.registry.catalog import show_version
from whytree.service.registry.documents import load_model
from whytree.service.registry.lookup import VersionRef, resolve
from whytree.service.storage.db import Database


def compare_versions(
    service: Service,
    caller: Caller,
    model: str,
    from_ref: str,
    to_ref: str,
    dataset: str | None = None,
    recent: int = RECENT,
    **shown: Any,
) -> dict[str, Any]:
    """`shown` has the `limit` of each list, the number of `examples`, and the `lang` of the rules."""
    caller.require("read", model)
    require_dataset(service.db, caller, dataset, "dataset")
    old, new = resolve_pair(service.db, model, from_ref, to_ref, dataset)
    found = service.in_child(_compare, old, new, dataset, recent, shown, pool="engine")
    before, after = (show_version(service.db, caller, model, str(each.number)) for each in (old, new))
    found["settings"] = setting_changes(before, after)
    weights = before["weight"], after["weight"]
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
    service: Service,
    old: VersionRef,
    new: VersionRef,
    dataset: str | None,
    recent: int,
    shown: dict[str, Any],
) -> dict[str, Any]:
    from whytree.core.compare.comparison import compare

    rows = rows_to_try(service, old.model, dataset, recent)
    found = compare(load_model(service.db, old.id), load_model(service.db, new.id), rows, **shown)
    found["statements"] = changed_statements(
        service, old, new, shown.get("lang", "en"), shown.get("limit", 100)
    )
    if dataset is None and not rows.ids:
        message = "The model has no recorded decision to try the versions on. Give a `dataset`."
        found["limits"].append(Caveat("no_rows", None, message).to_json())
    return found
