"""An embedded installation as one ZIP file, made while it runs, and put back into an empty home."""

import os
import re
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import orjson
import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.settings import Settings
from whytree.service.storage.dataset_files import DatasetFiles, flush_to_disk
from whytree.service.storage.migrate import refuse_newer

_MANIFEST = "whytree-backup.json"
_FORMAT = 1
_DATABASE = "whytree.db"
_MEMBER = re.compile(r"whytree\.db|admin\.key|workers/\d+|files/datasets/[\w-]+\.parquet", re.ASCII)
_ATTEMPTS = 5
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, sqlite3.DatabaseError, RuntimeError, ValueError)


class _DatasetDeletedError(Exception):
    """It is in the snapshot, but was deleted before its file could be copied."""


def back_up(settings: Settings, target: Path) -> list[str]:
    """Returns the ids of datasets whose file was already lost. `target` appears whole or not at all."""
    if not settings.database.startswith("sqlite:///"):
        raise InputError("This backs up SQLite only. For PostgreSQL, use pg_dump: see docs/operations.md.")
    database = Path(sa.make_url(settings.database).database or "")
    if not database.is_file():
        raise InputError(f"There is no database at {database}. Set WHYTREE_HOME to the service's.")
    if os.path.lexists(target):
        raise InputError(f"{target} exists already. Choose another name.")
    try:
        for _ in range(_ATTEMPTS):
            with tempfile.TemporaryDirectory(prefix=".whytree-backup-", dir=target.parent) as scratch:
                draft = Path(scratch, "draft")
                try:
                    lost = _write_archive(settings, database, draft)
                except _DatasetDeletedError:
                    continue
                _settle(draft, target)
                return lost
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"Cannot back up to {target}: {error}") from error
    raise InputError("Datasets kept being deleted during the backup. Try again.")


def restore(settings: Settings, source: Path) -> None:
    """Everything is unpacked and checked before any of it takes its place."""
    if settings.database_url or settings.storage_url:
        raise InputError("A restore fills a home folder. Unset WHYTREE_DATABASE_URL and WHYTREE_STORAGE_URL.")
    try:
        home = settings.folder()
        if any(entry.name != "lost+found" for entry in home.iterdir()):
            raise InputError(f"{home} is not empty, and is left as it is. Set WHYTREE_HOME to a new folder.")
        with tempfile.TemporaryDirectory(prefix=".restoring-", dir=home) as scratch:
            names = _unpack(source, Path(scratch))
            for name in sorted(names, key=_DATABASE.__eq__):  # With the database, the home is complete.
                (home / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                _settle(Path(scratch, name), home / name)
    except OSError as error:
        raise InputError(f"Cannot restore {source}: {error}") from error


def _write_archive(settings: Settings, database: Path, draft: Path) -> list[str]:
    """A dataset's file never changes and is older than its row, so the snapshot says which to take."""
    snapshot = draft.with_name(_DATABASE)
    with closing(sqlite3.connect(database, timeout=30)) as live, closing(sqlite3.connect(snapshot)) as copy:
        live.backup(copy)  # In one read, which holds up no writer.
        datasets = _dataset_ids(copy)
    lost = []
    with zipfile.ZipFile(
        draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for dataset in datasets:
            filesystem, stored = DatasetFiles(settings).locate(dataset)
            try:
                with (
                    filesystem.open(stored) as file,
                    archive.open(f"files/datasets/{dataset}.parquet", "w", force_zip64=True) as member,
                ):
                    shutil.copyfileobj(file, member)
            except FileNotFoundError:
                with closing(sqlite3.connect(database, timeout=30)) as live:
                    if dataset not in _dataset_ids(live):
                        raise _DatasetDeletedError from None
                lost.append(dataset)
        archive.write(snapshot, _DATABASE)
        for path in (settings.admin_key_file, *settings.home.glob("workers/*")):
            name = path.relative_to(settings.home).as_posix()
            if path.is_file() and _MEMBER.fullmatch(name):
                archive.write(path, name)
        archive.writestr(_MANIFEST, orjson.dumps({"format": _FORMAT, "members": archive.namelist()}))
    return lost


def _dataset_ids(connection: sqlite3.Connection) -> list[str]:
    """With the stored parts of scorings' results, which lie among the datasets."""
    query = "SELECT id FROM datasets"
    # A backup may be taken before an upgrade.
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'scoring_parts'").fetchone():
        query += " UNION ALL SELECT file FROM scoring_parts WHERE file IS NOT NULL"
    return [name for (name,) in connection.execute(query)]


def _unpack(source: Path, folder: Path) -> list[str]:
    try:
        with zipfile.ZipFile(source) as archive:
            names = _members(archive)
            archive.extractall(folder, names)  # This checks each one's CRC.
        with closing(sqlite3.connect(folder / _DATABASE)) as connection:
            if connection.execute("PRAGMA quick_check").fetchall() != [("ok",)]:
                raise ValueError("its database fails SQLite's check")
            revisions = [row[0] for row in connection.execute("SELECT version_num FROM alembic_version")]
    except _DAMAGE as error:
        raise InputError(
            f"{source} is damaged, or was not made by `whytree backup` ({error}). Nothing was restored."
        ) from error
    refuse_newer(revisions)
    return names


def _members(archive: zipfile.ZipFile) -> list[str]:
    names = [name for name in archive.namelist() if name != _MANIFEST]
    if _MANIFEST not in archive.namelist() or _DATABASE not in names:
        raise ValueError("it lacks a manifest or a database")
    if orjson.loads(archive.read(_MANIFEST)) != {"format": _FORMAT, "members": names}:
        raise ValueError("its manifest is of another format, or lists other files")
    if not all(map(_MEMBER.fullmatch, names)):
        raise ValueError("it holds a file that no backup has")
    return names


def _settle(draft: Path, target: Path) -> None:
    """Puts a file in its place: private, and on the disk."""
    draft.chmod(0o600)
    flush_to_disk(draft)
    if os.path.lexists(target):
        raise FileExistsError(f"{target} has appeared meanwhile")
    draft.rename(target)
    flush_to_disk(target.parent)
