"""`whytree trainings`: the jobs that make versions."""

from typing import TYPE_CHECKING

import click

from whytree.service.cli.terminal import json_option, report, table, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.results import Training


@click.group()
def trainings() -> None:
    """List and cancel the service's trainings."""


@trainings.command("list")
@click.argument("training", required=False)
@json_option
@with_client
def list_trainings(client: "Client", training: str | None, as_json: bool) -> None:
    """List the trainings, oldest first, or only the one with the id TRAINING."""
    report([client.training(training)] if training else list(client.trainings()), as_json, _listed)


@trainings.command()
@click.argument("training")
@json_option
@with_client
def cancel(client: "Client", training: str, as_json: bool) -> None:
    """Stop the training with the id TRAINING."""
    report(client.cancel(client.training(training)), as_json, lambda job: _listed([job]))


def _listed(jobs: "list[Training]") -> list[str]:
    def row(job: "Training") -> tuple[object, ...]:
        return job["id"], job["model"], job["state"], f"{job['progress']:.0%}", job["version"], job["error"]

    return table(("id", "model", "state", "progress", "version", "error"), map(row, jobs))
