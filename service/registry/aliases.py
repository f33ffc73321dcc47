"""Moving an alias. Every move is appended to a history."""

from enum import Enum
from typing import Any

import sqlalchemy as sa

from whytree.service.db import Database, now, upsert
from whytree.service.errors import conflict
from whytree.service.registry.lookup import VersionRef, aliases_of, find_model, resolve
from whytree.service.registry.names import check_alias
from whytree.service.registry.tables import alias_moves, aliases


class Expectation(Enum):
    ANY = "any"


def set_alias(
    db: Database,
    key_id: int,
    model: str,
    alias: str,
    *,
    version: str,
    note: str | None = None,
    expected_version: int | Expectation | None = Expectation.ANY,
) -> dict[str, Any]:
    """An `expected_version` of None expects that the alias does not exist yet."""
    alias = check_alias(alias)
    with db.write() as connection:
        model_id = find_model(connection, model, lock=True).id
        target = resolve(connection, model, version)
        previous = aliases_of(connection, model_id).get(alias)
        if expected_version is not Expectation.ANY and expected_version != previous:
            where = "does not exist yet" if previous is None else f"is at version {previous}"
            raise conflict(
                f"The alias {alias!r} {where}, which is not the expected_version. "
                "Look at the model again before you move it."
            )
        if previous != target.number:
            move_alias(connection, key_id, model_id, alias, target, previous, note)
    return {"model": target.model, "alias": alias, "version": target.number, "previous_version": previous}


def move_alias(
    connection: sa.Connection,
    key_id: int,
    model_id: int,
    alias: str,
    target: VersionRef,
    previous: int | None,
    note: str | None,
) -> None:
    connection.execute(
        upsert(connection, aliases)
        .values(model_id=model_id, name=alias, version_id=target.id)
        .on_conflict_do_update(index_elements=["model_id", "name"], set_={"version_id": target.id})
    )
    connection.execute(
        alias_moves.insert().values(
            model_id=model_id,
            alias=alias,
            from_number=previous,
            to_number=target.number,
            note=note,
            key_id=key_id,
            created_at=now(),
        )
    )
