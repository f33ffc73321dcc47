"""A model's letterhead: who writes its letters, in which template, and what each of them must say."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.notices.schemas import LETTERHEAD_TEXTS, LetterheadRequestSchema, loaded
from whytree.service.notices.tables import letterheads
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database, upsert

Letterhead = dict[str, Any]

_BLANK: Letterhead = {
    **dict.fromkeys(LETTERHEAD_TEXTS),
    "paragraphs": {},
    "time_zone": "UTC",
    "template": "general",
}


def show_letterhead(db: Database, caller: Caller, model: str) -> Letterhead:
    caller.require(("read", "review", "promote"), model)
    with db.read() as connection:
        found = find_model(connection, model)
        kept = connection.scalar(sa.select(letterheads.c.content).where(letterheads.c.model_id == found.id))
    return {"model": found.name, **_BLANK, **(kept or {})}


def set_letterhead(db: Database, caller: Caller, model: str, letterhead: Mapping[str, Any]) -> Letterhead:
    """Replaces the whole of it. Letters that were issued stay as they are."""
    caller.require(("review", "promote"), model)
    given = loaded(LetterheadRequestSchema(), letterhead)
    content = {name: given[name] for name, blank in _BLANK.items() if (given.get(name) or blank) != blank}
    with db.write() as connection:
        found = find_model(connection, model, lock=True)
        insert = upsert(connection, letterheads).values(model_id=found.id, content=content)
        connection.execute(
            insert.on_conflict_do_update(index_elements=["model_id"], set_={"content": content})
        )
        log_change(connection, caller.key_id, "letterhead.set", found.name, parts=list(content))
    return {"model": found.name, **_BLANK, **content}


def letterhead_of(connection: sa.Connection, version_id: int) -> Letterhead | None:
    of_version = sa.select(versions.c.model_id).where(versions.c.id == version_id).scalar_subquery()
    kept = connection.scalar(sa.select(letterheads.c.content).where(letterheads.c.model_id == of_version))
    return _BLANK | kept if kept else None


def in_language(letterhead: Letterhead | None, lang: str) -> tuple[Letterhead, list[str]]:
    """With one text for each part, and the names of the parts that another language stands in for."""
    whole, lacking = letterhead or _BLANK, []

    def text(name: str, given: str | dict[str, str] | None) -> str:
        if not isinstance(given, dict):
            return given or ""
        if lang not in given:
            lacking.append(name)
        return given.get(lang) or given.get("en") or next(iter(given.values()))

    texts = {name: text(name, whole[name]) for name in LETTERHEAD_TEXTS}
    paragraphs = {name: text(f"paragraphs.{name}", each) for name, each in whole["paragraphs"].items()}
    return whole | texts | {"paragraphs": paragraphs}, lacking
