"""The commands that say how long decisions are kept, hold them, and list what was removed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.terminal import (
    ask_first,
    counted,
    json_option,
    moment,
    report,
    table,
    with_client,
    yes_option,
)

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.keeping import Removal, Retention
    from whytree.service.client.results import Hold


@click.command()
@click.argument("model")
@click.option("--days", type=click.IntRange(0), help="Purge decisions that are older than this.")
@click.option("--for-ever", is_flag=True, help="Keep them all.")
@yes_option
@json_option
@with_client
def retention(
    client: "Client", model: str, days: int | None, for_ever: bool, yes: bool, as_json: bool
) -> None:
    """Show or set how long MODEL's decisions are kept."""
    if for_ever and days is not None:
        raise click.UsageError("Give either --days or --for-ever.")
    kept = client.retention(model)
    if days is not None and (kept["days"] is None or days < kept["days"]):
        which = f"older than {counted(days, 'day')}" if days else "of any age"
        ask_first(
            yes, f"Decisions of {model} {which} will be purged for good every hour, unless held. Go on?"
        )
    if for_ever or days is not None:
        kept = client.set_retention(model, days, force=days == 0)
    report(kept, as_json, _retention)


@click.command()
@click.option("--decision", "decision_id", help="One decision, by its id.")
@click.option("--reference", help="Every decision with this reference, later ones too.")
@click.option("--model", help="Every decision of this model, later ones too.")
@click.option("--note", help="Why.")
@json_option
@with_client
def hold(client: "Client", note: str | None, as_json: bool, **covers: str | None) -> None:
    """Keep decisions from being purged or erased."""
    if sum(each is not None for each in covers.values()) != 1:
        raise click.UsageError("Give one of --decision, --reference and --model.")
    report(client.hold(note=note, **covers), as_json, lambda placed: _holds([placed]))


@click.command()
@click.option("--decision", "decision_id", help="Only those that cover this decision.")
@click.option("--release", metavar="HOLD", help="Release the hold with this id.")
@yes_option
@json_option
@with_client
def holds(client: "Client", decision_id: str | None, release: str | None, yes: bool, as_json: bool) -> None:
    """List the holds in force, or release one."""
    if release is None:
        report(list(client.holds(decision_id=decision_id)), as_json, _holds)
        return
    if decision_id is not None:
        raise click.UsageError("Give either --decision or --release.")
    ask_first(yes, "Release this hold? The decisions that it covers can then be purged or erased.")
    client.release_hold(release)
    report(None, as_json, lambda _: [f"Released hold {release}"])


@click.command()
@json_option
@with_client
def removals(client: "Client", as_json: bool) -> None:
    """List each erasure and purge, oldest first."""
    report(list(client.removals()), as_json, _removals)


def _retention(kept: "Retention") -> Iterator[str]:
    how_long = "ever" if kept["days"] is None else counted(kept["days"], "day")
    yield f"{kept['model']} keeps decisions for {how_long}"
    if failed := kept["purge_failed_at"]:
        yield f"The purge at {moment(failed)} failed. See the worker's log."


def _holds(found: "list[Hold]") -> list[str]:
    def row(each: Any) -> tuple[object, ...]:
        covers = each["decision_id"], each["reference"], each["model"]
        return each["id"], moment(each["created_at"]), *covers, each["note"]

    headings = "id", "placed", "decision", "reference", "model", "note"
    return table(headings, map(row, found)) if found else ["Nothing is held."]


def _removals(found: "list[Removal]") -> list[str]:
    rows = [(moment(r["created_at"]), r["kind"], r["model"], f"{r['decisions']:,}") for r in found]
    return table(("when", "kind", "model", "decisions"), rows) if rows else ["Nothing has been removed."]
