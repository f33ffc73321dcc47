"""`whytree models monitor` and `whytree models alerts`."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.terminal import counted, json_option, moment, report, table, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.alerts import Alert, Monitor


@click.command()
@click.argument("model")
@click.option("--set", "is_set", is_flag=True, help="Set it, even if no other flag says how.")
@click.option("--version", help="A number, an alias or latest.  [default: production, or else latest]")
@click.option("--only", type=click.Choice(["drift", "performance"]), help="Make this check alone.")
@click.option("--window-days", type=int, help="The days of decisions to measure drift on.  [default: 30]")
@click.option("--performance-window-days", type=int, help="The same for performance.  [default: 365]")
@click.option("--every-minutes", type=int, help="The time between checks.  [default: 1440]")
@click.option("--now", is_flag=True, help="Run it now.")
@click.option("--remove", is_flag=True, help="Remove it, and clear its alerts.")
@json_option
@with_client
def monitor(
    client: "Client",
    model: str,
    is_set: bool,
    only: str | None,
    now: bool,
    remove: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Show MODEL's monitor, or replace it with the one that the flags describe."""
    plan = {name: value for name, value in flags.items() if value is not None}
    plan |= {"checks": [only]} if only else {}
    if remove:
        if plan or is_set or now:
            raise click.UsageError("--remove cannot go with a flag that sets or runs the monitor.")
        client.remove_monitor(model)
        report(None, as_json, lambda _: [f"{model} has no monitor now."])
        return
    shown = client.set_monitor(model, **plan) if plan or is_set else _present(client, model)
    report(client.check_monitor(model) if now else shown, as_json, _monitor_lines)


@click.command()
@click.argument("model", required=False)
@click.option("--state", type=click.Choice(["firing", "cleared"]), help="Only these.")
@click.option(
    "--limit", type=click.IntRange(1, 10**9), default=100, show_default=True, help="The most to list."
)
@json_option
@with_client
def alerts(client: "Client", model: str | None, state: str | None, limit: int, as_json: bool) -> None:
    """List the alerts of MODEL, or of every model, newest first."""
    options = {name: value for name, value in (("model", model), ("state", state)) if value is not None}
    report(list(islice(client.alerts(**options), limit)), as_json, _alert_lines)


def _present(client: "Client", model: str) -> "Monitor":
    from whytree.service.client import ServiceError

    try:
        return client.monitor(model)
    except ServiceError as error:
        if error.status != 404:
            raise
    client.model(model)  # After this, only the monitor can be missing.
    raise click.ClickException(f"{model!r} has no monitor. Add --set to give it one.")


def _monitor_lines(shown: "Monitor") -> Iterator[str]:
    found = shown["found"] or {}
    days = {"drift": shown["window_days"], "performance": shown["performance_window_days"]}
    watched = shown["version"] or "production, or else latest"
    yield f"{shown['model']} ({watched}) is checked every {counted(shown['every_minutes'], 'minute')}."
    rows = [(kind, counted(days[kind], "day"), found.get(kind)) for kind in shown["checks"]]
    yield from table(("Check", "Window", "Found"), rows)
    last = f"Last checked at {moment(shown['checked_at'])}" if shown["checked_at"] else "Not checked yet"
    yield f"{last}. Due at {moment(shown['due_at'])}."
    if shown["firing"]:
        yield f"Alerts firing: {', '.join(shown['firing'])}"


def _alert_lines(found: list["Alert"]) -> list[str]:
    rows = [
        (moment(each["fired_at"]), each["kind"], each["cleared_because"] or "firing", each["message"])
        for each in found
    ]
    return table(("Fired", "Kind", "State", "Message"), rows) if rows else ["No alerts."]
