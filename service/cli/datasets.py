"""`whytree datasets`: the tables that the service keeps."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.service.cli.groups import with_interval
from whytree.service.cli.options import FILE, cuts_option, read_options
from whytree.service.cli.terminal import (
    ask_first,
    counted,
    json_option,
    moment,
    outline,
    report,
    table,
    warn,
    with_client,
    yes_option,
)

if TYPE_CHECKING:
    from whytree.service.client import Client
    from whytree.service.client.results import Dataset
    from whytree.service.client.validating import Bins


@click.group()
def datasets() -> None:
    """Upload, show and delete tables on the service."""


@datasets.command()
@click.argument("file", type=FILE)
@click.option("--name", help="What to call it.  [default: the file's name]")
@read_options
@json_option
@with_client
def upload(client: "Client", file: Path, as_json: bool, **options: Any) -> None:
    """Upload FILE, and show how it was read."""
    dataset = client.upload(file, **options)
    warn(dataset["warnings"])
    report(dataset, as_json, dataset_lines)


@datasets.command("list")
@json_option
@with_client
def list_datasets(client: "Client", as_json: bool) -> None:
    """List the datasets, oldest first."""
    report(list(client.datasets()), as_json, _datasets)


@datasets.command()
@click.argument("dataset")
@click.option("--target", required=True, help="The column with the outcomes.")
@click.option("--adverse", required=True, help="The target's bad class.")
@click.option("--column", "columns", multiple=True, help="Only this column. Repeatable.")
@cuts_option("--cut", "cuts")
@click.option("--bins", type=int, help="The most bins for numbers that have no cuts.  [default: 10]")
@json_option
@with_client
def bins(client: "Client", dataset: str, target: str, adverse: str, as_json: bool, **asked: Any) -> None:
    """Show each column's bad rate by bin, with weight of evidence and information value."""
    given = {name: value for name, value in asked.items() if value not in (None, ())}
    found = client.bins(dataset_id(client, dataset), target, adverse, **given)
    warn(found["warnings"])
    report(found, as_json, _bins)


@datasets.command()
@click.argument("dataset")
@click.option("--profile", is_flag=True, help="Show how each column's values are spread.")
@click.option("--rows", type=click.IntRange(1), help="Show so many of its first rows.")
@json_option
@with_client
def show(client: "Client", dataset: str, profile: bool, rows: int | None, as_json: bool) -> None:
    """Show a dataset's columns, its profile or its first rows."""
    if profile and rows:
        raise click.UsageError("Give either --profile or --rows.")
    found = client.dataset(dataset_id(client, dataset, "DATASET"))
    if profile:
        report(client.profile(found["id"]), as_json, outline)
    elif rows:
        first = list(islice(client.rows(found["id"], limit=min(rows, 1000)), rows))
        names = [each["name"] for each in found["columns"]]
        report(first, as_json, lambda _: table(names, ([row[name] for name in names] for row in first)))
    else:
        warn(found["warnings"])
        report(found, as_json, lambda _: dataset_lines(found, "Read"))


@datasets.command()
@click.argument("dataset")
@click.option("--force", is_flag=True, help="Even if a version was trained on it.")
@yes_option
@json_option
@with_client
def delete(client: "Client", dataset: str, force: bool, yes: bool, as_json: bool) -> None:
    """Delete a dataset. The versions that were trained on it go on answering."""
    from whytree.service.client import ServiceError

    found = client.dataset(dataset_id(client, dataset, "DATASET"))
    ask_first(yes, f"Delete {found['name']}, with its {counted(found['rows'], 'row')}, for good?")
    try:
        client.delete_dataset(found["id"], force=force)
    except ServiceError as error:
        error.detail = error.detail.replace("force=true", "--force")
        raise
    report(None, as_json, lambda _: [f"Deleted {found['name']}"])


def dataset_id(client: "Client", given: str, option: str = "--dataset") -> str:
    """A dataset is named by its id, or by a name that no other has."""
    found = [each["id"] for each in client.datasets(limit=1000) if given in (each["id"], each["name"])]
    if given in found:
        return given
    if len(found) == 1:
        return found[0]
    cause = f"{len(found)} datasets are called {given!r}" if found else f"There is no dataset {given!r}"
    raise click.BadParameter(f"{cause}. Give an id from `whytree datasets list`.", param_hint=option)


def dataset_lines(dataset: "Dataset", verb: str = "Uploaded") -> Iterator[str]:
    yield f"{verb} {dataset['name']}: {counted(dataset['rows'], 'row')}, as dataset {dataset['id']}"
    yield from table(
        ("column", "type", "missing", "distinct"),
        [(each["name"], each["type"], each["missing"], each["distinct"]) for each in dataset["columns"]],
    )


def _datasets(found: list["Dataset"]) -> list[str]:
    rows = [(d["id"], d["name"], f"{d['rows']:,}", len(d["columns"]), moment(d["created_at"])) for d in found]
    return table(("id", "name", "rows", "columns", "uploaded"), rows)


def _bins(found: "Bins") -> Iterator[str]:
    def row(each: dict[str, Any]) -> tuple[str, ...]:
        counts = f"{each['rows']:,}", f"{each['bad']:,}", with_interval(each["bad_rate"], each["interval"])
        weight = f"{each['weight_of_evidence']:+.3f}" + (" (adjusted)" if each["adjusted"] else "")
        return each["bin"], *counts, weight, f"{each['information_value']:.3f}"

    bad = f"{found['bad']:,} of {counted(found['rows'], 'row')} ({found['bad_rate']:.1%})"
    yield f"{found['target']} is {found['adverse']} in {bad}"
    for column in found["columns"]:
        yield from ("", f"{column['name']}: information value {column['information_value']:.3f}")
        headings = "bin", "rows", "bad", "bad rate (95% interval)", "weight of evidence", "information value"
        yield from table(headings, map(row, column["bins"]))
