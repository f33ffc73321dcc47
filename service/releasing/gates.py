"""What a version must meet before it is promoted to an alias."""

from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from whytree.core.measure.fairness import Grouping
from whytree.core.measure.metrics import METRICS
from whytree.core.problems import InputError, unknown
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.reach import require_dataset
from whytree.service.access.tables import api_keys
from whytree.service.base.names import check_alias
from whytree.service.datasets.catalog import find_dataset, summaries_of
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import gates
from whytree.service.storage.db import Database, Row, now, upsert

SCORES = (*(name for name, metric in METRICS.items() if metric.better == "higher"), "approval_rate")
ERRORS = (*(name for name, metric in METRICS.items() if metric.better == "lower"), "bad_rate")
RATIO = "approval_ratio"
MOST_CONDITIONS = 20


@dataclass(frozen=True)
class Condition:
    """Only an approval ratio has a `column`, and perhaps `cuts` at which its groups start."""

    metric: str
    at_least: float | None = None
    at_most: float | None = None
    column: str | None = None
    cuts: list[Any] | None = None


@dataclass(frozen=True)
class Gate:
    """With nothing set, it lets every version through."""

    metric: str | None = None
    at_least: float | None = None
    at_most: float | None = None
    max_flip_share: float | None = None
    dataset: str | None = None
    forbid_flags: list[str] | None = None
    conditions: list[dict[str, Any]] | None = None

    def all_conditions(self) -> list[Condition]:
        """`metric` with its bound is a short way to write one."""
        first = [Condition(self.metric, self.at_least, self.at_most)] if self.metric else []
        return first + [Condition(**each) for each in self.conditions or ()]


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
            _check_columns(gate, find_dataset(connection, gate.dataset, field="dataset"))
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
    conditions, seen = gate.all_conditions(), set()
    for index, each in enumerate(conditions, -1 if gate.metric else 0):
        where = f"conditions.{index}." if index >= 0 else ""
        _check_bounds(each, where)
        _check_groups(each, gate.dataset, where)
        if (each.metric, each.column) in seen:
            raise InputError(f"The gate bounds {each.metric} twice. Keep one condition.", f"{where}metric")
        seen.add((each.metric, each.column))
    if gate.dataset is not None and gate.max_flip_share is None and not conditions:
        raise InputError("`dataset` is where a gate measures. Add a `metric` or `max_flip_share`.", "dataset")
    if not conditions and gate.max_flip_share is None and not gate.forbid_flags:
        raise InputError(
            "Give a `metric` with its bound, `conditions`, `max_flip_share` or `forbid_flags`. "
            "DELETE removes a gate."
        )


def _check_bounds(condition: Condition, where: str) -> None:
    metric, least, most = condition.metric, condition.at_least, condition.at_most
    given = [name for name, bound in (("at_least", least), ("at_most", most)) if bound is not None]
    better, bound = ("lower", "at_most") if metric in ERRORS else ("higher", "at_least")
    if metric == "approval_rate":
        if not given or (least is not None and most is not None and least > most):
            message = "Bound approval_rate with `at_least`, `at_most`, or both in that order of size."
            raise InputError(message, where + bound)
    elif given != [bound]:
        raise InputError(f"A {better} {metric} is better, so bound it with `{bound}` alone.", where + bound)
    if metric in ("approval_rate", "bad_rate", RATIO):
        for name in given:
            if not 0 <= getattr(condition, name) <= 1:
                raise InputError(f"{metric} runs from 0 to 1. For 5%, write 0.05.", where + name)


def _check_groups(condition: Condition, dataset: str | None, where: str) -> None:
    if condition.metric != RATIO:
        if condition.column is not None or condition.cuts is not None:
            raise InputError(f"Only {RATIO} takes a `column` and `cuts`. Leave them out.", f"{where}column")
    elif condition.column is None:
        raise InputError(f"{RATIO} compares groups. Name the `column` that makes them.", f"{where}column")
    elif dataset is None:
        raise InputError(f"{RATIO} is measured on held-out rows. Give the gate a `dataset`.", "dataset")


def _check_columns(gate: Gate, dataset: Row) -> None:
    types = {each.name: each.type for each in summaries_of(dataset)}
    for index, given in enumerate(gate.conditions or ()):
        if (column := given.get("column")) is None:
            continue
        if column not in types:
            raise unknown("column", column, types, f"conditions.{index}.column")
        if given.get("cuts") is not None:
            Grouping.cut_at(column, types[column], given["cuts"], f"conditions.{index}.cuts")
