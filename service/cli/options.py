"""Options and files, as the commands with and without a server share them."""

import json
import os
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from whytree.service.base.read_options import READ_OPTIONS
from whytree.service.cli.settings_file import read_file
from whytree.service.cli.terminal import plain
from whytree.service.cli.validation import validation_option

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


read_options = _together(
    *(click.option(f"--{each.name.replace('_', '-')}", help=each.about) for each in READ_OPTIONS)
)


def named(pairs: tuple[str, ...], example: str) -> dict[str, str]:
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
    texts = named(pairs, "max_depth=4")
    if "prune_dataset" in texts:
        raise click.BadParameter("`prune_dataset` names a dataset of the service. Here, use --prune-file.")
    return {name: _value(text) for name, text in texts.items()}


def _search(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any] | None:
    return {name: _values(text) for name, text in named(pairs, "max_depth=3,5,10").items()} or None


def _outcome_words(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, Any] | None:
    texts = named(pairs, "1=declined")
    return {name: _value(text) if text.startswith("{") else text for name, text in texts.items()} or None


def cuts_option(*names: str) -> Decorator:
    def cuts(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> Any:
        return {name: _values(text) for name, text in named(pairs, "age=25,62").items()} or None

    about = "Where the column's groups start: age=62 parts those under 62 from the rest. Repeatable."
    return click.option(*names, multiple=True, metavar="COLUMN=V1,V2", callback=cuts, help=about)


def read_features(path: Path | None) -> Any:
    return None if path is None else read_file(path, "--features", '{"age": {"locked": true}}')


def writable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Checked first, so that a long training is not lost to a mistyped folder."""
    if path is not None and not path.exists() and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"The folder {str(path.parent)!r} does not exist or is read-only.")
    return path


def refuse_to_overwrite(output: Path | None, *inputs: Path | None) -> None:
    for path in inputs:
        if path is not None and output is not None and output.exists() and output.samefile(path):
            raise click.BadParameter(
                f"That would overwrite {path}. Choose another name.", param_hint="--output"
            )


def refuse_to_prune_on(file: Path | None, prune_file: Path | None) -> None:
    if file and prune_file and prune_file.samefile(file):
        raise click.BadParameter(
            "This is the training file. Give other rows, or --param prune_fraction=0.25.",
            param_hint="--prune-file",
        )


def save(output: Path, content: bytes) -> None:
    try:
        output.write_bytes(content)
    except OSError as error:
        raise click.FileError(str(output), error.strerror) from None


revising_options = _together(
    click.option(
        "--settings",
        "settings_file",
        type=FILE,
        metavar="FILE.toml",
        help="Formulas, policy rules, bands and any other setting of a training, as TOML or JSON. "
        "An option wins over it.",
    ),
    click.option("--adverse", metavar="CLASS", help="The class that has to be explained."),
    click.option("--threshold", type=float, help="The outcome is adverse once its probability reaches this."),
    click.option(
        "--features",
        "features_file",
        type=FILE,
        metavar="FILE.json",
        help="Labels, units, reasons, codes, locks, directions, orders and special codes, by feature.",
    ),
    click.option(
        "--outcome-words",
        multiple=True,
        metavar="CLASS=WORDS",
        callback=_outcome_words,
        help="What an applicant is told of a class; WORDS is a text, or JSON by language. Repeatable.",
    ),
)

training_options = _together(
    click.option("--target", help="The column to predict.  [required, here or in --settings]"),
    click.option(
        "--algorithm",
        default="auto",
        show_default=True,
        help="auto, cart, id3, c45, model_tree, forest or scorecard.",
    ),
    click.option(
        "--param",
        "params",
        multiple=True,
        metavar="K=V",
        callback=_params,
        help="A parameter of the algorithm; V is JSON or a bare word. Repeatable.",
    ),
    click.option(
        "--search",
        multiple=True,
        metavar="K=V1,V2",
        callback=_search,
        help="Values of a parameter, for cross-validation to choose from. Repeatable.",
    ),
    click.option(
        "--search-metric",
        metavar="METRIC",
        help="What --search chooses by: accuracy, auc, log_loss, ks, rmse, mae or r2.  "
        "[default: auc with --adverse, else accuracy or rmse]",
    ),
    click.option("--prune-file", type=FILE, help="Held-out rows for prune=pre or prune=reduced_error."),
    click.option(
        "--task", type=click.Choice(["classification", "regression"]), help="[default: by the target]"
    ),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="A column to leave out. Repeatable."),
    click.option(
        "--categorical", multiple=True, metavar="COLUMN", help="Numbers to treat as categories. Repeatable."
    ),
    click.option(
        "--keep", multiple=True, metavar="COLUMN", help="Use a column that looks like an ID. Repeatable."
    ),
    click.option("--weight", metavar="COLUMN", help="A column of row weights."),
    validation_option,
    revising_options,
    click.option(
        "--audit",
        multiple=True,
        metavar="COLUMN",
        help="Keep a column from the tree, and print outcome rates per group. Repeatable.",
    ),
    cuts_option("--audit-cut", "audit_cuts"),
)


def export_options(default: str) -> Decorator:
    formats = "json, text, svg, dot, sql, python, pmml or onnx."
    where = "Where to save it.  [default: standard output]"
    return _together(
        click.option("--format", help=f"{formats}  [default: by the output's ending, or {default}]"),
        click.option("--tree", type=int, help="Which tree of a forest or a scorecard.  [default: 0]"),
        click.option("--max-depth", type=int, help="Show no node deeper than this."),
        click.option("--lang", help="For svg and dot: the picture's language, en or zh.  [default: en]"),
        click.option("--dialect", help="For sql: sqlite or postgresql.  [default: sqlite]"),
        click.option("--table", help="For sql: the table to score.  [default: input]"),
        click.option("--blend", help="no_answer: leave a row that C4.5 would blend unanswered."),
        click.option("-o", "--output", type=NEW_FILE, callback=writable, help=where),
    )


def format_of(output: Path | None, default: str) -> str:
    if output is None:
        return default
    from whytree.core.export import FORMATS

    by_ending = {f".{each.extension}": name for name, each in FORMATS.items()}
    if output.suffix.lower() not in by_ending:
        raise click.BadParameter(
            f"End it in one of {', '.join(by_ending)}, or give --format.", param_hint="--output"
        )
    return by_ending[output.suffix.lower()]


def write(output: Path | None, content: bytes) -> None:
    """A file or a pipe gets the very bytes. A terminal gets them with control characters spelled out."""
    if output is not None:
        save(output, content)
    elif sys.stdout.isatty():
        lines = content.decode(errors="backslashreplace").replace("\r\n", "\n").split("\n")
        click.echo("\n".join(map(plain, lines)), nl=False)
    else:
        click.echo(content, nl=False)
