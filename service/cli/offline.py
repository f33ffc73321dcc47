"""The commands that need no server."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.core.problems import Caveat
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.service.base.read_options import take_read_options
from whytree.service.cli.options import (
    FILE,
    NEW_FILE,
    export_options,
    format_of,
    read_features,
    read_options,
    refuse_to_overwrite,
    refuse_to_prune_on,
    save,
    training_options,
    writable,
    write,
)
from whytree.service.cli.settings_file import training_settings
from whytree.service.cli.validation import take_validation

if TYPE_CHECKING:
    from whytree.core.table.table import Table

# The service's limits protect a shared server. Here the machine is the user's own.
_NO_LIMITS = ReadLimits(
    max_bytes=sys.maxsize, max_columns=sys.maxsize, max_cells=sys.maxsize, max_cell_characters=sys.maxsize
)
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Loading Numba and Arrow makes a great many objects that last. On a small file, searching them for
    garbage as they come, and again at exit, takes longer than the work."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _read(file: Path, options: ReadOptions) -> "Table":
    from whytree.core.table.reading import read_table

    reading = read_table(file, options, _NO_LIMITS)
    _tell(file, reading.warnings)
    return reading.table


def _tell(file: Path, warnings: list[Caveat]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {file.name}: {warning.message}", err=True)


@click.command()
@click.argument("file", type=FILE)
@training_options
@click.option(
    "-o", "--output", type=NEW_FILE, metavar="MODEL.json", callback=writable, help="Where to save the model."
)
@read_options
@_seldom_collecting()
def train(
    file: Path,
    prune_file: Path | None,
    features_file: Path | None,
    settings_file: Path | None,
    output: Path | None,
    **asked: Any,
) -> None:
    """Train a tree or a scorecard on FILE, and print it with its scores."""
    from whytree.core.tree import document
    from whytree.service.cli.training import describe, request_of, train_with_progress

    refuse_to_overwrite(output, file, prune_file, features_file, settings_file)
    options = take_read_options(asked)
    refuse_to_prune_on(file, prune_file)
    settings = training_settings(settings_file, {**asked, "features": read_features(features_file)})
    validation_file = take_validation(settings, file)
    refuse_to_overwrite(output, validation_file)
    request = request_of(settings, prune_file, options.missing or (), validation_file)
    table = _read(file, options)
    others = (_read(each, options) if each else None for each in (prune_file, validation_file))
    trained = train_with_progress(table, request, *others)
    for warning in trained.warnings:
        click.echo(f"Warning: {warning.message}", err=True)
    if output is not None:
        save(output, document.dumps(trained.model))
    click.echo(describe(trained, request))
    if output is not None:
        click.echo(f"\nSaved the model as {output}.")


@click.command()
@click.argument("model_file", metavar="MODEL.json", type=FILE)
@click.argument("file", type=FILE)
@click.option("--explain", is_flag=True, help="Add each row's rule or points, in words, and its reasons.")
@click.option("--lang", default="en", show_default=True, help="The language of the explanations: en or zh.")
@read_options
@_seldom_collecting()
def predict(model_file: Path, file: Path, explain: bool, lang: str, **options: Any) -> None:
    """Score FILE, and write its rows with their answers to standard output as CSV.

    A bad row gets an error in place of an answer, and the exit status is then 1.
    """
    from whytree.core.explain.wording import wording_for
    from whytree.core.tree import document
    from whytree.service.cli.scoring import large_format, stream_scores, unpacked, write_scores
    from whytree.service.predictions.file_rows import Wanted, read_rows

    wording_for(lang)  # An unknown language is refused once, not in every row.
    model = document.loads(model_file.read_bytes())
    wanted, reading = Wanted.by(model), take_read_options(options)
    with unpacked(file, reading, _NO_LIMITS) as plain:
        if format := large_format(plain, reading):
            from whytree.service.scoring.large_files import LargeFile

            large = LargeFile(plain, wanted, reading, _NO_LIMITS)
            with click.open_file("-", "wb") as output:
                refused, first = stream_scores(
                    model, large.pieces(format), output, explain=explain, lang=lang
                )
            _tell(file, large.warnings)
        else:
            rows = read_rows(plain, wanted, reading, _NO_LIMITS)
            _tell(file, rows.warnings)
            with click.open_file("-", "w", encoding="utf-8") as output:
                errors = write_scores(model, rows, output, explain=explain, lang=lang)
            refused, first = len(errors), errors[0] if errors else None
    if first:
        raise click.ClickException(f"{refused:,} of the rows got no answer. Data row {first[0]}: {first[1]}")


@click.command()
@click.argument("model_file", metavar="MODEL.json", type=FILE)
@export_options(default="text")
def export(model_file: Path, format: str | None, output: Path | None, **options: object) -> None:
    """Write a model as a picture, as text, or for another system to run."""
    from whytree.core import export as formats
    from whytree.core.tree import document

    refuse_to_overwrite(output, model_file)
    format = format or format_of(output, default="text")
    given = {name: value for name, value in options.items() if value is not None}
    content = formats.export(document.loads(model_file.read_bytes()), format, **given).content
    write(output, content)
