"""What the worker's child does: read the rows, grow the tree, store the version.

The engine is imported inside the functions, so that the worker itself stays small.
"""

from collections.abc import Collection
from typing import cast

from whytree.core.problems import Caveat, listing
from whytree.core.tree.direction_words import inferred_ways
from whytree.core.tree.document import digest, dumps
from whytree.service.context import Service
from whytree.service.datasets.catalog import find_dataset
from whytree.service.processes.children import own_meter
from whytree.service.processes.compiler import around_compiling
from whytree.service.registry.departures import departures
from whytree.service.registry.documents import write_document
from whytree.service.registry.facts import Learned, facts_of
from whytree.service.registry.recipe import (
    Recipe,
    as_stored,
    inheritance_warnings,
    keep_special_codes,
    prune_dataset,
    to_request,
    validation_dataset,
)
from whytree.service.registry.saving import NewVersion, add_version, write_rule_set
from whytree.service.storage.db import now
from whytree.service.training import jobs

# What a dataset from the record lacks, its versions lack too.
OF_SELECTION = ("only_approved", "mostly_approved", "selected_cases")
_PROGRESS_BEFORE_SAVING = 0.95


def load_engine() -> None:
    """So that no job is charged for loading it, nor for compiling."""
    from whytree.core.learn import training  # noqa: F401
    from whytree.core.table import parquet  # noqa: F401

    around_compiling(own_meter().pause, own_meter().resume)


def warm_up() -> None:
    from whytree.core.learn import training

    load_engine()
    training.warm_up()


def fit_and_save(service: Service, training_id: str) -> None:
    from whytree.core.learn.overlap import overlap_warnings
    from whytree.core.learn.training import train

    db, files = service.db, service.files
    with db.read() as connection:
        job = jobs.find_job(connection, training_id)
        recipe: Recipe = job.settings
        dataset = find_dataset(connection, recipe["dataset"] or "")
    table = files.read(dataset.id)
    validation_id, prune_id = validation_dataset(recipe), prune_dataset(recipe)
    validation_table = files.read(validation_id) if validation_id else None
    prune_table = files.read(prune_id) if prune_id else None
    trained = train(
        table,
        as_stored(to_request(recipe, set(table.names)), dataset),
        validation_table=validation_table,
        prune_table=prune_table,
        progress=lambda fraction: own_meter().report_progress(fraction * _PROGRESS_BEFORE_SAVING),
    )
    inherited_codes = _inherited_codes(recipe, dataset.read_as.get("missing") or ())
    if dataset.read_as.get("missing"):
        keep_special_codes(recipe, trained.model.declared)
    warnings = [
        warning.to_json() for warning in (*inheritance_warnings(recipe, table.names), *trained.warnings)
    ]
    warnings += [each.to_json() for each in inherited_codes]
    warnings += [each for each in dataset.warnings if each["code"] in OF_SELECTION]
    if validation_table is not None:
        learnt = [table] if prune_table is None else [table, prune_table]
        warnings += [each.to_json() for each in overlap_warnings(trained.model, learnt, validation_table)]
    learned = Learned(
        algorithm=trained.algorithm,
        params=dict(trained.params),
        metrics=trained.metrics,
        warnings=warnings,
        monotone_inferred=inferred_ways(trained.model, trained.params),
    )
    facts = facts_of(trained.model, cast(Learned, learned | trained.report))
    facts["warnings"] = warnings = warnings + [
        each.to_json() for each in departures(db, job.model, recipe, facts)
    ]
    version = NewVersion(
        key_id=job.key_id,
        training_id=training_id,
        dataset_id=dataset.id,
        rule_set_id=write_rule_set(db, trained.model, training_id),
        sha256=digest(trained.model),
        settings=recipe,
        facts=facts,
        summaries=dataset.summaries,
        document_id=write_document(db, dumps(trained.model), training_id),
    )
    # The job ends and the version appears in one commit, so a cancelled or repeated run adds none.
    with db.write() as connection:
        if jobs.change(connection, training_id, progress=1.0):
            number = add_version(connection, job.model, version)
            jobs.change(
                connection,
                training_id,
                state="succeeded",
                version=number,
                warnings=warnings,
                finished_at=now(),
            )


def _inherited_codes(recipe: Recipe, markers: Collection[str]) -> list[Caveat]:
    """What marked a blank in an earlier table may be a real value in this one."""
    described = recipe["features"].values() if "features" in recipe["inherited"] else ()
    codes = {str(code) for each in described for code in each.get("special") or ()} - set(markers)
    message = (
        f"As in the version before, {listing(sorted(codes))} counts as missing where `features` lists it "
        "under `special`. If it is a real value in this table, give `features` again without it."
    )
    return [Caveat("inherited_special_codes", None, message)] if codes else []
