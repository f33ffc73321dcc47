"""The commands that look closely at a version or at one decision."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli import options
from whytree.service.cli.groups import with_interval
from whytree.service.cli.terminal import counted, json_option, outline, report, table, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client


@click.command()
@click.argument("model")
@click.argument("version", default="production")
@click.option("--node", type=click.IntRange(0), help="Show every feature's best split at this node.")
@click.option("--tree", "number", type=click.IntRange(0), help="Which tree of a forest, from 0.")
@json_option
@with_client
def nodes(
    client: "Client", model: str, version: str, node: int | None, number: int | None, as_json: bool
) -> None:
    """List a version's nodes, or say why one was split as it was."""
    if node is None:
        report(client.tree(model, version, tree=number), as_json, outline)
    else:
        report(list(client.candidates(model, version, node, tree=number)), as_json, outline)


@click.command()
@click.argument("model")
@click.argument("version", default="production")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Where to save it.")
@click.option("--lang", default="en", show_default=True, help="en or zh.")
@with_client
def card(client: "Client", model: str, version: str, output: Path | None, lang: str) -> None:
    """Write a version's model card, as an HTML page to print."""
    options.write(output, client.card_page(model, version, lang=lang))


@click.command()
@click.argument("decision_id", metavar="DECISION")
@click.option("--replay", is_flag=True, help="Ask its version again, and compare.")
@json_option
@with_client
def decision(client: "Client", decision_id: str, replay: bool, as_json: bool) -> None:
    """Show all that is on record of one decision."""
    report(client.replay(decision_id) if replay else client.decision(decision_id), as_json, outline)


@click.command()
@click.argument("decision_id", metavar="DECISION")
@click.argument("happened", metavar="OUTCOME")
@click.option("--observed-at", help="When it was seen.")
@click.option("--note", help="For the record.")
@json_option
@with_client
def outcome(client: "Client", decision_id: str, happened: str, as_json: bool, **said: str | None) -> None:
    """Attach what really happened to one decision."""
    found = client.add_outcome(decision_id, happened, **said)
    report(found, as_json, lambda each: [f"The true outcome of {decision_id} is {each['true_outcome']}"])


@click.command()
@click.argument("model")
@click.argument("version", default="production")
@click.option("--since", help="From this date or time on.")
@click.option("--until", help="Before this date or time.")
@click.option("--overrides", is_flag=True, help="Count a review's outcome in place of the prediction.")
@json_option
@with_client
def groups(client: "Client", model: str, as_json: bool, **asked: Any) -> None:
    """Show outcome rates per audited group, among a version's recorded decisions."""
    report(client.group_rates(model, **asked), as_json, _rates)


def _rates(found: dict[str, Any]) -> Iterator[str]:
    sample = f", a sample of {found['decisions_in_period']:,}" if found["sampled"] else ""
    yield f"{found['model']}, version {found['version']}: {counted(found['decisions'], 'decision')}{sample}"
    if found["awaiting_review"]:
        yield f"Left out, as no person has decided them yet: {found['awaiting_review']:,}"
    for column, rates in found["audit"].items():
        shares = [
            (
                each["group"],
                f"{each['rows']:,}",
                *(f"{share:.1%}" for share in each["rates"].values()),
                with_interval(each.get("approval_ratio"), None, ".2f"),
                "a small group" if each["small"] else " ",
            )
            for each in rates["groups"]
        ]
        if shares:
            yield ""
            yield from table(
                (column, "decisions", *rates["groups"][0]["rates"], "approval ratio", " "), shares
            )
        if missing := found["not_sent"][column]:
            yield f"{counted(missing, 'decision')} came without {column}"
