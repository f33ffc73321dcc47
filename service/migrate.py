"""Brings a database up to this release's tables."""

from alembic import command
from alembic.config import Config
from dbos import DBOS

from whytree.service.db import Database


def upgrade(url: str) -> None:
    config = Config()
    config.set_main_option("script_location", "whytree.migrations:.")
    database = Database(url)
    try:
        with database.write() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    finally:
        database.engine.dispose()
    # The job queue's tables, which web processes need even if no worker has ever run.
    DBOS.migrate(url)
