"""Making, listing and revoking keys. `by` is None for a command that works straight on the database."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import Caveat, InputError, nearest, unknown
from whytree.service.access.audit_log import in_utc, log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.access.keys import ADMIN, hash_of, new_secret
from whytree.service.access.tables import api_keys
from whytree.service.base.errors import Problem, conflict, not_found
from whytree.service.base.names import check_name, normal
from whytree.service.base.roles import ROLES
from whytree.service.registry.tables import models as model_table
from whytree.service.storage.db import Database, Row, now, upsert
from whytree.service.storage.paging import page


def create_key(
    db: Database,
    by: Caller | None,
    *,
    name: str,
    roles: Sequence[str],
    models: Sequence[str] | None = None,
    expires_at: datetime | None = None,
    rows_per_minute: int | None = None,
    idempotency_key: str | None = None,
) -> dict[str, Any]:
    """The only answer that ever holds the secret, as `key`."""
    maker = _manager(by)
    name = check_name(name, "key", field="name")
    if name != " ".join(name.split()) or not name.isprintable():
        raise InputError(
            "The key's name has a stray space or an invisible character, so the audit log could not tell "
            "it from another. Leave that out.",
            "name",
        )
    for role in roles:
        if role not in ROLES:
            raise unknown("role", role[:80], ROLES, "roles")
    if not roles:
        raise InputError(f"Give one or more roles of {', '.join(ROLES)}.", "roles")
    if models is not None and not models:
        raise InputError("Name one or more models, or leave `models` out for all of them.", "models")
    if expires_at is not None and (expires_at := in_utc(expires_at)) <= now():
        raise InputError("The expiry is in the past. Give a later time, or none.", "expires_at")
    if name.casefold() == ADMIN:
        raise _name_taken(f"The name {ADMIN!r} belongs to the installation's own key.")
    secret = new_secret()
    values = {
        "name": name,
        "sha256": hash_of(secret),
        "created_at": now(),
        "roles": json.dumps([role for role in ROLES if role in roles]),
        "models": models and json.dumps(sorted({check_name(m, "model", field="models") for m in models})),
        "expires_at": expires_at,
        "rows_per_minute": rows_per_minute,
    }
    claim = Claim(maker, idempotency_key, ["key"], [name, roles, models, expires_at, rows_per_minute])
    key = claim.once(db, lambda: _insert(db, maker, values, claim), _refuse_repeat)
    warnings = [_absent(*each).to_json() for each in absent_models(db, by, key["models"] or ()).items()]
    return {**key, "key": secret} | ({"warnings": warnings} if warnings else {})


def absent_models(db: Database, by: Caller | None, names: Sequence[str]) -> dict[str, str | None]:
    """Each name that no model has, with the nearest that one has. A key may be made before its model."""
    _manager(by)
    if not names:
        return {}
    with db.read() as connection:
        known = set(connection.scalars(sa.select(model_table.c.name)))
    return {name: nearest(name, known) for name in names if normal(name) not in known}


def _absent(name: str, near: str | None) -> Caveat:
    if near:
        message = f"There is no model {name!r} yet. If you meant {near!r}, revoke this key and make another."
    else:
        message = f"There is no model {name!r} yet. If that is a slip, revoke this key and make another."
    return Caveat("absent_model", None, message)


def _refuse_repeat(key_id: int) -> dict[str, Any]:
    raise Problem(
        409,
        f"This request has already made key {key_id}, whose secret is not stored and cannot be shown again. "
        "If you did not get it, revoke that key and make one with another name.",
    )


def _insert(db: Database, maker: int | None, values: dict[str, Any], claim: Claim) -> dict[str, Any]:
    with db.write() as connection:
        insert = upsert(connection, api_keys).values(values).on_conflict_do_nothing()
        row = connection.execute(insert.returning(api_keys)).first()
        if row is None:
            raise _name_taken(f"A key has had the name {values['name']!r}, and the record knows it by that.")
        key = _describe(row)
        granted = ("id", "name", "roles", "models", "expires_at", "rows_per_minute")
        log_change(connection, maker, "key.create", None, **{each: key[each] for each in granted})
        claim.take(connection, row.id)
    return key


def list_keys(db: Database, by: Caller | None, **paging: Any) -> dict[str, Any]:
    _manager(by)
    with db.read() as connection:
        return page(connection, api_keys.select(), api_keys.c.id, _describe, **paging)


def show_key(db: Database, by: Caller | None, key_id: str) -> dict[str, Any]:
    _manager(by)
    with db.read() as connection:
        return _describe(_find(connection, key_id))


def own_key(db: Database, caller: Caller) -> dict[str, Any]:
    with db.read() as connection:
        return _describe(_find(connection, str(caller.key_id)))


def revoke_key(db: Database, by: Caller | None, key_id: str) -> dict[str, Any]:
    """Revoking it again changes nothing."""
    revoker = _manager(by)
    with db.write() as connection:
        key = _find(connection, key_id)
        if key.name == ADMIN:
            raise conflict(
                "The installation's own key is replaced, not revoked: start with another WHYTREE_ADMIN_KEY."
            )
        in_force = api_keys.update().where(api_keys.c.id == key.id, api_keys.c.revoked_at.is_(None))
        if connection.execute(in_force.values(revoked_at=now())).rowcount:
            log_change(connection, revoker, "key.revoke", None, id=key.id, name=key.name)
        return _describe(_find(connection, key_id))


def _name_taken(why: str) -> Problem:
    detail = why + " Choose another."
    return Problem(409, detail, [("name", detail)])


def _manager(by: Caller | None) -> int | None:
    if by is None:
        return None
    by.require("admin")
    by.require_every_model("Managing keys")
    return by.key_id


def _find(connection: sa.Connection, key_id: str) -> Row:
    number = int(key_id) if key_id.isascii() and key_id.isdigit() and len(key_id) < 10 else 0
    row = connection.execute(api_keys.select().where(api_keys.c.id == number)).first()
    if row is None:
        # What was given is not repeated: it may be a secret.
        raise not_found("No key has this id. It is the number that the list of keys shows.")
    return row


def _describe(row: Row) -> dict[str, Any]:
    has_expired = row.expires_at is not None and row.expires_at <= now()
    return {
        "id": row.id,
        "name": row.name,
        "roles": json.loads(row.roles),
        "models": row.models and json.loads(row.models),
        "state": "revoked" if row.revoked_at else "expired" if has_expired else "active",
        **{
            each: row._mapping[each] for each in ("rows_per_minute", "created_at", "expires_at", "revoked_at")
        },
    }
