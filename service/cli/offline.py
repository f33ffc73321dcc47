"""The commands that need no server."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from whytree.core.table.options import ReadLimits, ReadOptions

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
# The service's limits protect a shared server. Here the machine is the user's own.
_NO_LIMITS = ReadLimits(max_bytes=sys.maxsize, max_columns=sys.maxsize)


def _read_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--encoding", help="The file's encoding.  [default: utf-8]"),
        click.option("--delimiter", help="What separates the cells.  [default: ,]"),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.  [default: .]"),
        click.option("--header-row", type=int, help="The header's row, or 0 for none.  [default: 1]"),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _params(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} has no value. Write it like max_depth=4.")
        if name in params:
            raise click.BadParameter(f"{name!r} is given twice. Keep one.")
        try:
            params[name] = json.loads(text)
        except ValueError:
            params[name] = text
    return params


def _writable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Checked first, so that a long training is not lost to a mistyped folder."""
    if path is not None and not path.exists() and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"The folder {str(path.parent)!r} does not exist or is read-only.")
    return path


@click.command()
@click.argument("file", type=_FILE)
@click.option("--target", required=True, help="The column to predict.")
@click.option("--algorithm", default="auto", show_default=True, help="How to build the tree.")
@click.option(
    "--param",
    "params",
    multiple=True,
    metavar="K=V",
    callback=_params,
    help="A parameter of the algorithm; V is JSON or a bare word. Repeatable.",
)
@click.option("--task", type=click.Choice(["classification", "regression"]), help="[default: by the target]")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="A column to leave out. Repeatable.")
@click.option(
    "--categorical", multiple=True, metavar="COLUMN", help="Numbers to treat as categories. Repeatable."
)
@click.option("--weight", metavar="COLUMN", help="A column of row weights.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="MODEL.json",
    callback=_writable,
    help="Where to save the model.",
)
@_read_options
def train(
    file: Path,
    output: Path | None,
    encoding: str | None,
    delimiter: str | None,
    decimal: str | None,
    header_row: int | None,
    **request: Any,
) -> None:
    """Train a tree on FILE, and print it with its scores."""
    from whytree.core.export import export
    from whytree.core.learn.request import TrainingRequest
    from whytree.core.table.reading import read_table
    from whytree.service.cli.training import describe, train_with_progress

    if output is not None and output.exists() and output.samefile(file):
        raise click.BadParameter(
            "That would overwrite the table. Choose another name.", param_hint="--output"
        )
    options = ReadOptions(encoding=encoding, delimiter=delimiter, decimal=decimal, header_row=header_row)
    reading = read_table(file, options, _NO_LIMITS)
    for warning in reading.warnings:
        click.echo(f"Warning: {warning.message}", err=True)
    trained = train_with_progress(reading.table, TrainingRequest(**request))
    for warning in trained.warnings:
        click.echo(f"Warning: {warning.message}", err=True)
    if output is not None:
        try:
            output.write_bytes(export(trained.model, "json").content)
        except OSError as error:
            raise click.FileError(str(output), error.strerror) from None
    click.echo(describe(trained))
    if output is not None:
        click.echo(f"\nSaved the model as {output}.")


@click.command()
@click.argument("model_file", metavar="MODEL.json", type=_FILE)
@click.argument("file", type=_FILE)
@click.option("--explain", is_flag=True, help="Add each row's rule and its if-then path.")
@_read_options
def predict(model_file: Path, file: Path, explain: bool, **options: Any) -> None:
    """Score FILE, and write its rows with their answers to standard output as CSV.

    A bad row gets an error in place of an answer, and the exit status is then 1.
    """
    from whytree.core.table.reading import read_cells
    from whytree.core.tree import document
    from whytree.service.cli.scoring import write_scores

    model = document.loads(model_file.read_bytes())
    cells = read_cells(file, ReadOptions(**options), _NO_LIMITS)
    with click.open_file("-", "w", encoding="utf-8") as output:
        errors = write_scores(model, cells, output, explain=explain, decimal=options["decimal"] or ".")
    if errors:
        row, message = errors[0]
        raise click.ClickException(f"{len(errors):,} of the rows got no answer. Data row {row}: {message}")
