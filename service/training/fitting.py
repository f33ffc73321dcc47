"""What the worker's child does: read the rows, grow the tree, store the version.

The engine is imported inside the functions, so that the worker itself stays small.
"""

from whytree.core.tree.document import digest, dumps
from whytree.service.children import own_meter, report_progress
from whytree.service.datasets.catalog import find_dataset
from whytree.service.datasets.files import DatasetFiles
from whytree.service.db import Database, now
from whytree.service.kernels import around_compiling
from whytree.service.registry.documents import write_document
from whytree.service.registry.saving import NewVersion, add_version, facts_of, write_rule_set
from whytree.service.settings import Settings
from whytree.service.training import jobs
from whytree.service.training.recipe import (
    inheritance_warnings,
    prune_dataset,
    to_request,
    validation_dataset,
)

_PROGRESS_BEFORE_SAVING = 0.95


def warm_up() -> None:
    from whytree.core.learn import training
    from whytree.core.table import parquet  # noqa: F401 (So that no job is charged for loading it.)

    around_compiling(own_meter().pause, own_meter().resume)
    training.warm_up()


def fit_and_save(settings: Settings, training_id: str) -> None:
    db = Database(settings.database)
    try:
        _fit_and_save(db, DatasetFiles(settings), training_id)
    finally:
        db.engine.dispose()


def _fit_and_save(db: Database, files: DatasetFiles, training_id: str) -> None:
    from whytree.core.learn.training import train

    with db.read() as connection:
        job = jobs.find_job(connection, training_id)
        recipe = job.settings
        summaries = find_dataset(connection, recipe["dataset"]).summaries
    table = files.read(recipe["dataset"])
    validation_id, prune_id = validation_dataset(recipe), prune_dataset(recipe)
    trained = train(
        table,
        to_request(recipe, set(table.names)),
        validation_table=files.read(validation_id) if validation_id else None,
        prune_table=files.read(prune_id) if prune_id else None,
        progress=lambda fraction: report_progress(fraction * _PROGRESS_BEFORE_SAVING),
    )
    warnings = [
        warning.to_json() for warning in (*inheritance_warnings(recipe, table.names), *trained.warnings)
    ]
    version = NewVersion(
        key_id=job.key_id,
        training_id=training_id,
        dataset_id=recipe["dataset"],
        rule_set_id=write_rule_set(db, trained.model, training_id),
        sha256=digest(trained.model),
        settings=recipe,
        facts={
            "algorithm": trained.algorithm,
            "params": dict(trained.params),
            **facts_of(trained.model),
            "locked": [name for name, each in trained.model.declared.items() if each.locked],
            "metrics": trained.metrics,
            "warnings": warnings,
            **trained.report,
        },
        summaries=summaries,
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
