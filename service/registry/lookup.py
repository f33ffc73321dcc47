"""From a model's name and a reference (a number, an alias or `latest`) to a version."""

from typing import NamedTuple

import sqlalchemy as sa

from whytree.core.problems import listing
from whytree.service.access.caller import Caller
from whytree.service.base.errors import not_found
from whytree.service.base.names import LATEST, normal
from whytree.service.base.roles import Role
from whytree.service.registry.tables import aliases, models, versions
from whytree.service.storage.db import Database, Row
from whytree.service.storage.direct_sql import Lookup

# Every prediction runs one of these, so they are built once.
_OF_MODEL = (
    sa.select(versions.c.id, models.c.name, versions.c.number)
    .join_from(models, versions)
    .where(models.c.name == sa.bindparam("model"))
)
_LATEST = Lookup(_OF_MODEL.order_by(versions.c.number.desc()).limit(1))
_BY_NUMBER = Lookup(_OF_MODEL.where(versions.c.number == sa.bindparam("ref")))
_BY_ALIAS = Lookup(
    _OF_MODEL.join(aliases, aliases.c.model_id == models.c.id).where(
        aliases.c.version_id == versions.c.id, aliases.c.name == sa.bindparam("ref")
    )
)
_AN_ALIAS = Lookup(sa.select(aliases.c.name).where(aliases.c.version_id == sa.bindparam("version")).limit(1))


class VersionRef(NamedTuple):
    id: int
    model: str
    number: int


def find_model(connection: sa.Connection, name: str, *, lock: bool = False) -> Row:
    query = models.select().where(models.c.name == normal(name))
    row = connection.execute(query.with_for_update(key_share=True) if lock else query).first()
    if row is None:
        raise not_found(f"There is no model {name!r}. Train one, or see GET /api/v1/models for the names.")
    return row


def resolve(connection: sa.Connection, model: str, ref: str) -> VersionRef:
    """Never cached: an alias that has moved must be seen by the very next request."""
    lookup, values = _lookup(model, ref)
    if row := connection.execute(lookup.query, values).first():
        return VersionRef(*row)
    known = find_model(connection, model)
    if isinstance(number := values.get("ref"), int) and 1 <= number <= known.last_number:
        raise not_found(f"Version {number} of the model {known.name!r} was deleted. Choose another.")
    if ref == LATEST:
        raise not_found(f"Every version of the model {known.name!r} was deleted. Train or import one.")
    choices = listing([LATEST, *aliases_of(connection, known.id)])
    raise not_found(
        f"The model {known.name!r} has no version {ref!r}. "
        f"Give a number up to {known.last_number}, or one of {choices}."
    )


def resolve_now(db: Database, model: str, ref: str) -> VersionRef:
    """The same, and quicker, outside any transaction."""
    lookup, values = _lookup(model, ref)
    if row := db.first(lookup, **values):
        return VersionRef(*row)
    with db.read() as connection:
        return resolve(connection, model, ref)


def expect_version(db: Database, model: str, ref: str) -> None:
    """Lets the `resolve_now` that follows a key's check share its round trip."""
    if not db.is_sqlite:  # SQLite has no round trip to save, and the join costs more.
        db.expect(_lookup(model, ref))


def find_version(
    db: Database, caller: Caller, role: Role | tuple[Role, ...], model: str, ref: str
) -> VersionRef:
    """The same, for a caller who needs the role, or one of the roles, for this model."""
    caller.require(role, model)
    return resolve_now(db, model, ref)


def is_deleted(db: Database, version: VersionRef) -> bool:
    return db.first(_BY_NUMBER, model=version.model, ref=version.number) is None


def has_alias(db: Database, version: VersionRef, ref: str) -> bool:
    """`ref` is what it was just found by, which often settles it."""
    return _lookup(version.model, ref)[0] is _BY_ALIAS or db.first(_AN_ALIAS, version=version.id) is not None


def _lookup(model: str, ref: str) -> tuple[Lookup, dict[str, str | int]]:
    if ref == LATEST:
        return _LATEST, {"model": normal(model)}
    if ref.isascii() and ref.isdigit() and len(ref) < 10:
        return _BY_NUMBER, {"model": normal(model), "ref": int(ref)}
    return _BY_ALIAS, {"model": normal(model), "ref": normal(ref)}


def aliases_of(connection: sa.Connection, model_id: int) -> dict[str, int]:
    query = sa.select(aliases.c.name, versions.c.number).join(versions).where(aliases.c.model_id == model_id)
    return {row.name: row.number for row in connection.execute(query.order_by(aliases.c.name))}
