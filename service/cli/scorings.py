"""`whytree scorings`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.datasets import dataset_id
from whytree.service.cli.options import NEW_FILE, writable
from whytree.service.cli.terminal import json_option, plain, report, table, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.scorings import Scoring

_OUTPUT = "Where to save the result: Parquet if the name ends in .parquet, and otherwise CSV."


@click.group()
def scorings() -> None:
    """Score whole datasets on the service's workers."""


@scorings.command()
@click.argument("model")
@click.argument("dataset")
@click.option("--version", help="A number or an alias. By default, production.")
@click.option("--explain", is_flag=True, help="Add each row's rule or points, in words, and its reasons.")
@click.option("--lang", help="The language of the explanations: en or zh.")
@click.option("--record", is_flag=True, help="Keep each answer as a decision.")
@click.option("--reference-column", help="The column of references, for recorded decisions.")
@click.option("-o", "--output", type=NEW_FILE, callback=writable, help=f"Wait for the end. {_OUTPUT}")
@json_option
@with_client
def start(
    client: "Client", model: str, dataset: str, output: Path | None, as_json: bool, **asked: Any
) -> None:
    """Score DATASET, which is an uploaded dataset's id or name, with MODEL."""
    if asked["reference_column"] and not asked["record"]:
        raise click.UsageError("Only a recorded decision has a reference. Add --record.")
    try:
        found = dataset_id(client, dataset, "DATASET")
    except click.BadParameter:
        if os.path.isfile(dataset):  # noqa: PTH113 (a Path raises for a long name)
            raise click.UsageError(
                "DATASET is a file. First upload it with `whytree datasets upload`."
            ) from None
        raise
    job = client.start_scoring(model, found, **asked)
    if output is not None:
        click.echo(f"Started the scoring {job['id']}.", err=True)
        job = _save(client, job["id"], output)
    report(job, as_json, lambda each: _lines([each]))


@scorings.command("list")
@json_option
@with_client
def list_scorings(client: "Client", as_json: bool) -> None:
    """List the scorings, with their progress."""
    report(list(client.scorings()), as_json, _lines)


@scorings.command()
@click.argument("scoring")
@click.option("-o", "--output", type=NEW_FILE, callback=writable, required=True, help=_OUTPUT)
@json_option
@with_client
def result(client: "Client", scoring: str, output: Path, as_json: bool) -> None:
    """Wait for SCORING to end, and save its result."""
    report(_save(client, scoring, output), as_json, lambda each: _lines([each]))


@scorings.command()
@click.argument("scoring")
@json_option
@with_client
def cancel(client: "Client", scoring: str, as_json: bool) -> None:
    """Stop SCORING. The decisions that it has recorded stay."""
    report(client.cancel_scoring(scoring), as_json, lambda each: _lines([each]))


@scorings.command()
@click.argument("scoring")
@with_client
def delete(client: "Client", scoring: str) -> None:
    """Delete SCORING and its result. The decisions that it recorded stay."""
    client.delete_scoring(scoring)
    click.echo("Deleted the scoring and its result.")


def _save(client: "Client", scoring: str, output: Path) -> "Scoring":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Scoring", total=1)
        job = client.wait_for_scoring(scoring, lambda each: bar.update(task, completed=each["progress"]))
    client.save_scoring(scoring, output)
    return job


def _lines(jobs: list["Scoring"]) -> Iterator[str]:
    yield from table(
        ["id", "model", "version", "state", "rows", "done", "refused", "recorded"],
        [
            [job["id"], job["model"], job["version"], job["state"]]
            + [f"{count:,}" for count in (job["rows"], job["rows_done"], job["rows_refused"])]
            + ["yes" if job["record"] else "no"]
            for job in jobs
        ],
    )
    yield from (plain(f"{job['id']} failed: {job['error']}") for job in jobs if job["error"])
