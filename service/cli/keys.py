"""`whytree keys`. Making, listing and revoking work straight on the database, with no server or key."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.terminal import moment, plain, report, table, warn, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.access import AuditEntry
    from whytree.service.storage.db import Database

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, as the API gives it.")


@click.group()
def keys() -> None:
    """Make, list and revoke API keys, with or without a running server."""


def _expiry(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        given = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("Give a date or a time, such as 2030-03-01 or 2030-03-01T09:30Z.") from None
    return given if given.tzinfo else given.replace(tzinfo=UTC)


@keys.command()
@click.argument("name")
@click.option(
    "--role", "roles", multiple=True, required=True, help="predict, read, train, promote, review or admin."
)
@click.option("--model", "models", multiple=True, help="A model that it is for.  [default: all]")
@click.option("--expires", "expires_at", callback=_expiry, help="A date or time, in UTC by default.")
@click.option("--rows-per-minute", type=click.IntRange(1, 2**31 - 1), help="Its rate limit.")
@_json_option
def create(models: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Make a key for NAME, and print its secret this once. --role and --model are repeatable."""
    from whytree.service.access.issuing import create_key

    with _database() as db:
        key = create_key(db, None, models=models or None, **settings)
    click.echo(plain(f"Made key {key['id']}, {key['name']}. Its secret is not shown again."), err=True)
    warn(key.get("warnings", ()))
    report(_as_sent(key), as_json, lambda made: [made["key"]])


@keys.command("list")
@_json_option
def list_keys(as_json: bool) -> None:
    """List the keys, oldest first."""
    from whytree.service.access import issuing
    from whytree.service.storage.db import MAX_INTEGER

    with _database() as db:
        found = issuing.list_keys(db, None, limit=MAX_INTEGER - 1, cursor=None)["items"]
    report(_as_sent(found), as_json, _keys)


@keys.command()
@click.argument("key_id", metavar="ID")
@_json_option
def revoke(key_id: str, as_json: bool) -> None:
    """Revoke the key with this ID."""
    from whytree.service.access.issuing import revoke_key

    with _database() as db:
        key = revoke_key(db, None, key_id)
    report(_as_sent(key), as_json, lambda gone: [f"Revoked key {gone['id']}, {gone['name']}."])


@keys.command()
@_json_option
@with_client
def me(client: "Client", as_json: bool) -> None:
    """Ask the service which key you are using."""
    report(client.own_key(), as_json, lambda key: _keys([key]))


@keys.command()
@click.option("--name", "key", help="Only what this key did, and its own making and revoking.")
@click.option("--model", help="Only changes to this model.")
@click.option("--action", help="Only this action, such as alias.promote.")
@click.option("--since", help="From this date or time on.")
@click.option("--until", help="Before this date or time.")
@_json_option
@with_client
def audit(client: "Client", as_json: bool, **asked: str | None) -> None:
    """List the running service's audit log, oldest first."""
    report(list(client.audit_log(limit=1000, **asked)), as_json, _changes)


def _changes(found: "list[AuditEntry]") -> list[str]:
    def row(each: "AuditEntry") -> tuple[object, ...]:
        details = json.dumps(each["details"], ensure_ascii=False)
        return moment(each["created_at"]), each["who"], each["action"], each["model"], details

    return table(("when", "key", "action", "model", "details"), map(row, found))


@contextmanager
def _database() -> Iterator["Database"]:
    from sqlalchemy.exc import OperationalError

    from whytree.service.base.errors import Problem
    from whytree.service.server.startup import prepare_storage
    from whytree.service.settings import Settings
    from whytree.service.storage.db import Database

    settings = Settings.from_environment()
    if not (settings.database_url or settings.database_file.exists()):
        warning = (
            f"Warning: this starts a new installation in {settings.home}. For another, set WHYTREE_HOME."
        )
        click.echo(plain(warning), err=True)
    prepare_storage(settings)
    db = Database(settings.database)
    try:
        yield db
    except Problem as error:
        raise click.ClickException(plain(error.detail)) from None
    except OperationalError as error:
        raise click.ClickException(f"Cannot use the database. {error.orig}") from None
    finally:
        db.engine.dispose()


def _as_sent(answer: Any) -> Any:
    return json.loads(json.dumps(answer, default=datetime.isoformat))


def _keys(found: list[dict[str, Any]]) -> list[str]:
    rows = [
        (
            key["id"],
            key["name"],
            ",".join(key["roles"]),
            ",".join(key["models"] or ["(all)"]),
            key["rows_per_minute"],
            key["expires_at"] and moment(key["expires_at"]),
            key["state"],
        )
        for key in found
    ]
    return table(("id", "name", "roles", "models", "rows/minute", "expires", "state"), rows)
