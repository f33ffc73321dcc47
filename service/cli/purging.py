"""`whytree models purge`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from whytree.service.cli.terminal import json_option, outline, report, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.results import Purge


@click.command()
@click.argument("model")
@click.option("--cancel", is_flag=True, help="Stop the purge that is under way.")
@click.option("--status", is_flag=True, help="Only show the latest purge that a worker carried on.")
@json_option
@with_client
def purge(client: "Client", model: str, cancel: bool, status: bool, as_json: bool) -> None:
    """Remove MODEL's decisions that are past its retention, and wait until that is done."""
    if status and cancel:
        raise click.UsageError("Give either --status or --cancel.")
    if status:
        report(client.latest_purge(model), as_json, outline)
        return
    report(client.cancel_purge(model) if cancel else _watch(client, model), as_json, _purged)


def _watch(client: "Client", model: str) -> "Purge":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Purging", total=1)

        def advance(job: "Purge") -> None:
            doing = "Waiting for a worker" if job["state"] == "queued" else "Purging"
            bar.update(task, description=doing, completed=job["progress"])

        return client.purge(model, advance)


def _purged(done: "Purge") -> Iterator[str]:
    ending = ", and the purge is cancelled" if done["state"] == "cancelled" else ""
    yield f"{done['model']}: {done['decisions']:,} removed{ending}"
