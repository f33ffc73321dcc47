"""Accepting a training, once everything that can be checked at once has been."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from whytree.core.learn.request import Plan, check_request
from whytree.core.problems import InputError, listing
from whytree.core.table.table import Column
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.access.reach import require_dataset
from whytree.service.base.errors import Problem
from whytree.service.base.names import check_name, is_one_line
from whytree.service.context import Service
from whytree.service.datasets.catalog import find_dataset, summaries_of, with_files
from whytree.service.registry.catalog import latest_settings
from whytree.service.registry.recipe import (
    Recipe,
    as_stored,
    blame_inheritance,
    check_threshold_fits,
    inherit,
    keep_judgement,
    prune_dataset,
    to_request,
    validation_dataset,
)
from whytree.service.settings import variable_name
from whytree.service.storage.dataset_files import DatasetFiles
from whytree.service.storage.db import Row, lock_table, now
from whytree.service.training.queue import TrainingQueue
from whytree.service.training.tables import training_datasets, trainings


def submit(
    service: Service, caller: Caller, model: str, asked: Mapping[str, Any], idempotency_key: str | None = None
) -> str:
    """Returns the queued job's id."""
    model = check_name(model, "model")
    caller.require("train", model)
    claim = Claim(caller.key_id, idempotency_key, ["training"], [model, asked])
    return claim.once(service.db, lambda: _submit(service, caller, model, asked, claim))


def _submit(service: Service, caller: Caller, model: str, asked: Mapping[str, Any], claim: Claim) -> str:
    require_dataset(service.db, caller, asked["dataset"], "dataset")
    training_id = str(uuid.uuid4())
    recipe, plan = _checked(service, model, asked)
    require_dataset(service.db, caller, validation_dataset(recipe), "validation.dataset")
    if is_one_line(prune_id := prune_dataset(recipe) or ""):
        require_dataset(service.db, caller, prune_id, "params.prune_dataset")
    with service.db.write() as connection:
        _claim_place(connection, service.settings.max_queued_trainings)
        dataset = find_dataset(connection, asked["dataset"], lock=True, field="dataset")
        used = [dataset.id, *_held_out(connection, dataset, recipe, (recipe["target"], *plan.columns))]
        connection.execute(
            trainings.insert().values(
                id=training_id,
                model=model,
                state="queued",
                progress=0.0,
                attempts=0,
                key_id=caller.key_id,
                created_at=now(),
                settings=recipe,
                warnings=[],
            )
        )
        uses = [{"dataset_id": dataset_id, "training_id": training_id} for dataset_id in used]
        connection.execute(training_datasets.insert(), uses)
        log_change(connection, caller.key_id, "training.submit", model, training=training_id, datasets=used)
        service.part(TrainingQueue).add(connection, training_id)
        claim.take(connection, training_id)
    return training_id


def _claim_place(connection: sa.Connection, most: int) -> None:
    """Call it before locking a dataset: a job that ends takes the two locks in this order."""
    lock_table(connection, trainings)
    waiting = connection.execute(sa.select(sa.func.count()).where(trainings.c.state == "queued")).scalar_one()
    if waiting >= most:
        raise Problem(
            503,
            f"The queue is full: {waiting:,} waiting. Try again later, cancel a training, add a worker, "
            f"or raise {variable_name('max_queued_trainings')}.",
        )


def _checked(service: Service, model: str, asked: Mapping[str, Any]) -> tuple[Recipe, Plan]:
    """It may read the target's column, so it holds no lock."""
    with service.db.read() as connection:
        dataset = find_dataset(connection, asked["dataset"], field="dataset")
        previous = latest_settings(connection, model)
    columns, recipe = summaries_of(dataset), inherit(asked, previous)
    request = to_request(recipe, {column.name for column in columns}, is_new=True)
    request = as_stored(request, dataset)

    def read_column(name: str) -> Column:
        return with_files(service, DatasetFiles.read_column, dataset.id, name)

    try:
        plan = check_request(request, columns, dataset.n_rows, read_column)
        recipe["adverse"] = plan.declarations.adverse
        check_threshold_fits(recipe, previous)
        recipe["threshold"] = plan.declarations.threshold
        keep_judgement(recipe, plan.named.judgement)
    except InputError as error:
        raise blame_inheritance(error, recipe) from None
    except FileNotFoundError:
        raise InputError("The dataset's file is not in the storage. Upload it again.", "dataset") from None
    return recipe, plan


def _held_out(connection: sa.Connection, training: Row, recipe: Recipe, needed: Sequence[str]) -> list[str]:
    """The ids of the other datasets that the job will read."""

    def find(dataset_id: str, role: str, field: str, instead: str) -> Row:
        if dataset_id == recipe["dataset"]:
            raise InputError(f"This is the training dataset. For {role}, give another one, {instead}.", field)
        other = find_dataset(connection, dataset_id, lock=True, field=field)
        present = {column.name for column in summaries_of(other)}
        if absent := [name for name in needed if name not in present]:
            raise InputError(
                f"The {role} dataset lacks {listing(absent)}. It needs the target and every feature.", field
            )
        return other

    found = []
    if (validation_id := validation_dataset(recipe)) is not None:
        found.append(find(validation_id, "validation", "validation.dataset", "folds or a holdout"))
        if _same_rows(found[0], training):
            raise InputError(
                "This is the same file as the training dataset, and a score on it would flatter the tree. "
                "For validation, give other rows, folds or a holdout.",
                "validation.dataset",
            )
    if (prune_id := prune_dataset(recipe)) is not None:
        field = "params.prune_dataset"
        if not is_one_line(prune_id):
            raise InputError(
                "`prune_dataset` must be a dataset's id. GET /api/v1/datasets lists them.", field
            )
        pruning = find(prune_id, "pruning", field, "or `prune_fraction`")
        if any(_same_rows(other, pruning) for other in found):
            raise InputError(
                "These are the rows of the validation dataset, and a score on rows that chose the pruning "
                "would flatter the tree. Give each its own rows, or use `prune_fraction`.",
                field,
            )
        found.append(pruning)
    return [other.id for other in found]


def _same_rows(one: Row, other: Row) -> bool:
    """Two sheets of one workbook have the same hash, and other rows."""
    return len({(each.sha256, each.n_rows, each.read_as.get("sheet")) for each in (one, other)}) == 1
