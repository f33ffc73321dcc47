"""Brings a database up to this release's tables, one process at a time."""

from collections.abc import Iterable

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS

from whytree.core.problems import InputError
from whytree.service.storage.db import Database
from whytree.service.storage.locks import alone


def upgrade(url: str) -> None:
    config = _config()
    database = Database(url)
    try:
        with alone(database, "migrating"):
            with database.write() as connection:
                refuse_newer(MigrationContext.configure(connection).get_current_heads())
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
            # The job queue's tables, which web processes need even if no worker has ever run.
            DBOS.migrate(url)
    finally:
        database.engine.dispose()


def refuse_newer(revisions: Iterable[str]) -> None:
    known = {script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()}
    if unknown := sorted(set(revisions) - known):
        raise InputError(
            f"The database is at revision {unknown[0]!r}, from a newer release of whytree, and is left as it "
            "is. Install that release, or restore a backup from before the upgrade."
        )


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "whytree.migrations:.")
    return config
