"""The engine behind scikit-learn's interface, which reads the parameters from each signature."""

from whytree.core.estimators.base import Classifier, ClassWeight, ColumnKeys, Features, Monotone, Regressor


class AutoTreeClassifier(Classifier):
    """The most accurate tree that we can find within `max_leaf_nodes`. There is nothing to tune."""

    _algorithm = "auto"

    def __init__(
        self,
        *,
        max_leaf_nodes: int = 32,
        monotone: Monotone = None,
        class_weight: ClassWeight = None,
        prune: str = "cost_complexity",
        one_se: bool = False,
        prune_fraction: float = 0.25,
        confidence: float = 0.25,
        subtree_raising: bool = True,
        random_state: int | None = 0,
        categorical: ColumnKeys = None,
        adverse: str | float | None = None,
        threshold: float | None = None,
        features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class AutoTreeRegressor(Regressor):
    """The most accurate tree that we can find within `max_leaf_nodes`. There is nothing to tune."""

    _algorithm = "auto"

    def __init__(
        self,
        *,
        max_leaf_nodes: int = 32,
        monotone: Monotone = None,
        prune: str = "cost_complexity",
        one_se: bool = False,
        prune_fraction: float = 0.25,
        confidence: float = 0.25,
        random_state: int | None = 0,
        categorical: ColumnKeys = None,
        adverse: str | float | None = None,
        threshold: float | None = None,
        features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class CARTClassifier(Classifier):
    """A binary classification tree. Categories split as subsets, and missing values need no filling."""

    _algorithm = "cart"

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_features: str | float | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        monotone: Monotone = None,
        prune: str = "none",
        one_se: bool = False,
        prune_fraction: float = 0.25,
        confidence: float = 0.25,
        subtree_raising: bool = True,
        random_state: int | None = 0,
        categorical: ColumnKeys = None,
        adverse: str | float | None = None,
        threshold: float | None = None,
        features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class CARTRegressor(Regressor):
    """A binary regression tree. Categories split as subsets, and missing values need no filling."""

    _algorithm = "cart"

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_features: str | float | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        min_error_drop: float = 0.0,
        ccp_alpha: float = 0.0,
        monotone: Monotone = None,
        prune: str = "none",
        one_se: bool = False,
        prune_fraction: float = 0.25,
        confidence: float = 0.25,
        random_state: int | None = 0,
        categorical: ColumnKeys = None,
        adverse: str | float | None = None,
        threshold: float | None = None,
        features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class ID3Classifier(Classifier):
    """A tree with a branch for every category."""

    _algorithm = "id3"

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        epsilon: float = 0.0,
        binarize: float | None = None,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: ClassWeight = None,
        prune: str = "none",
        one_se: bool = False,
        prune_fraction: float = 0.25,
        confidence: float = 0.25,
        subtree_raising: bool = True,
        random_state: int | None = 0,
        categorical: ColumnKeys = None,
        adverse: str | float | None = None,
        threshold: float | None = None,
        features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class C45Classifier(Classifier):
    """The tree of Weka's J48. A missing value goes down every branch."""

    _algorithm = "c45"

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_leaf: float = 2,
        class_weight: ClassWeight = None,
        prune: str = "pessimistic",
        one_se: bool = False,
        prune_fraction: float = 0.25,
        confidence: float = 0.25,
        subtree_raising: bool = True,
        random_state: int | None = 0,
        categorical: ColumnKeys = None,
        adverse: str | float | None = None,
        threshold: float | None = None,
        features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class ModelTreeRegressor(Regressor):
    """A regression tree with a linear formula in each leaf."""

    _algorithm = "model_tree"

    def __init__(
        self,
        *,
        alpha: float = 0.01,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | None = None,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        min_error_drop: float = 0.0,
        ccp_alpha: float = 0.0,
        prune: str = "none",
        one_se: bool = False,
        prune_fraction: float = 0.25,
        confidence: float = 0.25,
        random_state: int | None = 0,
        categorical: ColumnKeys = None,
        adverse: str | float | None = None,
        threshold: float | None = None,
        features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class ForestClassifier(Classifier):
    """Bagged CART trees. `oob_score_` is the out-of-bag accuracy."""

    _algorithm = "forest"

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        bootstrap: bool = True,
        criterion: str = "gini",
        splitter: str = "best",
        max_features: str | float | None = "sqrt",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        random_state: int | None = 0,
        categorical: ColumnKeys = None,
        adverse: str | float | None = None,
        threshold: float | None = None,
        features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class ForestRegressor(Regressor):
    """Bagged CART trees. `oob_score_` is the out-of-bag R²."""

    _algorithm = "forest"

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        bootstrap: bool = True,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_features: str | float | None = 1.0,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        min_error_drop: float = 0.0,
        ccp_alpha: float = 0.0,
        random_state: int | None = 0,
        categorical: ColumnKeys = None,
        adverse: str | float | None = None,
        threshold: float | None = None,
        features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())
