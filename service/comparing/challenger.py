"""A version that is tried on live traffic. It is scored from the record, so a prediction pays nothing."""

from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa

from whytree.core.problems import Caveat
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.base.errors import not_found
from whytree.service.comparing.recent import recent_decisions
from whytree.service.comparing.sources import RECENT, as_requests
from whytree.service.comparing.tables import challengers
from whytree.service.context import Service
from whytree.service.registry.documents import load_model
from whytree.service.registry.lookup import VersionRef, find_model, resolve
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database, now


def set_challenger(db: Database, caller: Caller, model: str, version: str) -> dict[str, Any]:
    """Naming the same version again keeps its start."""
    caller.require("promote", model)
    with db.write() as connection:
        model_id = find_model(connection, model, lock=True).id
        target, of_model = resolve(connection, model, version), challengers.c.model_id == model_id
        connection.execute(challengers.delete().where(of_model, challengers.c.version_id != target.id))
        since = connection.scalar(sa.select(challengers.c.since).where(of_model))
        if since is None:
            since = now()
            connection.execute(
                challengers.insert().values(model_id=model_id, version_id=target.id, since=since)
            )
            log_change(connection, caller.key_id, "challenger.set", model, version=target.number)
    return {"model": target.model, "version": target.number, "since": since}


def remove_challenger(db: Database, caller: Caller, model: str) -> None:
    caller.require("promote", model)
    with db.write() as connection:
        version, _ = _find(connection, model)
        connection.execute(challengers.delete().where(challengers.c.version_id == version.id))
        log_change(connection, caller.key_id, "challenger.delete", model, version=version.number)


def challenger_number(db: Database, caller: Caller, model: str) -> int | None:
    caller.require(("read", "train", "promote"), model)
    with db.read() as connection:
        of_model = challengers.c.model_id == find_model(connection, model).id
        return connection.scalar(sa.select(versions.c.number).join(challengers).where(of_model))


def challenger_report(
    service: Service, caller: Caller, model: str, recent: int = RECENT, **sizes: int
) -> dict[str, Any]:
    caller.require("read", model)
    with service.db.read() as connection:
        version, since = _find(connection, model)
    report = service.in_child(_report, version, since, recent, sizes, pool="engine")
    return {"model": version.model, "version": version.number, "since": since, **report}


def _find(connection: sa.Connection, model: str) -> tuple[VersionRef, datetime]:
    known = find_model(connection, model)
    query = sa.select(versions.c.id, versions.c.number, challengers.c.since).join_from(challengers, versions)
    row = connection.execute(query.where(challengers.c.model_id == known.id)).first()
    if row is None:
        raise not_found(f'The model {known.name!r} has no challenger. PUT {{"version": …}} here to set one.')
    return VersionRef(row.id, known.name, row.number), row.since


def _report(
    service: Service, version: VersionRef, since: datetime, recent: int, sizes: dict[str, int]
) -> dict[str, Any]:
    from whytree.core.compare.challenge import challenge
    from whytree.core.compare.comparison import different_classes, different_question

    model, limits = load_model(service.db, version.id), []
    recorded = recent_decisions(service.db, version.model, recent + 1, since=since, not_by=version.id)
    if len(recorded) > recent:
        message = f"Only the latest {recent:,} decisions were scored. A higher `recent` takes more."
        limits.append(Caveat("decisions_cut", None, message))
        del recorded[recent:]
    for version_id in sorted({each.version_id for each in recorded}):
        answering = load_model(service.db, version_id)
        if mismatch := different_question(answering, model):
            limits.append(mismatch)
            recorded = [each for each in recorded if each.version_id != version_id]
        else:
            limits += different_classes(answering.classes, model.classes)
    report = challenge(
        model, as_requests(recorded), [orjson.loads(each.answer) for each in recorded], **sizes
    )
    report["limits"] += [each.to_json() for each in dict.fromkeys(limits)]
    return report
