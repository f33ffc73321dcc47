"""Accepting a training, once everything that can be checked without its rows has been."""

import uuid

from whytree.core.learn.request import check_request
from whytree.core.problems import InputError, listing
from whytree.service.access.keys import Caller
from whytree.service.context import Service
from whytree.service.datasets.catalog import find_dataset, summaries_of
from whytree.service.db import now
from whytree.service.registry.catalog import latest_settings
from whytree.service.registry.names import check_name
from whytree.service.training.recipe import Recipe, inherit, to_request, validation_dataset
from whytree.service.training.tables import training_datasets, trainings


def submit(service: Service, caller: Caller, model: str, asked: Recipe) -> str:
    """Returns the queued job's id."""
    model = check_name(model, "model")
    training_id = str(uuid.uuid4())
    with service.db.write() as connection:
        dataset = find_dataset(connection, asked["dataset"], lock=True, field="dataset")
        columns = summaries_of(dataset)
        recipe = inherit(asked, latest_settings(connection, model))
        request = to_request(recipe, {column.name for column in columns})
        plan = check_request(request, columns, dataset.n_rows)
        used = [dataset.id]
        if other_id := validation_dataset(recipe):
            if other_id == dataset.id:
                raise InputError(
                    "This is the training dataset. To validate, give another one, folds or a holdout.",
                    "validation.dataset",
                )
            other = find_dataset(connection, other_id, lock=True, field="validation.dataset")
            present = {column.name for column in summaries_of(other)}
            if absent := [name for name in (request.target, *plan.features) if name not in present]:
                raise InputError(
                    f"The validation dataset lacks {listing(absent)}. It needs the target and every feature.",
                    "validation.dataset",
                )
            used.append(other_id)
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
        service.queue.add(connection, training_id)
    return training_id
