"""The command that searches the record."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.terminal import json_option, moment, report, table, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client, results


@click.command()
@click.argument("model", required=False)
@click.option("--action", help="accept, refer or refuse, from a version with policy rules or bands.")
@click.option("--reference", help="Matched exactly.")
@click.option("--since", help="From this date or time on, in UTC unless it says otherwise.")
@click.option("--until", help="Before this date or time.")
@click.option("--most", default=100, show_default=True, type=click.IntRange(1), help="How many to list.")
@json_option
@with_client
def decisions(client: "Client", most: int, as_json: bool, **search: Any) -> None:
    """List recorded decisions, oldest first."""
    found = list(islice(client.decisions(**search), most + 1))
    report(found[:most], as_json, _listed)
    if len(found) > most:
        click.echo(f"Only the first {most:,} are listed. Raise --most, or give --since.", err=True)


def _listed(found: "list[results.Decision]") -> list[str]:
    def row(each: "results.Decision") -> tuple[object, ...]:
        outcome = each["prediction"], each.get("band"), each.get("action"), each["final_outcome"]
        return each["decision_id"], moment(each["created_at"]), each["model"], each["reference"], *outcome

    headings = ("id", "decided", "model", "reference", "prediction", "band", "action", "after review")
    return table(headings, map(row, found)) if found else ["No decision matches."]
