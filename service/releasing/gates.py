"""What a version must meet before it is promoted to an alias."""

from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from whytree.core.measure.metrics import METRICS
from whytree.core.problems import InputError
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.reach import require_dataset
from whytree.service.access.tables import api_keys
from whytree.service.base.names import check_alias
from whytree.service.datasets.catalog import find_dataset
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import gates
from whytree.service.storage.db import Database, now, upsert

SCORES = tuple(name for name, metric in METRICS.items() if metric.better == "higher")
ERRORS = tuple(name for name, metric in METRICS.items() if metric.better == "lower")


@dataclass(frozen=True)
class Gate:
    """With nothing set, it lets every version through."""

    metric: str | None = None
    at_least: float | None = None
    at_most: float | None = None
    max_flip_share: float | None = None
    dataset: str | None = None
    forbid_flags: list[str] | None = None


def gate_of(connection: sa.Connection, model_id: int, alias: str) -> Gate:
    return Gate(**connection.scalar(sa.select(gates.c.limits).where(_of(model_id, alias))) or {})


def show_gate(db: Database, caller: Caller, model: str, alias: str) -> dict[str, Any]:
    caller.require(("read", "promote"), model)
    alias = check_alias(alias)
    with db.read() as connection:
        found = find_model(connection, model)
        query = sa.select(gates, api_keys.c.name).join(api_keys).where(_of(found.id, alias))
        row = connection.execute(query).first()
    return {
        "model": found.name,
        "alias": alias,
        **asdict(Gate(**row.limits) if row else Gate()),
        "who": row.name if row else None,
        "created_at": row.created_at if row else None,
    }


def set_gate(db: Database, caller: Caller, model: str, alias: str, gate: Gate) -> dict[str, Any]:
    """Replaces any earlier gate. The alias need not exist yet."""
    caller.require("promote", model)
    require_dataset(db, caller, gate.dataset, "dataset")
    alias = check_alias(alias)
    _check(gate)
    with db.write() as connection:
        model_id = find_model(connection, model, lock=True).id
        if gate.dataset is not None:
            find_dataset(connection, gate.dataset, field="dataset")
        values = {"limits": asdict(gate), "key_id": caller.key_id, "created_at": now()}
        connection.execute(
            upsert(connection, gates)
            .values(model_id=model_id, alias=alias, **values)
            .on_conflict_do_update(index_elements=["model_id", "alias"], set_=values)
        )
        log_change(connection, caller.key_id, "gate.set", model, alias=alias, **asdict(gate))
    return show_gate(db, caller, model, alias)


def delete_gate(db: Database, caller: Caller, model: str, alias: str) -> None:
    caller.require("promote", model)
    alias = check_alias(alias)
    with db.write() as connection:
        model_id = find_model(connection, model, lock=True).id
        if connection.execute(gates.delete().where(_of(model_id, alias))).rowcount:
            log_change(connection, caller.key_id, "gate.delete", model, alias=alias)


def _of(model_id: int, alias: str) -> sa.ColumnElement[bool]:
    return sa.and_(gates.c.model_id == model_id, gates.c.alias == alias)


def _check(gate: Gate) -> None:
    given = [name for name in ("at_least", "at_most") if getattr(gate, name) is not None]
    if gate.metric is None and given:
        raise InputError(f"`{given[0]}` needs the `metric` that it bounds.", "metric")
    better, bound = ("lower", "at_most") if gate.metric in ERRORS else ("higher", "at_least")
    if gate.metric is not None and given != [bound]:
        raise InputError(f"A {better} {gate.metric} is better, so bound it with `{bound}` alone.", bound)
    if gate.dataset is not None and gate.max_flip_share is None and gate.metric is None:
        raise InputError("`dataset` is where a gate measures. Add a `metric` or `max_flip_share`.", "dataset")
    if gate in (Gate(), Gate(forbid_flags=[])):
        raise InputError(
            "Give a `metric` with its bound, `max_flip_share` or `forbid_flags`. DELETE removes a gate."
        )
