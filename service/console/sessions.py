"""Sessions live in the database, so every process knows them and none needs a signing secret."""

import secrets
from datetime import timedelta

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.access.keys import hash_of, identify_again
from whytree.service.console.tables import console_sessions
from whytree.service.storage.db import Database, now

_LIFE = timedelta(hours=12)


def begin_session(db: Database, caller: Caller) -> str:
    """The token that names it."""
    token = secrets.token_urlsafe(32)
    session = {"sha256": hash_of(token), "key_id": caller.key_id, "fingerprint": caller.fingerprint}
    with db.write() as connection:
        connection.execute(console_sessions.delete().where(console_sessions.c.expires_at < now()))
        connection.execute(console_sessions.insert().values(**session, expires_at=now() + _LIFE))
    return token


def caller_in_session(db: Database, token: str) -> Caller | None:
    query = sa.select(*console_sessions.c["key_id", "fingerprint"]).where(
        console_sessions.c.sha256 == hash_of(token), console_sessions.c.expires_at > now()
    )
    with db.read() as connection:
        session = connection.execute(query).first()
    return identify_again(db, *session) if session else None


def end_session(db: Database, token: str) -> bool:
    """Whether there was one."""
    with db.write() as connection:
        return bool(
            connection.execute(
                console_sessions.delete().where(console_sessions.c.sha256 == hash_of(token))
            ).rowcount
        )
