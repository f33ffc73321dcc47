"""API keys. The database holds only their hashes."""

import hashlib
import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.access.tables import api_keys
from whytree.service.db import Database, Lookup, now, upsert
from whytree.service.settings import Settings

_BY_HASH = Lookup(
    sa.select(api_keys.c.id, api_keys.c.name).where(api_keys.c.sha256 == sa.bindparam("sha256"))
)


@dataclass(frozen=True)
class Caller:
    key_id: int
    name: str


@dataclass(frozen=True)
class AdminKey:
    secret: str
    file: Path | None = None  # None when the key came from the environment.
    is_new: bool = False


def identify(db: Database, secret: str) -> Caller | None:
    """Asks the database every time, so that every process sees a change of key at once."""
    row = db.first(_BY_HASH, sha256=_hash(secret))
    return None if row is None else Caller(*row)


def install_admin_key(db: Database, settings: Settings) -> AdminKey:
    """Makes the configured, kept or new key the admin key, in place of any earlier one."""
    key = AdminKey(settings.admin_key) if settings.admin_key else _key_from_file(settings)
    if not key.secret or not all("!" <= letter <= "~" for letter in key.secret):
        source = key.file or "WHYTREE_ADMIN_KEY"
        raise InputError(f"The key in {source} must be printable ASCII with no spaces.")
    sha256 = _hash(key.secret)
    with db.write() as connection:
        connection.execute(
            upsert(connection, api_keys)
            .values(name="admin", sha256=sha256, created_at=now())
            .on_conflict_do_update(index_elements=["name"], set_={"sha256": sha256})
        )
    return key


def _key_from_file(settings: Settings) -> AdminKey:
    home, file = settings.folder(), settings.admin_key_file
    if file.exists():
        return AdminKey(file.read_text().strip(), file)
    secret = "wt_" + secrets.token_urlsafe(32)
    # A temporary file is private from birth, and linking it never leaves half a key or replaces one.
    with tempfile.NamedTemporaryFile("w", dir=home) as draft:
        print(secret, file=draft, flush=True)
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, file)
        except FileExistsError:
            return _key_from_file(settings)
    return AdminKey(secret, file, is_new=True)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
