"""Four eyes: on a protected model, whoever promotes a version is not whoever made it."""

from typing import Any

import sqlalchemy as sa

from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.base.errors import Problem
from whytree.service.registry.lookup import VersionRef, find_model
from whytree.service.registry.tables import models, versions
from whytree.service.storage.db import Database


def set_protection(db: Database, caller: Caller, model: str, protected: bool) -> dict[str, Any]:
    caller.require("admin", model)
    with db.write() as connection:
        found = find_model(connection, model, lock=True)
        if found.protected != protected:
            connection.execute(models.update().where(models.c.id == found.id).values(protected=protected))
            log_change(connection, caller.key_id, "protection.set", found.name, protected=protected)
    return {"model": found.name, "protected": protected}


def require_second_person(connection: sa.Connection, key_id: int, version: VersionRef) -> None:
    query = sa.select(versions.c.makers).join(models).where(versions.c.id == version.id, models.c.protected)
    if key_id in (connection.scalar(query) or ()):
        raise Problem(
            403,
            f"The model {version.model!r} is protected, and this key trained, imported or revised version "
            f"{version.number}. Someone else must promote it; `force` does not lift this.",
        )
