"""What every estimator does: takes arrays and frames as they come, fits, predicts and explains."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse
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
from whytree.core.learn.constraints import constraint_warnings
from whytree.core.learn.fitting import fit
from whytree.core.learn.held_out_scores import score_out_of_bag
from whytree.core.learn.judgement_warnings import row_warnings
from whytree.core.learn.named_columns import JUDGEMENT_KEYS, check_named, described
from whytree.core.learn.params import Params, check_params, scale_of
from whytree.core.learn.preparation import held_out_rows, training_data
from whytree.core.learn.request import MOST_CLASSES
from whytree.core.learn.training import answer_warnings
from whytree.core.learn.training_data import HeldOut, TrainingData
from whytree.core.problems import InputError, LimitError, listing, unknown
from whytree.core.table.arrays import array_column, frame_columns, matrix_columns, spell, widened
from whytree.core.table.scalars import cells_of, is_frame, plain
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.declaring import check_monotone, class_index, declare
from whytree.core.tree.document import dumps, loads
from whytree.core.tree.model import Task
from whytree.core.tree.schema import Feature
from whytree.core.tree.scoring import predict_matrix, predict_table
from whytree.core.tree.table_decisions import check_ranges, decide_table

ClassWeight = str | Mapping[Any, float] | None
Monotone = Mapping[str, str] | str | None
ColumnKeys = Sequence[str | int] | None
Features = Mapping[str, Mapping[str, Any]] | None

_NOT_PARAMS = (
    "categorical",
    "adverse",
    "adverse_index",
    "threshold",
    "features",
    "outcome_words",
    "n_jobs",
    *JUDGEMENT_KEYS,
)
# A sparse matrix is made dense, at up to 8 bytes a cell.
MOST_SPARSE_CELLS = 100_000_000


def _rebuilt(part: Any) -> Any:
    """Release 0.1.0 pickled the model's own objects. Made anew, they get the defaults of later fields."""
    if is_dataclass(part):
        stored = {each.name: vars(part)[each.name] for each in fields(part) if each.name in vars(part)}
        return part.__class__(**_rebuilt(stored))
    if isinstance(part, dict):
        return {name: _rebuilt(each) for name, each in part.items()}
    return tuple(map(_rebuilt, part)) if isinstance(part, tuple) else part


def _dense(matrix: Any) -> Array:
    if (size := math.prod(matrix.shape)) > MOST_SPARSE_CELLS:
        raise LimitError(
            f"The sparse matrix has {size:,} cells with its zeros, and the limit is {MOST_SPARSE_CELLS:,}. "
            "Categories need no one-hot encoding here, so pass them as they are. Otherwise use fewer rows "
            "or columns, or call `toarray()` if there is memory for it."
        )
    return np.asarray(matrix.toarray())


def _warn_of_unseen(feature: Feature, column: Column) -> None:
    if column.categories == feature.categories:
        return
    texts = [text for text in column.as_category().categories if not feature.special_code(text)]
    if unseen := [text for text in texts if text.strip() and feature.code_of(text) is None]:
        message = (
            f"{feature.name!r} holds {listing(unseen)}, which training never saw, so it counts as missing."
        )
        warnings.warn(message, stacklevel=5)


def _as_first_read(cells: Any) -> Any:
    """Release 0.1.0 learnt a narrow float widened bit for bit, and a frame's duration as its text."""
    if isinstance(cells, np.ndarray):
        return cells.astype(np.float64) if cells.dtype.kind == "f" else cells
    if not hasattr(cells, "iloc"):
        return cells
    cells = cells.copy()
    for place, (_, series) in enumerate(list(cells.items())):
        if series.dtype.kind == "f":
            cells.isetitem(place, series.to_numpy(np.float64, na_value=np.nan))
        elif series.dtype.kind == "m":
            cells.isetitem(place, series.map(str, na_action="ignore"))
    return cells


@dataclass(kw_only=True, eq=False, repr=False)
class _TreeEstimator(BaseEstimator):
    """After `fit`, `model_` is the same `Model` that the service stores and serves."""

    _algorithm: ClassVar[str]
    _task: ClassVar[Task]
    _is_from_first_release = False
    random_state: int | None = 0
    categorical: ColumnKeys = None
    adverse: str | float | None = None
    threshold: float | None = None
    features: Features = None
    derived: Mapping[str, str] | None = None
    policy: Sequence[Mapping[str, Any]] | None = None
    bands: Sequence[Mapping[str, Any]] | None = None
    outcome_words: Mapping[Any, Any] | None = None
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
        if model and not isinstance(model, bytes):
            self._is_from_first_release = True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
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
        self.__dict__.pop("_is_from_first_release", None)
        cells = self._cells(X, reset=True)
        table = self._table_of(cells, self._categorical_names(self._names()))
        name = getattr(y, "name", None)
        name = name if isinstance(name, str) else "y"
        while name in table:
            name += "_"
        target = self._target(name, column_or_1d(y, warn=True))
        check_consistent_length(table.columns[0].values, target.values)
        weight = _check_sample_weight(
            sample_weight, target.values, dtype=np.float64, ensure_non_negative=True
        )
        categorical = self._categorical_names(table.names)
        table = Table(each.as_category() if each.name in categorical else each for each in table.columns)
        adverse = self._adverse(target.categories)
        named = check_named(
            {**self.get_params(), "target": name, "adverse": adverse},
            table.names,
            lambda column: described(column, table[column].type, self.features, (), table.__getitem__),
            scale_of(self._algorithm, params),
        )
        types = {each.name: each.type for each in table.columns}
        types |= {each: named.features[each].type for each in sorted(named.judgement.derived)}
        lacks_adverse = self._task == "classification" and adverse is None
        declarations = declare(
            adverse,
            named.threshold,
            self.features,
            classes=target.categories,
            types=types,
            outcome_words=self.outcome_words,
        )
        check_monotone(
            params.get("monotone"), types, lacks_adverse=lacks_adverse, declared=declarations.declared
        )
        for caveat in (*declarations.warnings, *named.warnings):
            warnings.warn(caveat.message, stacklevel=2)
        weight = np.require(weight, requirements=["C", "W"])
        data = training_data(
            table, list(types), target, weight, declarations, named, self.n_jobs, self._algorithm
        )
        prune_rows = None
        if X_prune is not None or y_prune is not None:
            prune_rows = self._pruning_rows(data, params, X_prune, y_prune)
        fitted = fit(
            data, np.arange(table.n_rows), self._algorithm, params, self.n_jobs, prune_rows=prune_rows
        )
        self.model_ = data.model_to_keep(fitted)
        if self._algorithm == "auto" and (leaves := params["max_leaf_nodes"]) < len(data.classes):
            fault = f"{leaves} leaves cannot answer all {len(data.classes)} classes"
            warnings.warn(f"{fault}. Raise `max_leaf_nodes`.", stacklevel=2)
        for caveat in answer_warnings(self.model_) if adverse is not None else ():
            warnings.warn(caveat.message, stacklevel=2)
        for caveat in row_warnings(self.model_, table) if named.features else ():
            warnings.warn(caveat.message, stacklevel=2)
        learnt = data.sample(np.arange(table.n_rows), params.get("class_weight"))
        for caveat in constraint_warnings(learnt, self._algorithm, params, self.model_):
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
        columns, labels = (
            self._table_of(self._cells(X, reset=False), self._coded(data.features.features)).columns,
            column_or_1d(y),
        )
        check_consistent_length(columns[0].values, labels)
        if data.classes:
            labels = np.array([spell(each) for each in labels], object)
        return held_out_rows(data, Table([*columns, array_column(data.target.name, labels)]), None)

    def explain(self, row: Any, **options: str) -> dict[str, Any]:
        """The service's answer for one row: a mapping, a series, a one-row frame, or values in order."""
        check_is_fitted(self)
        names, coded = list(self.model_.schema.index_of), self._coded(self.model_.schema.features)
        if isinstance(row, Mapping) or (
            hasattr(row, "keys") and row.ndim == 1 and set(names) & set(row.keys())
        ):
            values = cells_of(row) if hasattr(row, "iloc") else map(plain, row.values())
            columns = [
                array_column(name, np.array([cell], object), is_coded=name in coded)
                for name, cell in zip(row.keys(), values, strict=True)
            ]
        else:
            # As objects, an array's narrow floats would be widened bit for bit.
            is_array = hasattr(row, "dtype") and not issparse(row)
            one_row = (
                row
                if hasattr(row, "columns") or issparse(row)
                else np.asarray(row, None if is_array else object).reshape(1, -1)
            )
            if one_row.shape[0] != 1:
                raise InputError(f"`explain` takes one row, and got {one_row.shape[0]}.", "row")
            cells = self._cells(one_row, reset=False, check_names=hasattr(row, "columns"))
            columns = list(self._table_of(cells, coded).columns)
        return Explainer(self.model_).answer({each.name: each.cells()[0] for each in columns}, **options)

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return sum(tree.n_leaves for tree in self.model_.trees)

    def get_depth(self) -> int:
        check_is_fitted(self)
        return max(tree.max_depth for tree in self.model_.trees)

    @property
    def feature_importances_(self) -> Array:
        """One for each column of X. A derived feature's is shared evenly among what its formula uses."""
        check_is_fitted(self)
        model = self.model_
        shares = np.array(list(model.importances().values()))
        for index, term in reversed(model.terms.items()):
            used = [model.schema.index_of[name] for name in set(term.names())]
            shares[used] += shares[index] / max(1, len(used))
        return shares[: len(shares) - len(model.terms)]

    def _target(self, name: str, y: Array) -> Column:
        raise NotImplementedError

    def _answers(self, X: Any) -> Array:
        check_is_fitted(self)
        cells, model = self._cells(X, reset=False), self.model_
        if isinstance(cells, np.ndarray) and not self._coded(model.schema.features):
            cells = widened(cells)
            if not model.valid_ranges and (answers := predict_matrix(model, cells, self.n_jobs)) is not None:
                return answers
        return predict_table(model, self._checked_table(cells), self.n_jobs)

    def _checked_table(self, cells: Any) -> Table:
        features = self.model_.schema.features
        coded = self._coded(features)
        table = self._table_of(cells, coded)
        for feature in features:
            if feature.name in coded:
                _warn_of_unseen(feature, table[feature.name])
        check_ranges(self.model_, table)
        return table

    def _adverse(self, classes: Sequence[str]) -> str | None:
        return None if self.adverse is None else spell(self.adverse)

    def _cells(self, X: Any, *, reset: bool, check_names: bool = True) -> Any:
        """A data frame or a matrix, checked against what was fitted."""
        cells = _dense(X) if issparse(X) else X
        if not (is_frame(X) and all(X.shape)):
            # As one array, numbers among words would turn into words, and a long code into a float.
            is_mixed = isinstance(X, list) and (
                self.categorical is not None or np.asarray(X).dtype.kind == "U"
            )
            cells = check_array(
                cells, dtype=object if is_mixed else None, ensure_all_finite=False, estimator=self
            )
        if check_names:
            validate_data(self, X if hasattr(X, "columns") else cells, reset=reset, skip_check_array=True)
        elif cells.shape[1] != self.n_features_in_:
            raise InputError(f"The row has {cells.shape[1]} values, and needs {self.n_features_in_}.", "row")
        return _as_first_read(cells) if self._is_from_first_release else cells

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", (f"x{each}" for each in range(self.n_features_in_))))

    def _table_of(self, cells: Any, coded: set[str]) -> Table:
        if isinstance(cells, np.ndarray):
            copy = self._algorithm != "scorecard"  # It reads each column only a few times.
            return Table(matrix_columns(cells, self._names(), self.n_jobs, coded, copy=copy))
        return Table(frame_columns(cells, self._names(), coded))

    @staticmethod
    def _coded(features: Sequence[Feature]) -> set[str]:
        return {each.name for each in features if each.type == "category"}

    def _categorical_names(self, columns: Sequence[str]) -> set[str]:
        names = set()
        for key in () if self.categorical is None else self.categorical:
            if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < len(columns):
                names.add(columns[int(key)])
            elif isinstance(key, str) and key in columns:
                names.add(key)
            else:
                raise unknown("column", key, columns, "categorical")
        return names


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, _TreeEstimator):
    _task = "classification"
    class_weight: ClassWeight = None
    # A position in `classes_`, which holds when a wrapper renumbers the labels.
    adverse_index: int | None = None

    def _adverse(self, classes: Sequence[str]) -> str | None:
        name, index = super()._adverse(classes), self.adverse_index
        if index is None:
            try:
                return name if name is None else classes[class_index(name, classes, "adverse")]
            except InputError as error:
                raise InputError(
                    f"{error.message} If a wrapper such as CalibratedClassifierCV has renumbered the labels, "
                    "give `adverse_index` instead: the class's position among the sorted labels, from 0.",
                    "adverse",
                ) from None
        if name is not None:
            raise InputError("Give `adverse` or `adverse_index`, but not both.", "adverse_index")
        if isinstance(index, bool) or not isinstance(index, Integral) or not 0 <= index < len(classes):
            raise InputError(
                f"`adverse_index` must be a position among the sorted labels, from 0 to {len(classes) - 1}, "
                f"not {index!r:.80}.",
                "adverse_index",
            )
        return classes[index]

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
        """A row that a policy rule refuses gets the adverse class, whatever its probabilities."""
        check_is_fitted(self)
        if self.model_.judgement.policy:
            table = self._checked_table(self._cells(X, reset=False))
            return np.asarray(self.classes_[decide_table(self.model_, table, self.n_jobs).outcomes])
        return np.asarray(self.classes_[self.model_.choose(self._answers(X))])


class Regressor(RegressorMixin, _TreeEstimator):
    _task = "regression"

    def _target(self, name: str, y: Array) -> Column:
        y = array_column(name, y).values if y.dtype.kind in "fm" else y
        return Column.of_numbers(name, check_array(y, dtype=np.float64, ensure_2d=False, input_name="y"))

    def predict(self, X: Any) -> Array:
        return self._answers(X)[:, 0]
