"""What every estimator does: takes arrays and frames as they come, fits, predicts and explains."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from whytree.core.explain.explainer import Explainer
from whytree.core.learn.fitting import fit
from whytree.core.learn.held_out_scores import score_out_of_bag
from whytree.core.learn.params import Params, check_params
from whytree.core.learn.preparation import held_out_rows
from whytree.core.learn.ranking import rank_features
from whytree.core.learn.request import MOST_CLASSES
from whytree.core.learn.training import answer_warnings
from whytree.core.learn.training_data import HeldOut, TrainingData
from whytree.core.problems import InputError, unknown
from whytree.core.table.arrays import array_column, frame_columns, matrix_columns, spell
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.declaring import check_monotone, declare
from whytree.core.tree.document import dumps, loads
from whytree.core.tree.model import Task
from whytree.core.tree.scoring import predict_matrix, predict_table

ClassWeight = str | Mapping[Any, float] | None
Monotone = Mapping[str, str] | None
ColumnKeys = Sequence[str | int] | None
Features = Mapping[str, Mapping[str, Any]] | None

_NOT_PARAMS = ("categorical", "adverse", "threshold", "features", "n_jobs")


def _rebuilt(part: Any) -> Any:
    """Release 0.1.0 pickled the model's own objects. Made anew, they get the defaults of later fields."""
    if is_dataclass(part):
        stored = {each.name: vars(part)[each.name] for each in fields(part) if each.name in vars(part)}
        return part.__class__(**_rebuilt(stored))
    if isinstance(part, dict):
        return {name: _rebuilt(each) for name, each in part.items()}
    return tuple(map(_rebuilt, part)) if isinstance(part, tuple) else part


@dataclass(kw_only=True, eq=False, repr=False)
class _TreeEstimator(BaseEstimator):
    """After `fit`, `model_` is the same `Model` that the service stores and serves."""

    _algorithm: ClassVar[str]
    _task: ClassVar[Task]
    random_state: int | None = 0
    categorical: ColumnKeys = None
    adverse: str | float | None = None
    threshold: float | None = None
    features: Features = None
    n_jobs: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        """The model goes as its document, so that a pickle names none of our inner classes."""
        return {
            **super().__getstate__(),
            **({"model_": dumps(self.model_)} if "model_" in vars(self) else {}),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if model := state.get("model_"):
            self.model_ = loads(model, trusted=True) if isinstance(model, bytes) else _rebuilt(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_prune: Any = None, y_prune: Any = None
    ) -> Self:
        """`X_prune` and `y_prune` are held-out rows for `prune="pre"` or `"reduced_error"`."""
        given = {name: value for name, value in self.get_params().items() if name not in _NOT_PARAMS}
        if given.get("random_state", 0) is None:
            del given["random_state"]
        params = check_params(self._algorithm, self._task, given)
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.", "y")
        table = self._table(X, reset=True)
        name = getattr(y, "name", None)
        name = name if isinstance(name, str) else "y"
        while name in table:
            name += "_"
        target = self._target(name, column_or_1d(y, warn=True))
        check_consistent_length(table.columns[0].values, target.values)
        weight = _check_sample_weight(
            sample_weight, target.values, dtype=np.float64, ensure_non_negative=True
        )
        categorical = self._categorical_names(table)
        columns = [each.as_category() if each.name in categorical else each for each in table.columns]
        types = {each.name: each.type for each in columns}
        lacks_adverse = self._task == "classification" and self.adverse is None
        check_monotone(params.get("monotone"), types, lacks_adverse=lacks_adverse)
        declarations = declare(
            None if self.adverse is None else spell(self.adverse),
            self.threshold,
            self.features,
            classes=target.categories,
            types=types,
        )
        for caveat in declarations.warnings:
            warnings.warn(caveat.message, stacklevel=2)
        data = TrainingData(
            rank_features(columns, self.n_jobs),
            target,
            np.require(weight, requirements=["C", "W"]),
            adverse=declarations.adverse,
            threshold=declarations.threshold,
            declared=declarations.declared,
        )
        prune_rows = None
        if X_prune is not None or y_prune is not None:
            prune_rows = self._pruning_rows(data, params, X_prune, y_prune)
        fitted = fit(
            data, np.arange(table.n_rows), self._algorithm, params, self.n_jobs, prune_rows=prune_rows
        )
        self.model_ = data.model_to_keep(fitted.trees)
        for caveat in answer_warnings(self.model_) if self.adverse is not None else ():
            warnings.warn(caveat.message, stacklevel=2)
        self.report_ = fitted.report
        if fitted.out_of_bag is not None:
            scores = score_out_of_bag(data, self.model_, fitted.out_of_bag, self.n_jobs)
            self.oob_score_ = scores and scores["accuracy" if data.classes else "r2"]
        return self

    def _pruning_rows(self, data: TrainingData, params: Params, X: Any, y: Any) -> HeldOut:
        if X is None or y is None or "prune_fraction" not in params:
            raise InputError(
                "`X_prune` and `y_prune` go together, and need `prune` to be 'pre' or 'reduced_error'.",
                "X_prune",
            )
        columns, labels = self._table(X, reset=False).columns, column_or_1d(y)
        check_consistent_length(columns[0].values, labels)
        if data.classes:
            labels = np.array([spell(each) for each in labels], object)
        return held_out_rows(data, Table([*columns, array_column(data.target.name, labels)]), None)

    def explain(self, row: Any, **options: str) -> dict[str, Any]:
        """The service's answer for one row: a mapping, a series, a one-row frame, or values in order."""
        check_is_fitted(self)
        names = list(self.model_.schema.index_of)
        if isinstance(row, Mapping) or (
            hasattr(row, "keys") and row.ndim == 1 and set(names) & set(row.keys())
        ):
            columns = [array_column(name, np.array([cell], object)) for name, cell in row.items()]
        else:
            one_row = row if hasattr(row, "columns") else np.asarray(row, object).reshape(1, -1)
            if len(one_row) != 1:
                raise InputError(f"`explain` takes one row, and got {len(one_row)}.", "row")
            columns = list(self._table(one_row, reset=False, check_names=hasattr(row, "columns")).columns)
        return Explainer(self.model_).answer({each.name: each.cells()[0] for each in columns}, **options)

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return sum(tree.n_leaves for tree in self.model_.trees)

    def get_depth(self) -> int:
        check_is_fitted(self)
        return max(tree.max_depth for tree in self.model_.trees)

    @property
    def feature_importances_(self) -> Array:
        check_is_fitted(self)
        return np.array(list(self.model_.importances().values()))

    def _target(self, name: str, y: Array) -> Column:
        raise NotImplementedError

    def _answers(self, X: Any) -> Array:
        check_is_fitted(self)
        cells = self._cells(X, reset=False)
        answers = predict_matrix(self.model_, cells, self.n_jobs) if isinstance(cells, np.ndarray) else None
        return predict_table(self.model_, self._table_of(cells), self.n_jobs) if answers is None else answers

    def _table(self, X: Any, *, reset: bool, check_names: bool = True) -> Table:
        return self._table_of(self._cells(X, reset=reset, check_names=check_names))

    def _cells(self, X: Any, *, reset: bool, check_names: bool = True) -> Any:
        """A data frame or a matrix, checked against what was fitted."""
        is_frame = hasattr(X, "iloc") and X.ndim == 2 and X.size
        cells = X
        if not is_frame:
            # As one array, a list of numbers and words would turn into all words.
            has_text = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
            cells = check_array(
                X, dtype=object if has_text else None, ensure_all_finite=False, estimator=self
            )
        if check_names:
            validate_data(self, X if hasattr(X, "columns") else cells, reset=reset, skip_check_array=True)
        elif cells.shape[1] != self.n_features_in_:
            raise InputError(f"The row has {cells.shape[1]} values, and needs {self.n_features_in_}.", "row")
        return cells

    def _table_of(self, cells: Any) -> Table:
        names = list(getattr(self, "feature_names_in_", (f"x{each}" for each in range(self.n_features_in_))))
        is_matrix = isinstance(cells, np.ndarray)
        return Table(matrix_columns(cells, names, self.n_jobs) if is_matrix else frame_columns(cells, names))

    def _categorical_names(self, table: Table) -> set[str]:
        names = set()
        for key in () if self.categorical is None else self.categorical:
            if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < len(table.names):
                names.add(table.names[int(key)])
            elif isinstance(key, str) and key in table:
                names.add(key)
            else:
                raise unknown("column", key, table.names, "categorical")
        return names


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, _TreeEstimator):
    _task = "classification"
    class_weight: ClassWeight = None

    def _target(self, name: str, y: Array) -> Column:
        if y.dtype.kind == "O" and set(map(type, y)) == {str}:
            # Sorting every row's text would take longer than growing the tree.
            texts = Column.of_texts(name, y.tolist())
            self.classes_, codes = np.array(texts.categories, object), texts.values
        else:
            if y.dtype.kind == "O" and array_column(name, y).is_missing().any():
                raise InputError("y has missing values. Leave those rows out.", "y")
            assert_all_finite(y, input_name="y")
            check_classification_targets(y)
            self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) > MOST_CLASSES:
            raise InputError(f"y has {len(self.classes_)} classes, and the limit is {MOST_CLASSES}.", "y")
        return Column(name, "category", codes, tuple(spell(each) for each in self.classes_))

    def predict_proba(self, X: Any) -> Array:
        return self._answers(X)

    def predict(self, X: Any) -> Array:
        answers = self._answers(X)
        return np.asarray(self.classes_[self.model_.choose(answers)])


class Regressor(RegressorMixin, _TreeEstimator):
    _task = "regression"

    def _target(self, name: str, y: Array) -> Column:
        return Column.of_numbers(name, check_array(y, dtype=np.float64, ensure_2d=False, input_name="y"))

    def predict(self, X: Any) -> Array:
        return self._answers(X)[:, 0]
