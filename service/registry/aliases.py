"""Moving an alias. Every move is appended to a history, which nothing changes afterwards."""

from enum import Enum
from typing import Any, Literal

import sqlalchemy as sa

from whytree.core.problems import listing
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.base.errors import conflict, not_found
from whytree.service.base.names import normal
from whytree.service.events.outbox import emit
from whytree.service.registry.lookup import VersionRef, aliases_of, find_model
from whytree.service.registry.tables import alias_moves, aliases, models, versions
from whytree.service.storage.db import Database, Row, now, upsert


class Expectation(Enum):
    ANY = "any"


# None expects that the alias does not exist yet.
Expected = int | Expectation | None
Action = Literal["promote", "rollback", "delete"]
_EVENTS = {"promote": "alias.promoted", "rollback": "alias.rolled_back", "delete": "alias.deleted"}


def roll_back(
    db: Database,
    caller: Caller,
    model: str,
    alias: str,
    *,
    note: str | None = None,
    expected_version: Expected = Expectation.ANY,
    idempotency_key: str | None = None,
) -> dict[str, Any]:
    """Undoes the latest promotion not yet undone. It is the way out of trouble, so no gate is asked."""
    caller.require("promote", model)
    alias = normal(alias)
    claim = Claim(
        caller.key_id, idempotency_key, ["rollback", normal(model), alias], [note, expected_version]
    )
    return claim.once(db, lambda: _roll_back(db, caller, model, alias, note, expected_version, claim))


def _roll_back(
    db: Database,
    caller: Caller,
    model: str,
    alias: str,
    note: str | None,
    expected_version: Expected,
    claim: Claim,
) -> dict[str, Any]:
    with db.write() as connection:
        found = find_model(connection, model, lock=True)
        current = current_number(connection, found, alias)
        check_expectation(alias, current, expected_version)
        promotion = latest_standing_promotion(connection, found.id, alias)
        number = promotion.from_number
        if number is None:
            raise conflict(
                f"The alias {alias!r} began at version {current}, so there is nothing to roll back to. "
                "Promote the version that you want."
            )
        version_id = connection.scalar(
            sa.select(versions.c.id).where(versions.c.model_id == found.id, versions.c.number == number)
        )
        if version_id is None:
            raise conflict(
                f"A rollback would return {alias!r} to version {number}, which was deleted. "
                "Promote the version that you want."
            )
        target = VersionRef(version_id, found.name, number)
        check_can_take_alias(connection, target)
        move_alias(connection, caller.key_id, found.id, alias, target, current, note, undoes=promotion.id)
        moved = describe_move(target, alias, current)
        claim.take(connection, moved)
    return moved


def delete_alias(
    db: Database,
    caller: Caller,
    model: str,
    alias: str,
    *,
    note: str | None = None,
    expected_version: Expected = Expectation.ANY,
) -> None:
    """Its history and its gate stay."""
    caller.require("promote", model)
    alias = normal(alias)
    with db.write() as connection:
        found = find_model(connection, model, lock=True)
        current = current_number(connection, found, alias)
        check_expectation(alias, current, expected_version)
        connection.execute(aliases.delete().where(aliases.c.model_id == found.id, aliases.c.name == alias))
        _append(
            connection, caller.key_id, found.id, alias, "delete", from_number=current, note=note, forced=False
        )


def move_alias(
    connection: sa.Connection,
    key_id: int,
    model_id: int,
    alias: str,
    target: VersionRef,
    previous: int | None,
    note: str | None,
    *,
    forced: bool = False,
    undoes: int | None = None,
) -> None:
    """A promotion, or the rollback of the one that `undoes` names. The caller holds the model's lock."""
    connection.execute(
        upsert(connection, aliases)
        .values(model_id=model_id, name=alias, version_id=target.id)
        .on_conflict_do_update(index_elements=["model_id", "name"], set_={"version_id": target.id})
    )
    move = {"from_number": previous, "to_number": target.number, "forced": forced, "undoes": undoes}
    _append(connection, key_id, model_id, alias, "rollback" if undoes else "promote", note=note, **move)


def current_number(connection: sa.Connection, model: Row, alias: str) -> int:
    numbers = aliases_of(connection, model.id)
    if alias not in numbers:
        choices = f"It has {listing(numbers)}." if numbers else "Point one at a version first."
        raise not_found(f"The model {model.name!r} has no alias {alias!r}. {choices}")
    return numbers[alias]


def check_expectation(alias: str, current: int | None, expected: Expected) -> None:
    if expected is not Expectation.ANY and expected != current:
        where = "does not exist yet" if current is None else f"is at version {current}"
        raise conflict(
            f"The alias {alias!r} {where}, which is not the expected_version. "
            "Look at the model again before you move it."
        )


def check_can_take_alias(connection: sa.Connection, version: VersionRef) -> None:
    row = connection.execute(sa.select(versions.c.archived_at).where(versions.c.id == version.id)).first()
    if row is None:
        raise conflict(f"Version {version.number} has just been deleted. Choose another.")
    if row.archived_at is not None:
        raise conflict(
            f"Version {version.number} is archived, so it cannot take an alias. Bring it back first, with "
            f"DELETE /api/v1/models/{version.model}/versions/{version.number}/archive."
        )


def describe_move(target: VersionRef, alias: str, previous: int | None) -> dict[str, Any]:
    return {"model": target.model, "alias": alias, "version": target.number, "previous_version": previous}


def latest_standing_promotion(connection: sa.Connection, model_id: int, alias: str) -> Row:
    """An alias that exists has one, because the promotion that made it cannot be undone."""
    rollbacks = alias_moves.alias("rollbacks")
    query = alias_moves.select().where(
        alias_moves.c.model_id == model_id,
        alias_moves.c.alias == alias,
        alias_moves.c.action == "promote",
        ~sa.exists().where(rollbacks.c.undoes == alias_moves.c.id),
    )
    return connection.execute(query.order_by(alias_moves.c.id.desc()).limit(1)).one()


def _append(
    connection: sa.Connection, key_id: int, model_id: int, alias: str, action: Action, **move: Any
) -> None:
    whose = {"model_id": model_id, "alias": alias, "key_id": key_id}
    connection.execute(alias_moves.insert().values(action=action, created_at=now(), **whose, **move))
    model = connection.scalar(sa.select(models.c.name).where(models.c.id == model_id))
    moved = {"from_version": move["from_number"], "to_version": move.get("to_number")}
    log_change(connection, key_id, f"alias.{action}", model, alias=alias, **moved, forced=move["forced"])
    emit(connection, _EVENTS[action], {"model": model, "alias": alias, **moved, "forced": move["forced"]})
