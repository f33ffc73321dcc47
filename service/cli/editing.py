"""`whytree models edit`: a person's changes to a version's tree."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.terminal import counted, json_option, report, scores, warn, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.releases import EditPreview
    from whytree.service.client.results import Version


@click.command()
@click.argument("model")
@click.argument("version")
@click.argument("edits", metavar="EDIT...", nargs=-1, required=True)
@click.option("--note", help="Why, for the record.")
@click.option("--preview", is_flag=True, help="Only say what would change.")
@json_option
@with_client
def edit(
    client: "Client",
    model: str,
    version: str,
    edits: tuple[str, ...],
    note: str | None,
    preview: bool,
    as_json: bool,
) -> None:
    """Edit a version's tree or points, and save the result as the next version.

    \b
    Each EDIT is JSON, and they are made in turn:
      '{"node": 4, "prune": true}'
      '{"node": 1, "split": {"feature": "age", "op": "<=", "value": 30}}'
      '{"node": 2, "grow": {"max_depth": 2}}'
      '{"node": 7, "points": -12}'  (a scorecard's line, by its rule's id)
    """
    asked = [_read(each) for each in edits]
    if preview:
        found = client.preview_edits(model, version, asked)
        warn(found["warnings"])
        report(found, as_json, _preview)
    else:
        made = client.edit(model, version, asked, note=note)
        warn(made["warnings"])
        report(made, as_json, _saved)


def _read(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise click.UsageError(
            f"""{text!r} is not JSON. Write an EDIT as in '{{"node": 4, "prune": true}}'."""
        ) from None


def _preview(found: "EditPreview") -> Iterator[str]:
    yield from found["changes"]
    flips = found["flips"]
    yield f"rules: {found['leaves']:,}"
    yield f"the outcome changes for {flips['changed']:,} of {flips['rows']:,} rows"
    for part, metrics in found["after"]["metrics"].items():
        before = scores(found["before"]["metrics"].get(part))
        if after := scores(metrics):
            yield f"{part}: " + ", ".join(
                f"{name} {before.get(name, '?')} -> {each}" for name, each in after.items()
            )
    yield "Nothing was saved."


def _saved(version: "Version") -> Iterator[str]:
    yield f"{version['model']}, version {version['version']}: {counted(version['leaves'], 'rule')}"
    yield from version["edits"][-1]["changes"]
