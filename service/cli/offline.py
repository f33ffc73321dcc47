"""The commands that need no server."""

import atexit
import gc
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whytree.core.problems import Caveat
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.service.read_options import READ_OPTIONS, take_read_options

if TYPE_CHECKING:
    from whytree.core.table.table import Table

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
# The service's limits protect a shared server. Here the machine is the user's own.
_NO_LIMITS = ReadLimits(max_bytes=sys.maxsize, max_columns=sys.maxsize)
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


def _read_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(READ_OPTIONS):
        command = click.option(f"--{option.name.replace('_', '-')}", help=option.about)(command)
    return command


def _named(pairs: tuple[str, ...], example: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} has no value. Write it like {example}.")
        if name in texts:
            raise click.BadParameter(f"{name!r} is given twice. Keep one.")
        texts[name] = text
    return texts


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _values(text: str) -> list[Any]:
    # Read whole if it can be, because an object has commas of its own.
    whole = _value(f"[{text}]")
    return whole if isinstance(whole, list) else [_value(part.strip()) for part in text.split(",")]


def _params(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    texts = _named(pairs, "max_depth=4")
    if "prune_dataset" in texts:
        raise click.BadParameter("`prune_dataset` names a dataset of the service. Here, use --prune-file.")
    return {name: _value(text) for name, text in texts.items()}


def _search(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any] | None:
    return {name: _values(text) for name, text in _named(pairs, "max_depth=3,5,10").items()} or None


def _features(path: Path | None) -> Any:
    try:
        return None if path is None else json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(
            f'{path} is not JSON ({error}). Write it like {{"age": {{"locked": true}}}}.',
            param_hint="--features",
        ) from None


def _writable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Checked first, so that a long training is not lost to a mistyped folder."""
    if path is not None and not path.exists() and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"The folder {str(path.parent)!r} does not exist or is read-only.")
    return path


def _refuse_to_overwrite(output: Path | None, *inputs: Path | None) -> None:
    for path in inputs:
        if path is not None and output is not None and output.exists() and output.samefile(path):
            raise click.BadParameter(
                f"That would overwrite {path}. Choose another name.", param_hint="--output"
            )


def _read(file: Path, options: ReadOptions) -> "Table":
    from whytree.core.table.reading import read_table

    reading = read_table(file, options, _NO_LIMITS)
    _tell(file, reading.warnings)
    return reading.table


def _tell(file: Path, warnings: list[Caveat]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {file.name}: {warning.message}", err=True)


def _save(output: Path, content: bytes) -> None:
    try:
        output.write_bytes(content)
    except OSError as error:
        raise click.FileError(str(output), error.strerror) from None


@click.command()
@click.argument("file", type=_FILE)
@click.option("--target", required=True, help="The column to predict.")
@click.option(
    "--algorithm", default="auto", show_default=True, help="auto, cart, id3, c45, model_tree or forest."
)
@click.option(
    "--param",
    "params",
    multiple=True,
    metavar="K=V",
    callback=_params,
    help="A parameter of the algorithm; V is JSON or a bare word. Repeatable.",
)
@click.option(
    "--search",
    multiple=True,
    metavar="K=V1,V2",
    callback=_search,
    help="Values of a parameter, for cross-validation to choose from. Repeatable.",
)
@click.option("--prune-file", type=_FILE, help="Held-out rows for prune=pre or prune=reduced_error.")
@click.option("--task", type=click.Choice(["classification", "regression"]), help="[default: by the target]")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="A column to leave out. Repeatable.")
@click.option(
    "--categorical", multiple=True, metavar="COLUMN", help="Numbers to treat as categories. Repeatable."
)
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Use a column that looks like an ID. Repeatable."
)
@click.option("--weight", metavar="COLUMN", help="A column of row weights.")
@click.option("--adverse", metavar="CLASS", help="The class that has to be explained.")
@click.option("--threshold", type=float, help="The outcome is adverse once its probability reaches this.")
@click.option(
    "--features",
    "features_file",
    type=_FILE,
    metavar="FILE.json",
    help="Labels, units, reasons, codes, locks and directions, by feature.",
)
@click.option(
    "--audit",
    multiple=True,
    metavar="COLUMN",
    help="Keep a column from the tree, and print outcome rates per group. Repeatable.",
)
@click.option(
    "-o",
    "--output",
    type=_NEW_FILE,
    metavar="MODEL.json",
    callback=_writable,
    help="Where to save the model.",
)
@_read_options
@_seldom_collecting()
def train(
    file: Path,
    prune_file: Path | None,
    features_file: Path | None,
    output: Path | None,
    **asked: Any,
) -> None:
    """Train a tree on FILE, and print it with its scores."""
    from whytree.core.learn.request import TrainingRequest
    from whytree.core.tree import document
    from whytree.service.cli.training import describe, train_with_progress

    _refuse_to_overwrite(output, file, prune_file, features_file)
    options = take_read_options(asked)
    if prune_file is not None:
        if prune_file.samefile(file):
            raise click.BadParameter(
                "This is the training file. Give other rows, or --param prune_fraction=0.25.",
                param_hint="--prune-file",
            )
        asked["params"]["prune_dataset"] = prune_file.name
    request = TrainingRequest(**asked, features=_features(features_file))
    table = _read(file, options)
    trained = train_with_progress(table, request, _read(prune_file, options) if prune_file else None)
    for warning in trained.warnings:
        click.echo(f"Warning: {warning.message}", err=True)
    if output is not None:
        _save(output, document.dumps(trained.model))
    click.echo(describe(trained, request))
    if output is not None:
        click.echo(f"\nSaved the model as {output}.")


@click.command()
@click.argument("model_file", metavar="MODEL.json", type=_FILE)
@click.argument("file", type=_FILE)
@click.option("--explain", is_flag=True, help="Add each row's rule, its if-then path and its reasons.")
@click.option("--lang", default="en", show_default=True, help="The language of the explanations: en or zh.")
@_read_options
@_seldom_collecting()
def predict(model_file: Path, file: Path, explain: bool, lang: str, **options: Any) -> None:
    """Score FILE, and write its rows with their answers to standard output as CSV.

    A bad row gets an error in place of an answer, and the exit status is then 1.
    """
    from whytree.core.explain.wording import wording_for
    from whytree.core.tree import document
    from whytree.service.cli.scoring import write_scores
    from whytree.service.predictions.file_rows import Wanted, read_rows

    wording_for(lang)  # An unknown language is refused once, not in every row.
    model = document.loads(model_file.read_bytes())
    rows = read_rows(file, Wanted.by(model), take_read_options(options), _NO_LIMITS)
    _tell(file, rows.warnings)
    with click.open_file("-", "w", encoding="utf-8") as output:
        errors = write_scores(model, rows, output, explain=explain, lang=lang)
    if errors:
        row, message = errors[0]
        raise click.ClickException(f"{len(errors):,} of the rows got no answer. Data row {row}: {message}")


@click.command()
@click.argument("model_file", metavar="MODEL.json", type=_FILE)
@click.option("--format", help="svg, dot, text or json.  [default: by the output's ending, or text]")
@click.option("--tree", type=int, help="Which tree of a forest.  [default: 0]")
@click.option("--max-depth", type=int, help="Show no node deeper than this.")
@click.option(
    "-o", "--output", type=_NEW_FILE, callback=_writable, help="Where to save it.  [default: standard output]"
)
def export(model_file: Path, format: str | None, output: Path | None, **options: int | None) -> None:
    """Write a model's tree as a picture or as text."""
    from whytree.core import export as formats
    from whytree.core.tree import document

    _refuse_to_overwrite(output, model_file)
    if format is None:
        by_ending = {f".{each.extension}": name for name, each in formats.FORMATS.items()}
        format = by_ending.get(output.suffix.lower()) if output else "text"
        if format is None:
            raise click.BadParameter(
                f"End it in one of {', '.join(by_ending)}, or give --format.", param_hint="--output"
            )
    given = {name: value for name, value in options.items() if value is not None}
    content = formats.export(document.loads(model_file.read_bytes()), format, **given).content
    if output is None:
        click.echo(content, nl=False)
    else:
        _save(output, content)
