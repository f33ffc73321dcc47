"""What only people can say of a model: its purpose, owner and limits. Every version's card shows them."""

from typing import Any

import sqlalchemy as sa
from marshmallow import fields, validate

from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.tables import api_keys
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import models
from whytree.service.storage.db import Database, now
from whytree.service.web.schemas import RequestSchema, about

NOTES = ("purpose", "owner", "limits")


def _note(description: str) -> fields.String:
    is_text = validate.Regexp(
        r"[^\x00\ud800-\udfff]{0,4000}\Z", error="Must be text of at most 4,000 characters."
    )
    return fields.String(allow_none=True, validate=is_text, metadata=about(description))


class NotesRequestSchema(RequestSchema):
    purpose = _note("Which decisions the model is for.")
    owner = _note("Who answers for it.")
    limits = _note("Where it should not be used, and its known weaknesses.")


class NotesSchema(NotesRequestSchema):
    model = fields.String()
    who = fields.String(allow_none=True, metadata=about("The name of the key that last changed them."))
    updated_at = fields.String(allow_none=True, metadata={"format": "date-time"})


def show_notes(db: Database, caller: Caller, model: str) -> dict[str, Any]:
    caller.require(("read", "train", "promote"), model)
    with db.read() as connection:
        found = find_model(connection, model)
        return {"model": found.name, **_kept(connection, found.id)}


def set_notes(db: Database, caller: Caller, model: str, **given: str | None) -> dict[str, Any]:
    """A note that is left out stays as it is, and one that is null or blank is cleared."""
    caller.require(("train", "promote"), model)
    texts = {name: (text or "").strip() or None for name, text in given.items()}
    with db.write() as connection:
        found = find_model(connection, model, lock=True)
        notes = _kept(connection, found.id)
        if changed := [name for name, text in texts.items() if text != notes[name]]:
            who = connection.scalar(sa.select(api_keys.c.name).where(api_keys.c.id == caller.key_id))
            notes |= {**texts, "who": who, "updated_at": now().isoformat()}
            connection.execute(models.update().where(models.c.id == found.id).values(notes=notes))
            log_change(connection, caller.key_id, "notes.set", model, changed=changed)
    return {"model": found.name, **notes}


def _kept(connection: sa.Connection, model_id: int) -> dict[str, Any]:
    kept = connection.scalar(sa.select(models.c.notes).where(models.c.id == model_id))
    return kept or dict.fromkeys((*NOTES, "who", "updated_at"))
