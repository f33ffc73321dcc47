"""Brings a database up to this release's tables, one process at a time."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS

from whytree.core.problems import InputError
from whytree.service.storage.db import Database
from whytree.service.storage.locks import alone
from whytree.service.storage.sqlite import Sqlite


def upgrade(url: str) -> None:
    config = _config()
    database = Database(url)
    try:
        with alone(database, "migrating"):
            with database.write() as connection:
                refuse_newer(MigrationContext.configure(connection).get_current_heads())
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
                queue_url = _url_for_queue(database, connection)
            # The job queue's tables, which web processes need even if no worker has ever run.
            with database.backend.turn:
                DBOS.migrate(queue_url.render_as_string(hide_password=False))
    finally:
        database.engine.dispose()


def refuse_newer(revisions: Iterable[str]) -> None:
    known = {script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()}
    if unknown := sorted(set(revisions) - known):
        raise InputError(
            f"The database is at revision {unknown[0]!r}, from a newer release of whytree, and is left as it "
            "is. Install that release, or restore a backup from before the upgrade."
        )


def _url_for_queue(database: Database, connection: sa.Connection) -> sa.URL:
    """DBOS migrates only by a URL of SQLAlchemy's form. This one names the server that was reached."""
    if isinstance(database.backend, Sqlite):
        return database.engine.url
    reached: Any = connection.connection.dbapi_connection
    query = {name: str(value) for name, value in (database.backend.parameters | reached.address()).items()}
    query.pop("dbname", None)
    return database.engine.url.set(database=reached.info.dbname, query=query)


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "whytree.migrations:.")
    return config
