"""What a training is asked to do, and all that can be checked before any row is read.

Web processes import this, so it needs neither Numba nor scikit-learn.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from whytree.core.learn.params import Params, check_params
from whytree.core.problems import InputError, unknown
from whytree.core.table.table import ColumnSummary
from whytree.core.tree.model import Task

MOST_CLASSES = 1000
MOST_FOLDS = 20
_TASKS = ("classification", "regression")
_MOST_CLASSES_GUESSED = 20


@dataclass(frozen=True)
class Folds:
    """Score by cross-validation, then grow the stored tree on every row."""

    count: int


@dataclass(frozen=True)
class Holdout:
    """Score the stored tree on this share of the rows, which it never sees."""

    share: float


@dataclass(frozen=True)
class OtherTable:
    """Score the stored tree on the `validation_table` that is given to `train`."""


Validation = Folds | Holdout | OtherTable | None


@dataclass(frozen=True)
class TrainingRequest:
    target: str
    algorithm: str = "auto"
    task: Task | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weight: str | None = None
    validation: Validation | Literal["default"] = "default"


@dataclass(frozen=True)
class Plan:
    """A request with every default settled."""

    task: Task
    params: Params
    features: tuple[str, ...]
    validation: Validation


def check_request(request: TrainingRequest, columns: Sequence[ColumnSummary], n_rows: int) -> Plan:
    by_name = {column.name: column for column in columns}
    _check_names(request, by_name)
    target = by_name[request.target]
    labelled_rows = n_rows - target.missing
    if not labelled_rows:
        raise InputError(f"The target {target.name!r} has no values. Choose another column.", "target")
    if request.weight is not None:
        _check_weight(by_name[request.weight], request.target)
    left_out = {request.target, request.weight, *request.ignore}
    features = tuple(name for name in by_name if name not in left_out)
    if not features:
        raise InputError("No column is left to learn from. Add one to the table, or ignore fewer.", "ignore")
    task = _task(request, target)
    params = check_params(request.algorithm, task, request.params)
    return Plan(task, params, features, _validation(request.validation, labelled_rows))


def _check_names(request: TrainingRequest, columns: Mapping[str, ColumnSummary]) -> None:
    named = {
        "target": [request.target],
        "ignore": request.ignore,
        "categorical": request.categorical,
        "weight": [] if request.weight is None else [request.weight],
    }
    for option, names in named.items():
        for name in names:
            if name not in columns:
                raise unknown("column", name, columns, option)
    if request.target in request.ignore:
        raise InputError(f"{request.target!r} is the target. Take it out of `ignore`.", "ignore")


def _check_weight(column: ColumnSummary, target: str) -> None:
    if column.name == target:
        raise InputError("The target cannot be the weight too. Choose another column.", "weight")
    if column.type != "number" or column.missing or (column.low or 0) < 0 or not column.high:
        raise InputError(
            f"The weight column {column.name!r} must hold a number of 0 or more in every row, not all 0.",
            "weight",
        )


def _task(request: TrainingRequest, target: ColumnSummary) -> Task:
    is_number = target.type == "number" and target.name not in request.categorical
    measures = is_number and (not target.whole or target.distinct > _MOST_CLASSES_GUESSED)
    task = request.task or ("regression" if measures else "classification")
    if task not in _TASKS:
        raise unknown("task", task, _TASKS, "task")
    if task == "regression" and not is_number:
        raise InputError(
            f"A regression needs a number target, and {target.name!r} is a {target.type}. "
            "Use the task 'classification', or another target.",
            "task",
        )
    if task == "classification" and target.distinct > MOST_CLASSES:
        raise InputError(
            f"The target {target.name!r} has {target.distinct} different values, and the limit is "
            f"{MOST_CLASSES} classes. Choose another target, or the task 'regression' for a number.",
            "target",
        )
    return task


def _validation(asked: Validation | Literal["default"], n_rows: int) -> Validation:
    if isinstance(asked, str):
        if n_rows > 50_000:
            return Holdout(0.1)
        return Folds(min(5, n_rows // 5)) if n_rows >= 10 else None
    if isinstance(asked, Folds) and not 2 <= asked.count <= min(n_rows, MOST_FOLDS):
        raise InputError(
            f"`folds` must be from 2 to {MOST_FOLDS}, and no more than the {n_rows} rows that have a target.",
            "validation",
        )
    if isinstance(asked, Holdout) and not (0 < asked.share < 1 and 1 <= round(asked.share * n_rows) < n_rows):
        raise InputError(
            f"`holdout` must be a share between 0 and 1 that leaves some of the {n_rows} rows on each side.",
            "validation",
        )
    return asked
