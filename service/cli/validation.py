"""`--validation`, which names any way of scoring a training."""

from pathlib import Path
from typing import Any

import click

_KINDS = "folds=5, holdout=0.2, date=COLUMN:2015-01-01, file=LATER.csv, dataset=NAME or none"

validation_option = click.option(
    "--validation", metavar="KIND", help=f"How to score it: {_KINDS}.  [default: by the table's size]"
)


def take_validation(settings: dict[str, Any], file: Path | None) -> Path | None:
    """Turns the option's text in `settings` into what a training takes. A file to score on is returned."""
    text = settings.get("validation")
    if not isinstance(text, str):
        return None
    kind, _, value = text.partition("=")
    column, _, start = value.rpartition(":")
    if kind == "file" and value:
        del settings["validation"]
        return _other_file(Path(value), file)
    try:
        if text == "none":
            settings["validation"] = None
        elif kind == "date" and column:
            settings["validation"] = {"column": column, "from": start}
        elif value:
            settings["validation"] = {kind: {"folds": int, "holdout": float, "dataset": str}[kind](value)}
        else:
            raise ValueError(text)
    except (KeyError, ValueError):
        raise _bad(f"{text!r} is no kind of validation. Write it like {_KINDS}.") from None
    return None


def _other_file(path: Path, training_file: Path | None) -> Path:
    if not path.is_file():
        raise _bad(f"There is no file {str(path)!r}.")
    if training_file and path.samefile(training_file):
        raise _bad("This is the training file. Give other rows, folds or a holdout.")
    return path


def _bad(message: str) -> click.BadParameter:
    return click.BadParameter(message, param_hint="--validation")
