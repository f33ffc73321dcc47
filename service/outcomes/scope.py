"""The decisions that a request is about: a model's, perhaps of one version and one period."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.access.audit_log import in_utc
from whytree.service.base.names import LATEST
from whytree.service.decisions.standing import classes_of
from whytree.service.registry.lookup import VersionRef, resolve
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database


@dataclass(frozen=True)
class Scope:
    version: VersionRef  # The one that was named, or else the latest.
    classes: dict[int, tuple[str, ...]]  # By the id of each version in the scope.
    since: datetime | None
    until: datetime | None
    in_words: str

    def holds(self, version_id: int, decided_at: datetime) -> bool:
        return (
            version_id in self.classes
            and (self.since is None or decided_at >= self.since)
            and (self.until is None or decided_at < self.until)
        )


def scope_of(
    db: Database,
    model: str,
    version: str | int | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Scope:
    if since and until and since >= until:
        raise InputError("The window is empty. Give a `since` that is before `until`.", "since")
    with db.read() as connection:
        named = resolve(connection, model, LATEST if version is None else str(version))
        ids = [named.id]
        if version is None:
            model_id = connection.scalar(sa.select(versions.c.model_id).where(versions.c.id == named.id))
            ids = list(connection.scalars(sa.select(versions.c.id).where(versions.c.model_id == model_id)))
        classes = {each: classes_of(connection, each)[0] for each in ids}
    which = f"{named.model!r} in that period" if since or until else repr(named.model)
    words = f"of {which}" if version is None else f"of version {named.number} of {which}"
    return Scope(named, classes, since and in_utc(since), until and in_utc(until), words)
