"""The commands that feed true outcomes back, and make a dataset of them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.datasets import dataset_lines
from whytree.service.cli.options import FILE, read_options
from whytree.service.cli.terminal import counted, json_option, report, table, warn, with_client

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.outcomes import Attached

_MOST_PROBLEMS_SHOWN = 20


def _scope_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--until", help="Only decisions before this date or time.")(command)
    command = click.option("--since", help="Only decisions from this date or time on.")(command)
    return click.option("--version", help="Only this version's decisions.")(command)


@click.command()
@click.argument("model")
@click.argument("file", type=FILE)
@click.option("--outcome-column", metavar="COLUMN", help="What happened.  [default: outcome]")
@click.option("--reference-column", metavar="COLUMN", help="Your references.  [default: reference]")
@click.option("--observed-at-column", metavar="COLUMN", help="When it was seen.  [default: observed_at]")
@_scope_options
@read_options
@json_option
@with_client
def outcomes(client: "Client", model: str, file: Path, as_json: bool, **options: Any) -> None:
    """Attach the true outcomes in FILE to MODEL's decisions. A bad row fails it; good ones are kept."""
    done = client.add_outcomes(model, file, **options)
    warn(done["warnings"])
    report(done, as_json, _attached)
    if done["unmatched"]:
        raise click.ClickException("Some rows were not kept. Correct them, and send the whole file again.")


@click.command()
@click.argument("model")
@click.option("--name", help="What to call it.  [default: the model's name and today's date]")
@_scope_options
@json_option
@with_client
def dataset(client: "Client", model: str, as_json: bool, **settings: Any) -> None:
    """Make a dataset of MODEL's decisions that have true outcomes, to train the next version on."""
    made = client.dataset_from_record(model, **settings)
    warn(made["warnings"])
    report(made, as_json, lambda each: dataset_lines(each, "Made"))


def _attached(done: "Attached") -> Iterator[str]:
    yield (
        f"{counted(done['rows'], 'row')}: {done['attached']:,} attached, "
        f"{done['unchanged']:,} already on record, {done['unmatched']:,} not kept"
    )
    if done["unmatched"]:
        yield from table(
            ("cause", "rows"), [(each["cause"], f"{each['count']:,}") for each in done["causes"]]
        )
        shown = done["problems"][:_MOST_PROBLEMS_SHOWN]
        yield from (f"row {each['row']}: {each['message']}" for each in shown)
        if more := done["unmatched"] - len(shown):
            yield f"and {more:,} more; --json gives every row's number"
