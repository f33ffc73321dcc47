"""scikit-learn breaks ties at random, so whole trees are compared where ties are unlikely."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.data import public_table
from whytree.core.estimators import CARTClassifier, CARTRegressor
from whytree.core.learn.pruning.weakest_link import collapse_alphas

LIMITS = [
    {"max_depth": 4},
    {"min_samples_leaf": 7},
    {"min_samples_leaf": 0.03},
    {"min_samples_split": 40},
    {"min_samples_split": 0.2},
    {"min_weight_fraction_leaf": 0.04},
    {"max_leaf_nodes": 17},
    {"max_leaf_nodes": 9, "max_depth": 3},
    {"min_impurity_decrease": 0.004},
    {"ccp_alpha": 0.006},
]
KINDS = [
    (CARTClassifier, DecisionTreeClassifier, {"criterion": "gini"}),
    (CARTClassifier, DecisionTreeClassifier, {"criterion": "entropy", "class_weight": {0: 3, 2: 0.5}}),
    (CARTRegressor, DecisionTreeRegressor, {"criterion": "squared_error"}),
    (CARTRegressor, DecisionTreeRegressor, {"criterion": "poisson"}),
]


def sample(seed, estimator):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 4)).astype(np.float32)
    y = np.abs(X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + rng.normal(size=400) / 2)
    # Binary fractions add up exactly. With others, rounding makes scikit-learn split pure nodes.
    weight = rng.integers(2**15, 2**17, 400) / 2**16
    return X, (np.minimum(y.astype(int), 2) if estimator is CARTClassifier else y), weight


def decreases(peer):
    tree = peer.tree_
    loss = tree.weighted_n_node_samples * tree.impurity
    splits = tree.children_left >= 0
    return np.sort((loss - loss[tree.children_left] - loss[tree.children_right])[splits])


@pytest.mark.parametrize(("ours", "theirs", "kind"), KINDS)
@pytest.mark.parametrize("limit", LIMITS, ids=str)
def test_limits_mean_what_they_do_in_scikit_learn(ours, theirs, kind, limit):
    X, y, weight = sample(1, ours)
    fitted = ours(**kind, **limit).fit(X, y, weight)
    peer = theirs(**kind, **limit, random_state=0).fit(X, y, weight)
    tree = fitted.model_.trees[0]
    assert np.sort(tree.gain[~tree.is_leaf]) == pytest.approx(decreases(peer), abs=1e-9)
    assert fitted.predict(X) == pytest.approx(peer.predict(X))


@pytest.mark.parametrize(("ours", "theirs", "kind"), KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_the_alpha_sequence_is_scikit_learns(ours, theirs, kind, seed):
    X, y, weight = sample(seed, ours)
    alphas = np.unique(collapse_alphas(ours(**kind, min_samples_leaf=3).fit(X, y, weight).model_.trees[0]))
    path = theirs(**kind, min_samples_leaf=3, random_state=0).cost_complexity_pruning_path(X, y, weight)
    assert alphas == pytest.approx(path.ccp_alphas, abs=1e-12)


def test_balanced_class_weights_are_scikit_learns():
    X, y, _ = sample(2, CARTClassifier)
    settings = {"class_weight": "balanced", "max_depth": 3}
    fitted, peer = CARTClassifier(**settings).fit(X, y), DecisionTreeClassifier(**settings).fit(X, y)
    assert fitted.predict_proba(X) == pytest.approx(peer.predict_proba(X))
    assert fitted.feature_importances_ == pytest.approx(peer.feature_importances_)


@pytest.mark.parametrize("seed", range(3))
def test_absolute_error_splits_as_in_scikit_learn(seed):
    # Deeper down, neighbouring cuts often tie under this criterion.
    X, y, weight = sample(seed, CARTRegressor)
    settings = {"criterion": "absolute_error", "max_depth": 3}
    tree = CARTRegressor(**settings).fit(X, y, weight).model_.trees[0]
    peer = DecisionTreeRegressor(**settings).fit(X, y, weight)
    assert np.sort(tree.gain[~tree.is_leaf]) == pytest.approx(decreases(peer), abs=1e-9)


@pytest.mark.parametrize("name", ["credit_g", "adult_test", "segment", "digits", "abalone"])
def test_each_node_of_a_real_tree_gains_what_scikit_learn_would_gain_there(shared_data, name):
    table = public_table(name)
    *columns, target = [each for each in table.columns[:-1] if each.type == "number"] + [table.columns[-1]]
    X, y = np.column_stack([each.values for each in columns]).astype(np.float32), target.values
    ours, theirs, _ = KINDS[0 if target.type == "category" else 2]
    tree, rows = ours(max_depth=7).fit(X, y).model_.trees[0], {0: np.arange(len(y))}
    for node in np.flatnonzero(~tree.is_leaf):
        here = rows[node]
        assert [tree.gain[node]] == pytest.approx(
            decreases(theirs(max_depth=1).fit(X[here], y[here])), abs=1e-7
        )
        is_low = X[here, tree.feature[node]] <= tree.threshold[node]
        rows.update(zip(tree.children(node), (here[is_low], here[~is_low]), strict=True))
