"""The commands that protect a model, and that archive or delete what is no longer wanted."""

from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.terminal import ask_first, json_option, plain, report, with_client, yes_option

if TYPE_CHECKING:
    from whytree.service.client import Client


@click.command()
@click.argument("model")
@click.option("--off", is_flag=True, help="Lift the protection.")
@json_option
@with_client
def protect(client: "Client", model: str, off: bool, as_json: bool) -> None:
    """Let no key promote a version of MODEL that it made itself."""
    line = f"{model} is {'not ' if off else ''}protected"
    report(client.protect(model, not off), as_json, lambda _: [line])


@click.command()
@click.argument("model")
@click.argument("version")
@click.option("--undo", is_flag=True, help="Bring it back.")
@json_option
@with_client
def archive(client: "Client", model: str, version: str, undo: bool, as_json: bool) -> None:
    """Keep VERSION from taking an alias. Its decisions still replay."""
    found = client.unarchive(model, version) if undo else client.archive(model, version)
    line = f"{model}: version {found['version']} is {'not ' if undo else ''}archived"
    report(found, as_json, lambda _: [line])


@click.command()
@click.argument("model")
@click.argument("name", metavar="[ALIAS]", default="production")
@click.option("--at", help="Say where it pointed at this date or time.")
@click.option("--remove", is_flag=True, help="Remove it. Its history and its gate stay.")
@click.option("--note", help="Why it is removed. It is kept in the history.")
@yes_option
@json_option
@with_client
def alias(
    client: "Client", model: str, name: str, at: Any, remove: bool, note: str | None, yes: bool, as_json: bool
) -> None:
    """Say which version an alias points at, or remove it. ALIAS is production unless given."""
    if (at if remove else note) is not None:
        raise click.UsageError("--note goes with --remove, and --at without it.")
    found = client.alias(model, name, at=at)
    number = found["version"]
    if not remove:
        report(
            found, as_json, lambda _: [f"{model}: {name} is {f'version {number}' if number else 'not set'}"]
        )
        return
    ask_first(yes, f"Remove {name} from version {number} of {model}? Calls that ask for it will be refused.")
    client.remove_alias(model, name, note=note, expected_version=number)
    report(None, as_json, lambda _: [f"{model}: {name} is removed"])


@click.command()
@click.argument("model")
@click.argument("version", required=False)
@yes_option
@json_option
@with_client
def delete(client: "Client", model: str, version: str | None, yes: bool, as_json: bool) -> None:
    """Delete VERSION. Without one, delete MODEL itself, once it has no version left."""
    if version is not None:
        number = client.version(model, version)["version"]  # `latest` may move while the question waits.
        ask_first(yes, f"Delete version {number} of {model}, with its rules and evaluations, for good?")
        client.delete_version(model, number)
        report(None, as_json, lambda _: [f"{model}: version {number} is deleted"])
        return
    if not client.model(model)["versions"]:
        ask_first(
            yes,
            f"Delete {model} for good, with its notes, letterhead, gates, alias history, monitor, alerts, "
            "trainings, scorings, retention and holds? The audit log stays.",
        )
        client.delete_model(model)
        report(None, as_json, lambda _: [f"{model} is deleted"])
        return
    raise click.ClickException(
        plain(f"{model} still has versions. Delete each with `whytree models delete MODEL VERSION` first.")
    )
