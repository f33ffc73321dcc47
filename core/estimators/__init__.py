"""The engine behind scikit-learn's interface, which reads the parameters from each signature.

A parameter is a field, so an estimator that was pickled before it existed has its default.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from whytree.core.estimators.base import Classifier, Monotone, Regressor
from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column
from whytree.core.tree.scoring import align, totals_of


@dataclass(kw_only=True, eq=False, repr=False)
class _Pruning:
    prune: str = "none"
    one_se: bool = False
    prune_fraction: float = 0.25
    confidence: float = 0.25


@dataclass(kw_only=True, eq=False, repr=False)
class _Limits:
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float | None = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0


@dataclass(kw_only=True, eq=False, repr=False)
class AutoTreeClassifier(Classifier, _Pruning):
    """The most accurate tree that we can find within `max_leaf_nodes`. There is nothing to tune."""

    _algorithm = "auto"
    max_leaf_nodes: int = 32
    max_depth: int | None = None
    min_samples_leaf: float | None = None
    monotone: Monotone = None
    prune: str = "cost_complexity"
    subtree_raising: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class AutoTreeRegressor(Regressor, _Pruning):
    """The most accurate tree that we can find within `max_leaf_nodes`. There is nothing to tune."""

    _algorithm = "auto"
    max_leaf_nodes: int = 32
    max_depth: int | None = None
    min_samples_leaf: float | None = None
    monotone: Monotone = None
    prune: str = "cost_complexity"


@dataclass(kw_only=True, eq=False, repr=False)
class CARTClassifier(Classifier, _Pruning, _Limits):
    """A binary classification tree. Categories split as subsets, and missing values need no filling."""

    _algorithm = "cart"
    criterion: str = "gini"
    splitter: str = "best"
    max_features: str | float | None = None
    monotone: Monotone = None
    subtree_raising: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class CARTRegressor(Regressor, _Pruning, _Limits):
    """A binary regression tree. Categories split as subsets, and missing values need no filling."""

    _algorithm = "cart"
    criterion: str = "squared_error"
    splitter: str = "best"
    max_features: str | float | None = None
    min_error_drop: float = 0.0
    monotone: Monotone = None


@dataclass(kw_only=True, eq=False, repr=False)
class ID3Classifier(Classifier, _Pruning):
    """A tree with a branch for every category."""

    _algorithm = "id3"
    criterion: str = "entropy"
    epsilon: float = 0.0
    binarize: float | None = None
    max_depth: int | None = None
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    subtree_raising: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class C45Classifier(Classifier, _Pruning):
    """The tree of Weka's J48. A missing value goes down every branch."""

    _algorithm = "c45"
    max_depth: int | None = None
    min_samples_leaf: float = 2
    prune: str = "pessimistic"
    subtree_raising: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class ModelTreeRegressor(Regressor, _Pruning, _Limits):
    """A regression tree with a linear formula in each leaf."""

    _algorithm = "model_tree"
    alpha: float = 0.01
    min_samples_leaf: float | None = None
    min_error_drop: float = 0.0


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(Classifier, _Limits):
    """Bagged CART trees. `oob_score_` is the out-of-bag accuracy."""

    _algorithm = "forest"
    n_estimators: int = 100
    bootstrap: bool = True
    criterion: str = "gini"
    splitter: str = "best"
    max_features: str | float | None = "sqrt"


@dataclass(kw_only=True, eq=False, repr=False)
class ForestRegressor(Regressor, _Limits):
    """Bagged CART trees. `oob_score_` is the out-of-bag R²."""

    _algorithm = "forest"
    n_estimators: int = 100
    bootstrap: bool = True
    criterion: str = "squared_error"
    splitter: str = "best"
    max_features: str | float | None = 1.0
    min_error_drop: float = 0.0


@dataclass(kw_only=True, eq=False, repr=False)
class _Card:
    max_lines: int = 80
    max_depth: int = 1
    min_samples_leaf: float | None = None
    monotone: Monotone = None


@dataclass(kw_only=True, eq=False, repr=False)
class ScorecardClassifier(Classifier, _Card):
    """A few small trees whose whole points add up to a score. It tells two classes apart."""

    _algorithm = "scorecard"
    base_score: float = 600
    base_odds: float = 50
    points_to_double: float = 20

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _target(self, name: str, y: Array) -> Column:
        target = super()._target(name, y)
        if (count := len(self.classes_)) > 2:  # scikit-learn's tools look for the first sentence.
            raise InputError(
                f"Only binary classification is supported. y has {count:,} classes, so make it say whether a "
                "row is of the class that matters, or use AutoTreeClassifier.",
                "y",
            )
        if count < 2:
            raise InputError(
                "y has only one class, and a scorecard tells two apart. Add rows of the other.", "y"
            )
        return target

    def predict_score(self, X: Any) -> Array:
        """Each row's whole score. The higher, the less likely is `adverse`, or else the rarer class."""
        check_is_fitted(self)
        table = self._checked_table(self._cells(X, reset=False))
        return totals_of(self.model_, align(self.model_, table), np.arange(table.n_rows), self.n_jobs)


@dataclass(kw_only=True, eq=False, repr=False)
class ScorecardRegressor(Regressor, _Card):
    """A few small trees whose points, in the target's own unit, add up to the prediction."""

    _algorithm = "scorecard"
