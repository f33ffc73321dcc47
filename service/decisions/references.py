"""Finding a decision by what a person types: a reference in any case and spacing, or an id or its end."""

import re
import unicodedata
import uuid

import sqlalchemy as sa

from whytree.service.base.names import parse_id
from whytree.service.decisions.tables import decisions

_LONGEST_FOLDED = 500  # Folding can lengthen a text, and PostgreSQL limits an index entry.
_NO_ID = uuid.UUID(int=0)
_SHORT_ID = re.compile(r"\.*([0-9a-f]{12})")  # Folding turns an ellipsis into full stops.


def folded(reference: str) -> str:
    """Stored in `folded_reference`, so a change here needs a migration."""
    return "".join(unicodedata.normalize("NFKC", reference).casefold().split())[:_LONGEST_FOLDED]


def folded_if_different(reference: str | None) -> str | None:
    """A reference that is its own folded form is found by its own index, and costs no second entry."""
    return None if reference is None or (plain := folded(reference)) == reference else plain


def is_like(reference: str) -> sa.ColumnElement[bool]:
    """The same but for case and spaces."""
    plain = folded(reference)
    return sa.or_(decisions.c.reference == plain, decisions.c.folded_reference == plain)


def spelled_out(connection: sa.Connection, typed: str) -> str:
    """A shortened id as the whole one, unless a reference looks like it. Anything else is left as it is."""
    short = _SHORT_ID.fullmatch(folded(typed))
    if short is None or connection.scalar(sa.select(sa.exists().where(is_like(typed)))):
        return typed
    return str(_id_ending(connection, short[1]) or _NO_ID)


def is_meant_by(connection: sa.Connection, typed: str) -> sa.ColumnElement[bool]:
    typed = spelled_out(connection, typed)
    whole_id = parse_id(folded(typed))
    return sa.or_(is_like(typed), decisions.c.id == whole_id)


def _id_ending(connection: sa.Connection, digits: str) -> uuid.UUID | None:
    """Reads the ids from the newest back. An index on their random ends would slow every prediction."""
    as_bytes = decisions.c.id if connection.dialect.name == "sqlite" else sa.func.uuid_send(decisions.c.id)
    ends_so = sa.func.substr(as_bytes, 11, type_=sa.LargeBinary) == bytes.fromhex(digits)
    return connection.scalar(
        sa.select(decisions.c.id).where(ends_so).order_by(decisions.c.id.desc()).limit(1)
    )
