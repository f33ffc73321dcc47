"""The `whytree` command. Heavy imports stay inside the commands, so that it starts quickly."""

from typing import Any

import click

from whytree.core.problems import InputError
from whytree.service.cli.datasets import datasets
from whytree.service.cli.keys import keys
from whytree.service.cli.letters import letters
from whytree.service.cli.models import models
from whytree.service.cli.offline import export, predict, train
from whytree.service.cli.scorings import scorings
from whytree.service.cli.serving import serve, worker
from whytree.service.cli.trainings import trainings
from whytree.service.cli.upkeep import backup, db, restore
from whytree.service.processes.garbage_collection import collect_less_often


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(error.message) from None


@click.group(
    cls=_Commands,
    commands=[
        serve,
        worker,
        train,
        predict,
        export,
        datasets,
        models,
        trainings,
        scorings,
        letters,
        keys,
        db,
        backup,
        restore,
    ],
)
@click.version_option(package_name="whytree")
def main() -> None:
    """Decision trees, trained fast and served with the reason for every answer."""
    collect_less_often()
