"""The commands that search the record, review a decision and erase a reference."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.terminal import json_option, moment, plain, report, table, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client, results


@click.command()
@click.argument("model", required=False)
@click.option("--action", help="accept, refer or refuse, from a version with policy rules or bands.")
@click.option("--reference", help="Matched exactly.")
@click.option("--find", help="A reference in any case and spacing, an id, or an id's last 12 digits.")
@click.option("--outcome", help="The class that stands, after any review.")
@click.option("--reviewed/--not-reviewed", default=None, help="With a review, or with none.")
@click.option("--notified/--not-notified", default=None, help="With a current letter, or with none.")
@click.option("--since", help="From this date or time on, in UTC unless it says otherwise.")
@click.option("--until", help="Before this date or time.")
@click.option("--queue", type=click.Choice(["referred", "letters"]), help="Those that wait, with their age.")
@click.option("--counts", is_flag=True, help="Count them by outcome and by queue.")
@click.option("--csv", "as_csv", is_flag=True, help="Write all of them as CSV.")
@click.option("--most", default=100, show_default=True, type=click.IntRange(1), help="How many to list.")
@json_option
@with_client
def decisions(
    client: "Client", most: int, queue: str | None, counts: bool, as_csv: bool, as_json: bool, **search: Any
) -> None:
    """List recorded decisions, oldest first."""
    if bool(queue) + counts + as_csv > 1 or (as_csv and as_json):
        raise click.UsageError("Give only one of --queue, --counts and --csv, and no --json with --csv.")
    if counts:
        report(client.decision_counts(**search), as_json, _counted)
    elif as_csv:
        click.echo(client.export_decisions(**search), nl=False)
    else:
        found = list(islice(client.queue(queue, **search) if queue else client.decisions(**search), most + 1))
        report(found[:most], as_json, _waiting if queue else _listed)
        if len(found) > most:
            click.echo(f"Only the first {most:,} are listed. Raise --most, or give --since.", err=True)


@click.command()
@click.argument("decision")
@click.option("--outcome", help="The outcome that is to stand.")
@click.option("--reason", "reasons", multiple=True, help="A sentence for the letter. Repeat it for more.")
@click.option("--note", help="For the record. No letter shows it.")
@click.option("--reviewer", help="Who looked at it.  [default: the key's name]")
@click.option("--expected-outcome", help="Refuse if another outcome stands by now.")
@click.option("--expected-reviews", type=click.IntRange(0), help="Refuse unless it has so many reviews.")
@json_option
@with_client
def review(client: "Client", decision: str, reasons: tuple[str, ...], as_json: bool, **said: Any) -> None:
    """Add a person's review to the decision with the id DECISION."""
    reviewed = client.review(decision, reasons=list(reasons), **said)
    report(reviewed, as_json, lambda each: _listed([each]))


@click.command()
@click.argument("reference")
@click.confirmation_option(prompt="This cannot be undone. Erase every decision with this reference?")
@json_option
@with_client
def erase(client: "Client", reference: str, as_json: bool) -> None:
    """Erase the decisions with exactly this REFERENCE, in every model. It fails if there is none."""
    done = client.erase(reference)
    report(done, as_json, lambda each: [f"{each['decisions']:,} erased."] if each["decisions"] else [])
    said = [plain(done["message"])] if done.get("message") else []
    for each in done.get("copies", ()):
        force = " --force" if each["kind"] == "dataset" else ""
        said.append(f"  whytree {each['kind']}s delete {each['id']}{force}")
    if not done["decisions"]:
        raise click.ClickException("\n".join(said) or "No decision has exactly this reference.")
    if said:
        click.echo("\n".join(said), err=True)


def _counted(found: "results.DecisionCounts") -> list[str]:
    rows: list[tuple[str, results.Count]] = [
        (f"outcome {each['outcome']}", each) for each in found["outcomes"]
    ]
    rows += [
        ("await a person", found["referred"]),
        ("need a letter", found["letters"]),
        ("all", found["total"]),
    ]
    return table(
        ("decisions", "count"), ((name, f"{each['count']:,}{'+' * each['capped']}") for name, each in rows)
    )


def _waiting(found: "list[results.Waiting]") -> list[str]:
    def row(each: "results.Waiting") -> tuple[object, ...]:
        days, hours = divmod(each["age_seconds"] // 3600, 24)
        return each["decision_id"], f"{days} d {hours} h", each["model"], each["reference"]

    return table(("id", "age", "model", "reference"), map(row, found)) if found else ["No decision waits."]


def _listed(found: "list[results.Decision]") -> list[str]:
    def row(each: "results.Decision") -> tuple[object, ...]:
        outcome = each["prediction"], each.get("band"), each.get("action"), each["final_outcome"]
        return each["decision_id"], moment(each["created_at"]), each["model"], each["reference"], *outcome

    headings = ("id", "decided", "model", "reference", "prediction", "band", "action", "after review")
    return table(headings, map(row, found)) if found else ["No decision matches."]
