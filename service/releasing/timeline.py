"""A model's versions and the moves of all its aliases, as one story."""

from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.access.tables import api_keys
from whytree.service.comparing.settings import setting_changes
from whytree.service.registry.aliases import latest_standing_promotion
from whytree.service.registry.catalog import CATALOG_ROLES, versions_by_number
from whytree.service.registry.lookup import aliases_of, find_model
from whytree.service.registry.tables import alias_moves, versions
from whytree.service.releasing.history import describe_past_move
from whytree.service.storage.db import Database, Row


def list_events(
    db: Database, caller: Caller, model: str, *, limit: int, cursor: int | None
) -> dict[str, Any]:
    """Newest first. A cursor counts the items before.

    An item has a `move`, or a `version`, `who` made it, and its `changes` from the version `before` it.
    """
    caller.require(CATALOG_ROLES, model)
    start, with_moves = cursor or 0, caller.may("read") or caller.may("promote")
    with db.read() as connection:
        found = find_model(connection, model)
        model_id = found.id
        made = sa.select(
            versions.c.created_at,
            sa.literal(0).label("is_move"),
            versions.c.number.label("serial"),
            api_keys.c.name,
        ).join_from(versions, api_keys)
        moved = sa.select(alias_moves.c.created_at, sa.literal(1), alias_moves.c.id, sa.null())
        both = sa.union_all(
            made.where(versions.c.model_id == model_id),
            moved.where(alias_moves.c.model_id == model_id if with_moves else sa.false()),
        ).subquery()
        newest_first = (column.desc() for column in both.c["created_at", "is_move", "serial"])
        rows = connection.execute(both.select().order_by(*newest_first).offset(start).limit(limit + 1)).all()
        query = sa.select(alias_moves, api_keys.c.name.label("who")).join(api_keys)
        moves = {
            move.id: {"alias": move.alias, **describe_past_move(move)}
            for move in connection.execute(
                query.where(alias_moves.c.id.in_([row.serial for row in rows if row.is_move]))
            )
        }
        stories = _stories(connection, found, [row.serial for row in rows[:limit] if not row.is_move])
    items = [
        {"move": moves[row.serial]} if row.is_move else {**stories[row.serial], "who": row.name}
        for row in rows[:limit]
        if row.is_move or row.serial in stories
    ]
    return {"items": items, "next": str(start + limit) if len(rows) > limit else None}


def _stories(connection: sa.Connection, model: Row, numbers: list[int]) -> dict[int, dict[str, Any]]:
    """A revised or edited version is set against its source, and any other against the one before it."""
    query = sa.select(versions.c.number).where(versions.c.model_id == model.id).order_by(versions.c.number)
    previous = {later: earlier for earlier, later in pairwise([0, *connection.scalars(query)])}
    known = versions_by_number(connection, model, numbers)
    bases = {}
    for number, version in known.items():
        origin = version.get("origin") or {"how": None}
        has_source = origin["how"] in ("revision", "edit") and origin["version"] in previous
        bases[number] = origin["version"] if has_source else previous.get(number, 0)
    known |= versions_by_number(connection, model, set(bases.values()) - known.keys())
    return {
        number: {
            "version": known[number],
            "before": known.get(base),
            "changes": setting_changes(known[base], known[number]) if base in known else [],
        }
        for number, base in bases.items()
    }


def alias_standings(db: Database, caller: Caller, model: str) -> dict[str, dict[str, int | None]]:
    """By alias: its `version`, and the one that a rollback would take it `back_to`, if any.

    If that one is archived or deleted, no rollback can work, and it is given as `out_of_reach`.
    """
    caller.require(("read", "promote"), model)
    standings = {}
    with db.read() as connection:
        model_id = find_model(connection, model).id
        usable = sa.select(versions.c.number).where(
            versions.c.model_id == model_id, versions.c.archived_at.is_(None)
        )
        for alias, number in aliases_of(connection, model_id).items():
            earlier = latest_standing_promotion(connection, model_id, alias).from_number
            back_to = earlier and connection.scalar(usable.where(versions.c.number == earlier))
            standings[alias] = {
                "version": number,
                "back_to": back_to,
                "out_of_reach": None if back_to else earlier,
            }
    return standings


def version_numbers(db: Database, caller: Caller, model: str) -> list[int]:
    """Newest first."""
    caller.require(CATALOG_ROLES, model)
    with db.read() as connection:
        query = sa.select(versions.c.number).where(versions.c.model_id == find_model(connection, model).id)
        return list(connection.scalars(query.order_by(versions.c.number.desc())))
