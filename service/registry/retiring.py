"""Archiving and deleting versions. Neither leaves an alias or a kept decision pointing at nothing."""

from typing import Any

import sqlalchemy as sa

from whytree.core.problems import listing
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.base.errors import conflict
from whytree.service.datasets.catalog import forget_unused_names
from whytree.service.decisions.tables import decisions
from whytree.service.registry.catalog import show_version
from whytree.service.registry.lookup import VersionRef, aliases_of, find_model, resolve
from whytree.service.registry.tables import documents, rule_sets, versions
from whytree.service.storage.db import Database, now


def archive_version(db: Database, caller: Caller, model: str, ref: str) -> dict[str, Any]:
    caller.require("promote", model)
    with db.write() as connection:
        version = _without_alias(connection, model, ref, "archived")
        in_use = versions.update().where(versions.c.id == version.id, versions.c.archived_at.is_(None))
        if connection.execute(in_use.values(archived_at=now())).rowcount:
            log_change(connection, caller.key_id, "version.archive", model, version=version.number)
    return show_version(db, caller, model, str(version.number))


def unarchive_version(db: Database, caller: Caller, model: str, ref: str) -> dict[str, Any]:
    caller.require("promote", model)
    with db.write() as connection:
        version = resolve(connection, model, ref)
        archived = versions.update().where(versions.c.id == version.id, versions.c.archived_at.is_not(None))
        if connection.execute(archived.values(archived_at=None)).rowcount:
            log_change(connection, caller.key_id, "version.unarchive", model, version=version.number)
    return show_version(db, caller, model, str(version.number))


def delete_version(db: Database, caller: Caller, model: str, ref: str) -> None:
    """Its number is never used again, so the history of an alias keeps its meaning."""
    caller.require("admin", model)
    with db.write() as connection:
        version = _without_alias(connection, model, ref, "deleted")
        # Recording a decision shares this row's lock, so none can slip in after the check below.
        stored = sa.select(versions.c.rule_set_id, versions.c.document_id).where(versions.c.id == version.id)
        rule_set_id, document_id = connection.execute(stored.with_for_update()).one()
        if connection.scalar(sa.select(sa.exists().where(decisions.c.version_id == version.id))):
            raise conflict(
                f"Version {version.number} made decisions that are still kept, and they need it to be "
                "replayed. Archive it instead, or delete it once they are purged."
            )
        connection.execute(versions.delete().where(versions.c.id == version.id))
        forget_unused_names(connection)
        log_change(connection, caller.key_id, "version.delete", model, version=version.number)
        for table, user, part_id in (
            (rule_sets, versions.c.rule_set_id, rule_set_id),
            (documents, versions.c.document_id, document_id),
        ):
            is_shared = sa.exists().where(user == table.c.id)
            connection.execute(table.delete().where(table.c.id == part_id, ~is_shared))


def _without_alias(connection: sa.Connection, model: str, ref: str, fate: str) -> VersionRef:
    """Takes the model's lock, so the version gains none before this write ends."""
    model_id = find_model(connection, model, lock=True).id
    version = resolve(connection, model, ref)
    held = [alias for alias, number in aliases_of(connection, model_id).items() if number == version.number]
    if held:
        raise conflict(
            f"Version {version.number} cannot be {fate} while an alias points at it. "
            f"Move or delete {listing(held)} first."
        )
    return version
