"""Which datasets, trainings and decisions a key reaches. One out of its reach looks absent."""

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.base.errors import Problem, not_found
from whytree.service.base.names import parse_id
from whytree.service.base.roles import Role
from whytree.service.datasets.tables import datasets
from whytree.service.decisions.tables import decisions
from whytree.service.registry.tables import models, versions
from whytree.service.storage.db import Database
from whytree.service.training.tables import training_datasets, trainings

_USES = (
    sa.select(trainings.c.id)
    .join_from(trainings, training_datasets)
    .where(training_datasets.c.dataset_id == datasets.c.id)
    .correlate(datasets)
)


def datasets_seen(caller: Caller) -> sa.ColumnElement[bool]:
    """A key for named models sees what it uploaded, and what a training of one of them has read."""
    if caller.models is None:
        return sa.true()
    return sa.or_(datasets.c.key_id == caller.key_id, _USES.where(caller.seen(trainings.c.model)).exists())


def require_dataset(db: Database, caller: Caller, dataset_id: str | None, field: str | None = None) -> None:
    """`field` is where a request's body named it."""
    if caller.models is None or dataset_id is None:
        return
    if not _exists(db, datasets.c.id == dataset_id, datasets_seen(caller)):
        detail = (
            f"This key sees no dataset with the id {dataset_id!r}. A key for named models sees those that "
            "it uploaded, and those that its models were trained on."
        )
        raise Problem(422, detail, [(field, detail)]) if field else not_found(detail)


def require_own_dataset(db: Database, caller: Caller, dataset_id: str) -> None:
    """Check that the key may delete this dataset, which it sees."""
    if caller.models is None:
        return
    is_shared = _USES.where(~caller.seen(trainings.c.model)).exists()
    if not _exists(db, datasets.c.id == dataset_id, datasets.c.key_id == caller.key_id, ~is_shared):
        caller.require_every_model("Deleting a dataset that another key uploaded or another model used")


def require_training(db: Database, caller: Caller, training_id: str) -> None:
    if caller.models is None:
        return
    if not _exists(db, trainings.c.id == training_id, caller.seen(trainings.c.model)):
        raise not_found(f"There is no training {training_id!r}. GET /api/v1/trainings lists them.")


def decisions_seen(caller: Caller) -> sa.ColumnElement[bool]:
    """Those of its models; and of those only its own, unless it may read or review."""
    conditions: list[sa.ColumnElement[bool]] = []
    if caller.models is not None:
        of_its_models = sa.select(versions.c.id).join(models).where(caller.seen(models.c.name))
        conditions.append(decisions.c.version_id.in_(of_its_models.correlate(None)))
    if not (caller.may("read") or caller.may("review")):
        conditions.append(decisions.c.key_id == caller.key_id)
    return sa.and_(sa.true(), *conditions)


def require_decision(db: Database, caller: Caller, decision_id: str, *roles: Role) -> None:
    """Check that the key has one of the roles, if any are given, and reaches this decision."""
    if roles:
        caller.require(roles)
    if caller.models is None and (caller.may("read") or caller.may("review")):
        return
    if not _exists(db, decisions.c.id == parse_id(decision_id), decisions_seen(caller)):
        raise no_such_decision(decision_id)


def _exists(db: Database, *conditions: sa.ColumnElement[bool]) -> bool:
    with db.read() as connection:
        return connection.execute(sa.select(sa.literal(1)).where(*conditions).limit(1)).first() is not None


def no_such_decision(decision_id: str) -> Problem:
    return not_found(f"There is no decision {decision_id!r}. Give the decision_id of a recorded answer.")
