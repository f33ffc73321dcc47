"""A model's versions and the moves of all its aliases, as one story."""

from typing import Any

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.access.tables import api_keys
from whytree.service.registry.aliases import latest_standing_promotion
from whytree.service.registry.catalog import CATALOG_ROLES, show_version
from whytree.service.registry.lookup import aliases_of, find_model
from whytree.service.registry.tables import alias_moves, versions
from whytree.service.releasing.history import describe_past_move
from whytree.service.storage.db import Database


def list_events(
    db: Database, caller: Caller, model: str, *, limit: int, cursor: int | None
) -> dict[str, Any]:
    """Newest first. An item has a `version` and `who` made it, or a `move`. A cursor counts those before."""
    caller.require(CATALOG_ROLES, model)
    start, with_moves = cursor or 0, caller.may("read") or caller.may("promote")
    with db.read() as connection:
        model_id = find_model(connection, model).id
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
    items = [
        {"move": moves[row.serial]}
        if row.is_move
        else {"version": show_version(db, caller, model, str(row.serial)), "who": row.name}
        for row in rows[:limit]
    ]
    return {"items": items, "next": str(start + limit) if len(rows) > limit else None}


def alias_standings(db: Database, caller: Caller, model: str) -> dict[str, dict[str, int | None]]:
    """By alias: its `version`, and the one that a rollback would take it `back_to`, if any."""
    caller.require(("read", "promote"), model)
    with db.read() as connection:
        model_id = find_model(connection, model).id
        return {
            alias: {
                "version": number,
                "back_to": latest_standing_promotion(connection, model_id, alias).from_number,
            }
            for alias, number in aliases_of(connection, model_id).items()
        }


def version_numbers(db: Database, caller: Caller, model: str) -> list[int]:
    """Newest first."""
    caller.require(CATALOG_ROLES, model)
    with db.read() as connection:
        query = sa.select(versions.c.number).where(versions.c.model_id == find_model(connection, model).id)
        return list(connection.scalars(query.order_by(versions.c.number.desc())))
