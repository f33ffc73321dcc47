"""The commands that a model's validator needs: bins, an evaluation, and the card's notes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.datasets import dataset_id
from whytree.service.cli.groups import group_lines
from whytree.service.cli.options import cuts_option
from whytree.service.cli.terminal import counted, json_option, moment, report, scores, warn, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.releases import Evaluation


@click.command()
@click.argument("model")
@click.argument("version", default="production")
@click.option("--dataset", required=True, help="A table with the true outcomes, by id or name.")
@click.option("--audit", multiple=True, metavar="COLUMN", help="One more column to audit. Repeatable.")
@cuts_option("--audit-cut", "audit_cuts")
@json_option
@with_client
def evaluate(client: "Client", model: str, version: str, dataset: str, as_json: bool, **asked: Any) -> None:
    """Score VERSION, by default production, on a dataset: as a whole, and by group."""
    given = {name: value for name, value in asked.items() if value}
    found = client.evaluate(model, version, dataset_id(client, dataset), **given)
    warn(found["warnings"])
    report(found, as_json, _evaluation)


@click.command()
@click.argument("model")
@click.option("--purpose", help="Which decisions the model is for.")
@click.option("--owner", help="Who answers for it.")
@click.option("--limits", help="Where it should not be used, and its known weaknesses.")
@json_option
@with_client
def notes(client: "Client", model: str, as_json: bool, **asked: str | None) -> None:
    """Show or write the purpose, owner and limits on MODEL's cards. An empty text clears one."""
    given = {name: text for name, text in asked.items() if text is not None}
    report(client.set_notes(model, **given) if given else client.notes(model), as_json, _notes)


def _evaluation(found: "Evaluation") -> Iterator[str]:
    yield f"{found['model']}, version {found['version']}, on {counted(found['rows'], 'row')}"
    yield ", ".join(f"{name} {figure}" for name, figure in scores(found["metrics"]).items())
    yield from group_lines(found.get("group_rates", {}), "these rows")


def _notes(found: dict[str, Any]) -> Iterator[str]:
    for name in ("purpose", "owner", "limits"):
        first, *rest = (found[name] or "not stated").splitlines()
        yield from (f"{name}: {first}", *(f"  {line}" for line in rest))
    if found["who"]:
        yield f"last changed by {found['who']} at {moment(found['updated_at'])}"
