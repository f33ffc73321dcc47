"""What a request asks: a question for each row, which holds its features and perhaps a reference."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from whytree.core.problems import InputError
from whytree.core.tree.model import Model
from whytree.service.base.errors import Problem
from whytree.service.base.names import is_one_line
from whytree.service.predictions.file_rows import FileRows

Questions = TypeVar("Questions", list[Any], FileRows)
Refusal = InputError | Problem


class Asked(NamedTuple, Generic[Questions]):
    # A retry must match this. Its digest is stored, so no door may change how it spells its own.
    fingerprint: list[Any]
    read: Callable[[Model], Questions]  # Called once the version is known, whose schema may be needed.
    all_or_none: bool  # Whether a bad row refuses the request, or only itself.


class Checked(NamedTuple):
    """Some questions, by their place among themselves. One that is refused has no features."""

    features: list[dict[str, Any]]
    references: dict[int, str | None]
    refusals: dict[int, Refusal]


def one_row(question: Any) -> Asked[list[Any]]:
    return Asked([False, [question]], lambda _: [question], all_or_none=True)


def check_questions(questions: Questions, rows: range) -> Checked:
    if isinstance(questions, list) and (bare := _bare_features(questions[rows.start : rows.stop])):
        return Checked(bare, {}, {})
    checked = Checked([], {}, {})
    for place, row in enumerate(rows):
        try:
            features, checked.references[place] = _check_question(questions[row])
        except InputError as error:
            features, checked.refusals[place] = {}, error.with_traceback(None)
        checked.features.append(features)
    return checked


def _check_question(question: Any) -> tuple[dict[str, Any], str | None]:
    """A row's features and reference."""
    if not isinstance(question, dict) or not isinstance(question.get("features"), dict):
        raise InputError('Send the features as an object: {"features": {"name": value}}.', "features")
    for key in question:
        if key not in ("features", "reference"):
            raise InputError(f"{key!r} is unknown here. The choices are: features, reference.", key)
    reference = question.get("reference")
    if reference is not None and not (isinstance(reference, str) and is_one_line(reference)):
        raise InputError(
            "A reference must be text of 1 to 255 characters, with no control character.", "reference"
        )
    return question["features"], reference


def _bare_features(questions: list[Any]) -> list[dict[str, Any]] | None:
    """If every question is an object of features and nothing else."""
    try:
        features = [question["features"] for question in questions]
    except (KeyError, TypeError):
        return None
    return (
        features if sum(map(len, questions)) == len(questions) and {*map(type, features)} == {dict} else None
    )
