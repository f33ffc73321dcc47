"""What has to happen once before a process serves or trains."""

import tempfile
import time
from contextlib import suppress

import psycopg
from sqlalchemy.exc import DBAPIError

from whytree.core.problems import InputError
from whytree.service.access.keys import AdminKey, install_admin_key
from whytree.service.settings import Settings
from whytree.service.storage.dataset_files import DatasetFiles
from whytree.service.storage.db import Database
from whytree.service.storage.migrate import upgrade

_ABANDONED_AFTER_SECONDS = 24 * 3600


def prepare_storage(settings: Settings) -> None:
    """Makes the home folder and migrates the database."""
    try:
        _check_writable(settings)
        _clear_abandoned_uploads(settings)
    except OSError as error:
        raise InputError(
            f"Cannot use the home folder {settings.home}: {error.strerror}. Set WHYTREE_HOME to a folder "
            "that you can write to."
        ) from error
    DatasetFiles(settings).check_settings()
    if settings.webhook_url:  # Only then is the HTTP client worth its import.
        from whytree.service.events.receiver import receiver_of

        receiver_of(settings)  # Refuses an address or a secret that cannot work.
    try:
        upgrade(settings.database)
    except DBAPIError as error:
        raise InputError(f"Cannot open the database; check WHYTREE_DATABASE_URL. {error.orig}") from error
    except (OSError, psycopg.Error) as error:
        raise InputError(f"Cannot open the database; check WHYTREE_DATABASE_URL. {error}") from error


def prepare_to_serve(settings: Settings) -> AdminKey:
    prepare_storage(settings)
    db = Database(settings.database)
    try:
        return install_admin_key(db, settings)
    finally:
        db.engine.dispose()


def _check_writable(settings: Settings) -> None:
    """A home that was made earlier may be read-only now, and SQLite would not say what is wrong."""
    for name in ("uploads",) if settings.database_url else ("", "uploads"):
        tempfile.TemporaryFile(dir=settings.folder(name)).close()


def _clear_abandoned_uploads(settings: Settings) -> None:
    """A process that is killed during an upload leaves the part that it had received."""
    for file in settings.folder("uploads").iterdir():
        with suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS:
                file.unlink()
