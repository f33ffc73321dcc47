"""`whytree db upgrade`, `backup` and `restore`. They work on the installation that the settings name."""

from pathlib import Path

import click


@click.group()
def db() -> None:
    """Look after the database."""


@db.command()
def upgrade() -> None:
    """Bring the database up to this release's tables."""
    from whytree.service.server.startup import prepare_storage
    from whytree.service.settings import Settings
    from whytree.service.telemetry.logs import configure_logging

    configure_logging()
    prepare_storage(Settings.from_environment())
    click.echo("The database is up to date.")


@db.command()
def compact() -> None:
    """Rewrite SQLite's file, so that it shrinks now and after every purge. Stop the service first."""
    from sqlalchemy.exc import OperationalError

    from whytree.service.settings import Settings
    from whytree.service.storage.db import Database

    database = Database(Settings.from_environment().database)
    if not database.is_sqlite:
        raise click.ClickException("This is for SQLite. PostgreSQL reuses a purge's space by itself.")
    file = Path(database.engine.url.database or "")
    if not file.is_file():
        raise click.ClickException(f"There is no database at {file}. Check WHYTREE_HOME.")
    before = file.stat().st_size
    try:
        database.compact()
    except OperationalError as error:
        raise click.ClickException(
            f"The database is left as it was: {error.orig}. Stop the service, and free twice the file's size."
        ) from None
    finally:
        database.engine.dispose()
    click.echo(f"The database went from {before:,} to {file.stat().st_size:,} bytes.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save an embedded installation, running or not, to a new FILE."""
    from whytree.service.server.backup import back_up
    from whytree.service.settings import Settings

    if lost := back_up(Settings.from_environment(), file):
        raise click.ClickException(
            f"{file} holds everything but the rows of these datasets, whose files are not in the storage: "
            f"{', '.join(lost)}. Check WHYTREE_STORAGE_URL; if they are lost for good, delete those datasets."
        )
    click.echo(f"Backed up to {file}. It holds applicants' data, so keep it private.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Unpack a backup into WHYTREE_HOME, which must be new or empty."""
    from whytree.service.server import backup
    from whytree.service.settings import Settings

    settings = Settings.from_environment()
    backup.restore(settings, file)
    click.echo(f"Restored to {settings.home}. Start it with `whytree serve`.")
