"""Deleting a model that has no version left, with all that refers to it. The audit log stays."""

import sqlalchemy as sa

from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.base.errors import conflict
from whytree.service.context import Service
from whytree.service.decisions.tables import decisions, holds, purges, removals, retentions
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import alias_moves, documents, gates, models, rule_sets, versions
from whytree.service.scoring.catalog import delete_scoring
from whytree.service.scoring.tables import scorings
from whytree.service.storage.db import Database, Row, lock_table
from whytree.service.training.tables import UNFINISHED, training_datasets, trainings


def delete_model(service: Service, caller: Caller, model: str) -> None:
    """Its jobs go too: they name versions by number, and a later model of this name counts from 1 again."""
    caller.require("admin", model)
    with service.db.read() as connection:
        found = find_model(connection, model)
        _require_unused(connection, found)
        scored = connection.scalars(sa.select(scorings.c.id).filter_by(model=found.name)).all()
    for scoring_id in scored:  # Their files are outside the database, so each goes by itself.
        delete_scoring(service, caller, scoring_id)
    with service.db.write() as connection:
        lock_table(connection, holds)
        found = find_model(connection, model, lock=True)
        _require_unused(connection, found)
        _delete_trainings(connection, found.name)
        released = holds.delete().where(holds.c.model_id == found.id).returning(holds.c.id)
        for hold_id in connection.scalars(released).all():
            log_change(connection, caller.key_id, "hold.release", found.name, hold=hold_id)
        for table in (alias_moves, gates, retentions, purges):
            connection.execute(table.delete().where(table.c.model_id == found.id))
        connection.execute(removals.update().where(removals.c.model_id == found.id).values(model_id=None))
        # Its letterhead, monitor and alerts go by cascade.
        connection.execute(models.delete().where(models.c.id == found.id))
        log_change(connection, caller.key_id, "model.delete", found.name, versions_made=found.last_number)


def versions_on_record(db: Database, caller: Caller, model: str) -> set[int]:
    """The numbers of those that a kept decision saves from deletion."""
    caller.require("admin", model)
    has_decided = sa.exists().where(decisions.c.version_id == versions.c.id)
    with db.read() as connection:
        of_model = versions.c.model_id == find_model(connection, model).id
        return set(connection.scalars(sa.select(versions.c.number).where(of_model, has_decided)))


def _require_unused(connection: sa.Connection, model: Row) -> None:
    if left := connection.scalar(sa.select(sa.func.count()).where(versions.c.model_id == model.id)):
        raise conflict(f"The model {model.name!r} still has versions: {left:,}. Delete them first.")
    for job, table, is_its in (
        ("training", trainings, trainings.c.model == model.name),
        ("scoring", scorings, scorings.c.model == model.name),
        ("purge", purges, purges.c.model_id == model.id),
    ):
        if connection.scalar(sa.select(sa.exists().where(is_its, table.c.state.in_(UNFINISHED)))):
            raise conflict(f"A {job} of {model.name!r} is under way. Cancel it, or wait for it to end.")


def _delete_trainings(connection: sa.Connection, model: str) -> None:
    ended = (trainings.c.model == model) & trainings.c.state.not_in(UNFINISHED)
    for table in (training_datasets, rule_sets, documents):
        connection.execute(
            table.delete().where(table.c.training_id.in_(sa.select(trainings.c.id).where(ended)))
        )
    connection.execute(trainings.delete().where(ended))
