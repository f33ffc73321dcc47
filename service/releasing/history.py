"""Reading an alias's past."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.access.tables import api_keys
from whytree.service.base.errors import not_found
from whytree.service.base.names import normal
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import alias_moves
from whytree.service.storage.db import EPOCH, Database, Row, Select, now
from whytree.service.storage.paging import page


def list_moves(db: Database, caller: Caller, model: str, alias: str, **paging: Any) -> dict[str, Any]:
    caller.require(("read", "promote"), model)
    with db.read() as connection:
        moves = _moves(connection, find_model(connection, model), alias)
        return page(connection, moves, alias_moves.c.id, describe_past_move, **paging)


def show_alias(
    db: Database, caller: Caller, model: str, alias: str, *, at: datetime | None = None
) -> dict[str, Any]:
    """Where it points, or pointed `at` a moment, and the move that put it there."""
    caller.require(("read", "promote"), model)
    with db.read() as connection:
        found = find_model(connection, model)
        moves = _moves(connection, found, alias)
        if at is not None and at < now():
            moves = moves.where(alias_moves.c.created_at <= max(at, EPOCH).astimezone(UTC))
        move = connection.execute(moves.order_by(alias_moves.c.id.desc()).limit(1)).first()
    if move is None:
        raise not_found(
            f"The alias {alias!r} did not exist yet at that time. Its history says when it began."
        )
    if move.to_number is None:
        raise not_found(
            f"The alias {alias!r} was deleted at {move.created_at.isoformat()}. "
            "Ask for an earlier time with `at`, or see its history."
        )
    return {
        "model": found.name,
        "alias": move.alias,
        "version": move.to_number,
        "move": describe_past_move(move),
    }


def _moves(connection: sa.Connection, model: Row, alias: str) -> Select:
    of_alias = (alias_moves.c.model_id == model.id, alias_moves.c.alias == normal(alias))
    if not connection.scalar(sa.select(sa.exists().where(*of_alias))):
        raise not_found(
            f"The model {model.name!r} has never had an alias {alias!r}. "
            f"GET /api/v1/models/{model.name} lists its aliases."
        )
    return sa.select(alias_moves, api_keys.c.name.label("who")).join(api_keys).where(*of_alias)


def describe_past_move(move: Row) -> dict[str, Any]:
    return {
        "id": move.id,
        "action": move.action,
        "from_version": move.from_number,
        "to_version": move.to_number,
        "who": move.who,
        "created_at": move.created_at,
        "note": move.note,
        "forced": move.forced,
        "undoes": move.undoes,
    }
