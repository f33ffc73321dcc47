"""Reading models, versions and rule sets."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.base.names import PRODUCTION
from whytree.service.base.roles import Role
from whytree.service.registry.facts import monotone_of
from whytree.service.registry.lookup import VersionRef, aliases_of, find_model, find_version
from whytree.service.registry.measured import measured_of
from whytree.service.registry.recipe import Recipe
from whytree.service.registry.tables import aliases as alias_table
from whytree.service.registry.tables import models, rules, versions
from whytree.service.storage.db import Database, Row
from whytree.service.storage.paging import page

CATALOG_ROLES: tuple[Role, ...] = ("read", "train", "promote")

_DESCRIBED = sa.select(
    *versions.c[
        "model_id", "number", "sha256", "training_id", "created_at", "archived_at", "settings", "facts"
    ]
)


def list_models(db: Database, caller: Caller, *, containing: str = "", **paging: Any) -> dict[str, Any]:
    caller.require(CATALOG_ROLES)
    query = models.select().where(caller.seen(models.c.name))
    if containing:
        query = query.where(models.c.name.icontains(containing, autoescape=True))
    with db.read() as connection:
        found = page(connection, query, models.c.id, lambda row: row, **paging)
        return {**found, "items": _models(connection, found["items"])}


def model_names(db: Database, caller: Caller, limit: int) -> list[str]:
    """For a control that suggests them."""
    caller.require(CATALOG_ROLES)
    query = sa.select(models.c.name).where(caller.seen(models.c.name)).order_by(models.c.name).limit(limit)
    with db.read() as connection:
        return list(connection.scalars(query))


def models_in_production(db: Database, caller: Caller) -> list[str]:
    """The names of those that the caller can have a case decided by."""
    caller.require("predict")
    in_use = sa.select(alias_table.c.model_id).where(alias_table.c.name == PRODUCTION)
    query = sa.select(models.c.name).where(models.c.id.in_(in_use), caller.seen(models.c.name))
    with db.read() as connection:
        return list(connection.scalars(query.order_by(models.c.name)))


def show_model(db: Database, caller: Caller, name: str) -> dict[str, Any]:
    caller.require(CATALOG_ROLES, name)
    with db.read() as connection:
        return _models(connection, [find_model(connection, name)])[0]


def list_versions(db: Database, caller: Caller, name: str, **paging: Any) -> dict[str, Any]:
    caller.require(CATALOG_ROLES, name)
    with db.read() as connection:
        model = find_model(connection, name)
        aliases = aliases_of(connection, model.id)
        query = _DESCRIBED.where(versions.c.model_id == model.id)
        return page(
            connection, query, versions.c.number, lambda row: _version(model.name, row, aliases), **paging
        )


def show_version(db: Database, caller: Caller, name: str, ref: str) -> dict[str, Any]:
    version = find_version(db, caller, CATALOG_ROLES, name, ref)
    with db.read() as connection:
        row = connection.execute(_DESCRIBED.where(versions.c.id == version.id)).one()
        return _version(version.model, row, aliases_of(connection, row.model_id))


def versions_by_number(
    connection: sa.Connection, model: Row, numbers: Iterable[int]
) -> dict[int, dict[str, Any]]:
    """Several at once, each as `show_version` gives it. One that was deleted is left out."""
    aliases = aliases_of(connection, model.id)
    query = _DESCRIBED.where(versions.c.model_id == model.id, versions.c.number.in_(set(numbers)))
    return {row.number: _version(model.name, row, aliases) for row in connection.execute(query)}


def stored_rules(db: Database, version: VersionRef, **paging: Any) -> dict[str, Any] | None:
    """None if the version keeps no rule set."""
    with db.read() as connection:
        rule_set_id = connection.scalar(sa.select(versions.c.rule_set_id).where(versions.c.id == version.id))
        if rule_set_id is None:
            return None
        query = sa.select(rules.c.leaf_id, rules.c.rule).where(rules.c.rule_set_id == rule_set_id)
        return page(connection, query, rules.c.leaf_id, lambda row: row.rule, **paging)


def latest_settings(connection: sa.Connection, name: str) -> Recipe | None:
    """What the model's newest version was trained with. An archived version is passed over."""
    query = (
        sa.select(versions.c.settings)
        .join(models)
        .where(models.c.name == name, versions.c.archived_at.is_(None))
    )
    return connection.scalar(query.order_by(versions.c.number.desc()).limit(1))


def _models(connection: sa.Connection, rows: list[Row]) -> list[dict[str, Any]]:
    """In two queries, however many they are."""
    ids = [row.id for row in rows]
    counting = sa.select(versions.c.model_id, sa.func.count(), sa.func.max(versions.c.number))
    counting = counting.where(versions.c.model_id.in_(ids)).group_by(versions.c.model_id)
    counted = {each[0]: {"versions": each[1], "latest": each[2]} for each in connection.execute(counting)}
    aliases: dict[int, dict[str, int]] = {each: {} for each in ids}
    pointing = sa.select(*alias_table.c["model_id", "name"], versions.c.number).join(versions)
    for each in connection.execute(
        pointing.where(alias_table.c.model_id.in_(ids)).order_by(alias_table.c.name)
    ):
        aliases[each.model_id][each.name] = each.number
    return [
        {
            "name": row.name,
            **counted.get(row.id, {"versions": 0, "latest": None}),
            "protected": row.protected,
            "aliases": aliases[row.id],
            "created_at": row.created_at,
        }
        for row in rows
    ]


def _version(model: str, row: Row, aliases: dict[str, int]) -> dict[str, Any]:
    # The facts overrule the settings: they say what `auto` and the defaults came to.
    return {
        "model": model,
        "version": row.number,
        "aliases": [alias for alias, number in aliases.items() if number == row.number],
        **{"derived": {}, "policy": [], "bands": []},
        **row.settings,
        "outcome_words": row.settings.get("outcome_words") or {},
        **{key: each for key, each in row.facts.items() if key != "sampled_shares"},
        "measured": measured_of({**row.settings, **row.facts}),
        # The settings also carry it through versions that could not obey it.
        "monotone": monotone_of(row.facts),
        "monotone_inferred": row.facts.get("monotone_inferred", []),
        "sha256": row.sha256,
        "training": row.training_id,
        "created_at": row.created_at,
        "archived": row.archived_at is not None,
        "archived_at": row.archived_at,
    }
