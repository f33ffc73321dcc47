"""API keys. The database holds only their hashes."""

import hashlib
import json
import logging
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.tables import api_keys
from whytree.service.base.roles import Role
from whytree.service.settings import Settings
from whytree.service.storage.db import Database, now, upsert
from whytree.service.storage.direct_sql import Lookup

log = logging.getLogger(__name__)

ADMIN = "admin"  # The name of the installation's own key.
_SHORTEST_SAFE_KEY = 12

_UNREVOKED = sa.select(
    *api_keys.c["id", "name", "roles", "models", "rows_per_minute", "expires_at", "sha256"]
).where(api_keys.c.revoked_at.is_(None))
_BY_HASH = Lookup(_UNREVOKED.where(api_keys.c.sha256 == sa.bindparam("sha256")))
_BY_ID = Lookup(_UNREVOKED.where(api_keys.c.id == sa.bindparam("key_id")))


@dataclass(frozen=True)
class AdminKey:
    secret: str
    file: Path | None = None  # None when the key came from the environment.
    is_new: bool = False


def identify(db: Database, secret: str) -> Caller | None:
    """Asks the database every time, so that every process sees a change of key at once."""
    return _in_force(db.first(_BY_HASH, sha256=hash_of(secret)))


def identify_again(db: Database, key_id: int, fingerprint: str) -> Caller | None:
    """For a session, which keeps these two of its caller and no secret. It ends when the key does."""
    caller = _in_force(db.first(_BY_ID, key_id=key_id))
    return caller if caller is not None and caller.fingerprint == fingerprint else None


def may_now(connection: sa.Connection, key_id: int, role: Role, model: str) -> bool:
    """For work that ends long after its key was checked."""
    row = connection.execute(_BY_ID.query, {"key_id": key_id}).first()
    caller = _in_force(None if row is None else tuple(row))
    return caller is not None and caller.may(role, model)


def _in_force(row: tuple[Any, ...] | None) -> Caller | None:
    if row is None:
        return None
    caller = _caller_in(row)
    return caller if caller.expires_at is None or now() < caller.expires_at else None


@lru_cache(1024)
def _caller_in(row: tuple[Any, ...]) -> Caller:
    """Kept by the whole row, so it cannot go stale."""
    key_id, name, roles, models, rows_per_minute, expires_at, sha256 = row
    if isinstance(expires_at, str):  # As SQLite's driver gives it.
        expires_at = datetime.fromisoformat(expires_at).replace(tzinfo=UTC)
    named = None if models is None else frozenset(json.loads(models))
    return Caller(
        key_id, name, frozenset(json.loads(roles)), named, rows_per_minute, expires_at, hash_of(sha256)[:32]
    )


def install_admin_key(db: Database, settings: Settings) -> AdminKey:
    """Makes the configured, kept or new key the admin key, in place of any earlier one."""
    key = AdminKey(settings.admin_key) if settings.admin_key else _key_from_file(settings)
    if not key.secret or not all("!" <= letter <= "~" for letter in key.secret):
        source = key.file or "WHYTREE_ADMIN_KEY"
        raise InputError(f"The key in {source} must be printable ASCII with no spaces.")
    sha256 = hash_of(key.secret)
    with db.write() as connection:
        if connection.scalar(sa.select(api_keys.c.name).where(api_keys.c.sha256 == sha256)) not in (
            None,
            ADMIN,
        ):
            raise InputError("The admin key is the secret of another key. Give it one of its own.")
        changed = connection.scalar(
            upsert(connection, api_keys)
            .values(name=ADMIN, sha256=sha256, roles=json.dumps(["admin"]), created_at=now())
            .on_conflict_do_update(
                index_elements=["name"], set_={"sha256": sha256}, where=api_keys.c.sha256 != sha256
            )
            .returning(api_keys.c.id)
        )
        if changed is not None:
            log_change(connection, None, "key.install", None, id=changed, name=ADMIN)
    if key.file is None:
        _forget_other_key(settings.admin_key_file, key.secret)
    if len(key.secret) < _SHORTEST_SAFE_KEY:
        log.warning("The admin key is short enough to guess. Give it 20 random characters or more.")
    return key


def _forget_other_key(file: Path, secret: str) -> None:
    """Otherwise a start without the variable, or a restored backup, would bring a replaced key back."""
    with suppress(FileNotFoundError):
        if file.read_bytes().strip() != secret.encode():
            file.unlink()


def _key_from_file(settings: Settings) -> AdminKey:
    home, file = settings.folder(), settings.admin_key_file
    if file.exists():
        return AdminKey(file.read_text().strip(), file)
    secret = new_secret()
    # A temporary file is private from birth, and linking it never leaves half a key or replaces one.
    with tempfile.NamedTemporaryFile("w", dir=home) as draft:
        print(secret, file=draft, flush=True)
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, file)
        except FileExistsError:
            return _key_from_file(settings)
    return AdminKey(secret, file, is_new=True)


def new_secret() -> str:
    return "wt_" + secrets.token_urlsafe(32)


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
