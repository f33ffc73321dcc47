"""What a training is asked to do, and all that can be checked from its columns' summaries and its target.

Web processes import this, so it needs neither Numba nor scikit-learn.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal

from whytree.core.learn.by_date import DECISION_DATE, ByDate, decision_date_warning, later_rows
from whytree.core.learn.named_columns import NOTHING_NAMED, check_named, described, trait_warnings
from whytree.core.learn.params import (
    READABLE_LEAVES,
    Params,
    check_grid,
    check_params,
    check_scorecard_classes,
    scale_of,
)
from whytree.core.learn.screening import screen
from whytree.core.measure.fairness import Grouping
from whytree.core.problems import Caveat, InputError, listing, unknown
from whytree.core.table.numbers import format_number
from whytree.core.table.table import Array, Column, ColumnSummary, ColumnType
from whytree.core.tree.declaring import Declarations, check_monotone, class_index, declare
from whytree.core.tree.directions import places_in_order
from whytree.core.tree.judging import Checked
from whytree.core.tree.model import Task
from whytree.core.tree.points import SCALE_RANGES
from whytree.core.tree.schema import Feature

MOST_CLASSES = 1000
MOST_FOLDS = 20
# The codes of the warnings that a model gives one answer to all.
ONE_ANSWER = ("one_class", "one_answer")
SEARCH_METRICS: dict[Task, tuple[str, ...]] = {
    "classification": ("accuracy", "auc", "log_loss", "ks"),
    "regression": ("rmse", "mae", "r2"),
}
_TASKS = ("classification", "regression")
_MOST_CLASSES_GUESSED = 20
_FEWEST_VALIDATED = 10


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


Validation = Folds | Holdout | ByDate | OtherTable | None


def validation_of(given: Mapping[str, Any] | None) -> Validation | Literal["default"]:
    """From a training's JSON, with {} for nothing said."""
    match given:
        case None:
            return None
        case {"folds": count}:
            return Folds(count)
        case {"holdout": share}:
            return Holdout(share)
        case {"column": column, "from": start}:
            return ByDate(column, start)
        case {"dataset": _}:
            return OtherTable()
        case _:
            return "default"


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
    keep: Sequence[str] = ()
    search: Mapping[str, Sequence[Any]] | None = None
    adverse: str | float | None = None
    threshold: float | None = None
    features: Mapping[str, Mapping[str, Any]] | None = None
    audit: Sequence[str] = ()
    search_metric: str | None = None
    missing: Sequence[str] = ()  # The markers that the table was read with. They become special codes.
    derived: Mapping[str, str] | None = None
    policy: Sequence[Mapping[str, Any]] | None = None
    bands: Sequence[Mapping[str, Any]] | None = None
    outcome_words: Mapping[str, Any] | None = None
    audit_cuts: Mapping[str, Sequence[Any]] | None = None
    has_decision_date: bool = False  # The table's DECISION_DATE was added by the service, not by its user.


@dataclass(frozen=True)
class Plan:
    """A request with every default settled. A search has its cells in `grid`, and the first in `params`.

    `features` are what the tree is offered: columns, and then derived features.
    """

    task: Task
    params: Params
    features: tuple[str, ...]
    validation: Validation
    grid: tuple[Params, ...] = ()
    warnings: tuple[Caveat, ...] = ()
    declarations: Declarations = field(default_factory=Declarations)
    named: Checked = NOTHING_NAMED
    later: Array | None = None  # For `ByDate`: which of the rows that have a target are held out.

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that another table needs, beside the target."""
        names = dict.fromkeys((*self.features, *self.named.features))
        return tuple(name for name in names if name not in self.named.judgement.derived)


def check_request(
    request: TrainingRequest,
    columns: Sequence[ColumnSummary],
    n_rows: int,
    read_column: Callable[[str], Column],
) -> Plan:
    """`read_column` is asked only for the target, a category that has an `order` or is named, and what
    validation by date needs."""
    by_name = {column.name: column for column in columns}
    _check_names(request, by_name)
    target = by_name[request.target]
    labelled_rows = n_rows - target.missing
    if not labelled_rows:
        raise InputError(f"The target {target.name!r} has no values. Choose another column.", "target")
    if request.weight is not None:
        _check_weight(by_name[request.weight], request.target)
    later, undated = None, tuple[Caveat, ...]()
    if isinstance(request.validation, ByDate):
        later, undated = later_rows(request.validation, target.name, request.weight, by_name, read_column)
    named = _named(request, by_name, read_column)
    # By name, so that the order in which the formulas are written has no say in the tree.
    derived = tuple(sorted(named.judgement.derived.keys() - set(request.ignore)))
    features, warnings = _features(request, columns, n_rows, derived)
    task = task_of(request, target)
    _check_search_metric(request, task)
    if request.algorithm == "scorecard" and task == "classification":
        check_scorecard_classes(target.name, target.distinct)
    request = _with_room_for_classes(request, task, target)
    grid = _grid(request, task)
    params = grid[0] if grid else check_params(request.algorithm, task, request.params)
    if any(cell.get("criterion") == "poisson" for cell in grid or [params]):
        _check_counts(target, "params.criterion" if "criterion" in request.params else "search.criterion")
    if request.audit and task == "regression":
        raise InputError(
            "`audit` gives each group's rate of each class, and a regression has no classes. "
            "To keep a column from the tree, name it in `ignore`.",
            "audit",
        )
    for name, cuts in (request.audit_cuts or {}).items():
        if name not in request.audit:
            raise InputError(f"{name!r} has cuts, and is not in `audit`. Name it there too.", "audit_cuts")
        Grouping.cut_at(name, _type_of(request, by_name[name]), cuts, "audit_cuts")
    weights = [each for cell in grid or [params] if isinstance(each := cell.get("class_weight"), Mapping)]
    names_a_class = task == "classification" and (
        request.adverse is not None or weights or request.outcome_words
    )
    classes = read_column(target.name).as_category().categories if names_a_class else ()
    for each in weights:
        _check_class_weight(each, classes, "params" if "class_weight" in request.params else "search")
    types = {
        name: named.features[name].type if name in derived else _type_of(request, by_name[name])
        for name in features
    }
    declarations = declare(
        request.adverse,
        named.threshold,
        request.features,
        classes=classes,
        types=types | {name: each.type for name, each in named.features.items()},
        left_out=by_name.keys() - {target.name},
        outcome_words=request.outcome_words,
    )
    for name, declared in declarations.declared.items():
        if declared.order:
            codes = Feature(name, "category", special=(*(declared.special or ()), *request.missing))
            values = read_column(name).as_category().categories
            places_in_order(name, declared.order, [each for each in values if not codes.special_code(each)])
    lacks_adverse = task == "classification" and request.adverse is None
    for cell in grid or [params]:
        check_monotone(
            cell.get("monotone"),
            types,
            {*by_name, *named.features} - {target.name},
            lacks_adverse=lacks_adverse,
            declared=declarations.declared,
        )
    validation = settled_validation(request.validation, labelled_rows)
    sized = {"auto": "tree", "scorecard": "scorecard"}.get(request.algorithm)
    if sized and labelled_rows < _FEWEST_VALIDATED and target.distinct > 1:
        message = (
            f"{labelled_rows} rows are too few to check the {sized}'s size against rows that it never saw, "
            f"so it may only repeat them. Add rows: it takes {_FEWEST_VALIDATED}."
        )
        warnings += (Caveat("too_few_rows", None, message),)
    warnings += (*trait_warnings(named, features, request.audit, declarations.warnings), *named.warnings)
    return Plan(task, params, features, validation, grid, warnings + undated, declarations, named, later)


def _type_of(request: TrainingRequest, column: ColumnSummary) -> ColumnType:
    return "category" if column.name in request.categorical else column.type


def _named(
    request: TrainingRequest, columns: Mapping[str, ColumnSummary], read_column: Callable[[str], Column]
) -> Checked:
    @cache
    def has_target() -> Array:
        return ~read_column(request.target).is_missing()

    def labelled(name: str) -> Column:
        if not columns[request.target].missing:
            return read_column(name)
        return read_column(name).take(has_target())

    def feature_of(name: str) -> Feature:
        return described(name, _type_of(request, columns[name]), request.features, request.missing, labelled)

    odds = scale_of(request.algorithm, request.params)
    if odds and (searched := [each for each in request.search or () if each in SCALE_RANGES]):
        raise InputError(
            f"{listing(searched)} only sets the scale of the points, so there is nothing to search for. "
            "Give it in `params`.",
            "search",
        )
    return check_named(vars(request), columns, feature_of, odds)


def _check_search_metric(request: TrainingRequest, task: Task) -> None:
    metric = request.search_metric
    if metric is None:
        return
    if metric not in SEARCH_METRICS[task]:
        message = (
            f"A {task} cannot be searched by {metric!r:.80}. Use one of {listing(SEARCH_METRICS[task])}."
        )
    elif request.search is None:
        message = "`search_metric` chooses among the values in `search`. Give some, or leave it out."
    elif metric == "ks" and request.adverse is None:
        message = "'ks' is measured for the adverse class. Name one in `adverse`, or use 'auc'."
    else:
        return
    raise InputError(message, "search_metric")


def _with_room_for_classes(request: TrainingRequest, task: Task, target: ColumnSummary) -> TrainingRequest:
    """A tree with fewer leaves than classes could never answer some of them."""
    is_default = request.algorithm == "auto" and "max_leaf_nodes" not in {
        *request.params,
        *(request.search or ()),
    }
    if is_default and task == "classification" and target.distinct > READABLE_LEAVES:
        return replace(request, params={**request.params, "max_leaf_nodes": target.distinct})
    return request


def _check_class_weight(weights: Mapping[Any, float], classes: Sequence[str], within: str) -> None:
    option = f"{within}.class_weight"
    by_index = {class_index(str(name), classes, option): weight for name, weight in weights.items()}
    if len(by_index) < len(weights):
        raise InputError("`class_weight` names one class twice. Keep one spelling.", option)
    if len(by_index) == len(classes) and not any(by_index.values()):
        raise InputError(
            "`class_weight` gives every class a weight of zero. Give one more than zero.", option
        )


def _features(
    request: TrainingRequest, columns: Sequence[ColumnSummary], n_rows: int, derived: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[Caveat, ...]]:
    left_out = {request.target, request.weight, *request.ignore, *request.audit}
    if isinstance(request.validation, ByDate) and request.validation.column not in request.keep:
        left_out.add(request.validation.column)
    is_dated = request.has_decision_date and any(column.name == DECISION_DATE for column in columns)
    notes = (decision_date_warning(),) if is_dated and DECISION_DATE not in {*left_out, *request.keep} else ()
    left_out.update(note.feature for note in notes)
    offered = [column for column in columns if column.name not in left_out]
    if not offered and not derived:
        raise InputError("No column is left to learn from. Add one to the table, or ignore fewer.", "ignore")
    features, warnings = screen(offered, n_rows, keep=set(request.keep), categorical=set(request.categorical))
    if not features and not derived:
        raise InputError(
            "No column is left to learn from, as text that differs in nearly every row is taken for an ID: "
            f"{listing(column.name for column in offered)}. Add another column, or name one in `keep`.",
            "keep",
        )
    return features + derived, warnings + notes


def _grid(request: TrainingRequest, task: Task) -> tuple[Params, ...]:
    if request.search is None:
        return ()
    if not request.search:
        raise InputError(
            '`search` is empty. Give values to try, as in {"max_depth": [3, 5]}, or leave it out.', "search"
        )
    if "prune_dataset" in request.search:
        raise InputError(
            "`prune_dataset` cannot be searched. Give one dataset in `params`.", "search.prune_dataset"
        )
    return check_grid(request.algorithm, task, request.params, request.search)


def _check_counts(target: ColumnSummary, option: str) -> None:
    if (target.low or 0) < 0 or not target.high:
        found = f"goes down to {format_number(target.low)}" if target.low else "is 0 in every row"
        raise InputError(
            f"The criterion 'poisson' needs a target of 0 or more, not all 0, and {target.name!r} {found}. "
            "Use 'squared_error' or 'absolute_error'.",
            option,
        )


def _check_names(request: TrainingRequest, columns: Mapping[str, ColumnSummary]) -> None:
    named = {
        "target": [request.target],
        "ignore": request.ignore,
        "categorical": request.categorical,
        "keep": request.keep,
        "audit": request.audit,
        "weight": [] if request.weight is None else [request.weight],
    }
    derived = request.derived if isinstance(request.derived, Mapping) else {}
    for option, names in named.items():
        for name in names:
            if name not in columns and name in derived:
                if option not in ("ignore", "keep"):
                    raise InputError(
                        f"{name!r} is a formula, and `{option}` takes a column. Name one.", option
                    )
            elif name not in columns:
                raise unknown("column", name, columns, option)
    for option in ("ignore", "audit"):
        if request.target in named[option]:
            raise InputError(f"{request.target!r} is the target. Take it out of `{option}`.", option)
        if both := sorted(set(request.keep) & set(named[option])):
            raise InputError(
                f"`keep` and `{option}` both name {listing(both)}. Take it out of one of them.", "keep"
            )


def _check_weight(column: ColumnSummary, target: str) -> None:
    if column.name == target:
        raise InputError("The target cannot be the weight too. Choose another column.", "weight")
    if column.type != "number" or column.missing or (column.low or 0) < 0 or not column.high:
        raise InputError(
            f"The weight column {column.name!r} must hold a number of 0 or more in every row, not all 0.",
            "weight",
        )


def task_of(request: TrainingRequest, target: ColumnSummary) -> Task:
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


def settled_validation(asked: Validation | Literal["default"], n_rows: int) -> Validation:
    if isinstance(asked, str):
        if n_rows > 50_000:
            return Holdout(0.1)
        return Folds(min(5, n_rows // 5)) if n_rows >= _FEWEST_VALIDATED else None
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
