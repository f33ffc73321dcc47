"""A version's scores on a stored dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from whytree.core.measure.fairness import Grouping, grouping_of
from whytree.core.problems import Caveat, InputError, unknown
from whytree.core.table.table import Table
from whytree.service.access.caller import Caller
from whytree.service.access.reach import require_dataset
from whytree.service.base.errors import Problem
from whytree.service.context import Pool, Service
from whytree.service.datasets.catalog import find_dataset
from whytree.service.datasets.tables import datasets
from whytree.service.registry.documents import load_model
from whytree.service.registry.evaluations import keep_evaluation
from whytree.service.registry.facts import recipe_and_facts
from whytree.service.registry.lookup import VersionRef, resolve
from whytree.service.registry.provenance import Provenance, provenance_of
from whytree.service.registry.recipe import prune_dataset
from whytree.service.registry.tables import versions

_OVERLAP_UNKNOWN = Caveat(
    "overlap_unknown",
    None,
    "The table that this version learnt from is not here, so it is unknown whether these rows were in it.",
)


def evaluate_version(
    service: Service,
    caller: Caller,
    model: str,
    ref: str,
    *,
    dataset: str,
    tree: int = 0,
    audit: Sequence[str] | None = None,
    audit_cuts: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    caller.require("read", model)
    require_dataset(service.db, caller, dataset, "dataset")
    with service.db.read() as connection:
        version = resolve(connection, model, ref)
    _, facts = recipe_and_facts(service.db, version)
    found = measure(service, caller.key_id, version, dataset, tree, audit=audit or (), cuts=audit_cuts)
    head = {"model": version.model, "version": version.number, "dataset": dataset}
    return {**head, **found, "at_training": facts["metrics"]}


def measure(
    service: Service,
    key_id: int,
    version: VersionRef,
    dataset: str,
    tree: int = 0,
    pool: Pool = "engine",
    *,
    audit: Sequence[str] = (),
    cuts: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Score the version on the dataset, and keep the scores for its card.

    The columns in `audit` and `cuts` are audited beside the version's own.
    """
    with service.db.read() as connection:
        find_dataset(connection, dataset, field="dataset")
    found = service.in_child(_work_out, version, dataset, tree, audit, cuts or {}, pool=pool)
    kept = {key: found[key] for key in ("rows", "held_out", "metrics", "group_rates")}
    kept["warnings"] = [each.to_json() for each in found["warnings"]]
    keep_evaluation(service.db, key_id, version, dataset, kept)
    return found


def _work_out(
    service: Service,
    version: VersionRef,
    dataset: str,
    tree: int,
    audit: Sequence[str],
    cuts: Mapping[str, Any],
) -> dict[str, Any]:
    """Runs in a child, because it loads the engine."""
    try:
        table = service.files.read(dataset)
    except FileNotFoundError:
        raise Problem(410, "The dataset has just been deleted. Upload it again.") from None
    from whytree.core.learn.evaluation import evaluate
    from whytree.core.learn.overlap import overlap_warnings

    model, source = load_model(service.db, version.id), provenance_of(service.db, version)
    if (audit or cuts) and not model.classes:
        raise InputError("A regression has no classes, so its groups have no rates. Leave them out.", "audit")
    own = recipe_and_facts(service.db, version)[1].get("audit_groupings", []) if model.classes else []
    groupings = _groupings(table, own, audit, cuts)
    found = evaluate(model, table, weight=source["settings"]["weight"], tree=tree, groupings=groupings)
    learnt = [each for each in _learnt_from(service, version, source) if model.target in each]
    shared = overlap_warnings(model, learnt, table) if learnt else [_OVERLAP_UNKNOWN]
    return {**found, "held_out": not shared if learnt else None, "warnings": [*found["warnings"], *shared]}


def _groupings(
    table: Table, own: list[dict[str, Any]], audit: Sequence[str], cuts: Mapping[str, Any]
) -> list[Grouping]:
    """Training's groups stand unless they are cut anew, so that the two reports can be compared."""
    found = {each["column"]: Grouping.from_json(each) for each in own}
    for name in (*audit, *cuts):
        if name not in table:
            raise unknown("column", name, table.names, "audit_cuts" if name in cuts else "audit")
        if name in cuts or name not in found:
            found[name] = grouping_of(table[name], cuts, "audit_cuts")
    return list(found.values())


def _learnt_from(service: Service, version: VersionRef, source: Provenance) -> list[Table]:
    """The tables that grew and pruned the version. An import's may have been uploaded here too."""
    recipe, data = source["settings"], source["data"] or {}
    if recipe["dataset"] is not None:
        ids = [recipe["dataset"], prune_dataset(recipe)]
    else:
        # Compared here, because a document's text may be more than the database takes.
        with service.db.read() as connection:
            stored = connection.execute(sa.select(*datasets.c["id", "sha256"])).all()
            own = sa.select(versions.c.sha256).where(versions.c.id == version.id).correlate(None)
            twins = sa.select(versions.c.dataset_id).where(versions.c.sha256 == own.scalar_subquery())
            trained_on = set(connection.scalars(twins))  # Whatever the document says of its table.
        ids = [row.id for row in stored if row.id in trained_on][:1]
        ids += [row.id for row in stored if row.sha256 == data.get("sha256") and row.id not in ids][:1]
    found = []
    for each in filter(None, ids):
        try:
            found.append(service.files.read(each))
        except FileNotFoundError:
            break
    return found
