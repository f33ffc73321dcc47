"""The shortcuts for images and their like must leave no trace in the tree."""

import numpy as np
import pytest

from whytree.core.estimators import CARTClassifier, CARTRegressor, ForestClassifier, ID3Classifier
from whytree.core.learn import byte_tables, grower
from whytree.core.learn.growth.shortlist import no_screen
from whytree.core.table.arrays import matrix_columns
from whytree.core.table.table import Table
from whytree.core.tree.document import digest
from whytree.core.tree.scoring import predict_matrix, predict_table


def images(seed):
    """Sparse or dense bytes with repeated columns, a blank, a wide column, and classes that may be rare."""
    rng = np.random.default_rng(seed)
    shape = int(rng.choice([30, 300, 1500])), int(rng.integers(36, 70))
    X = rng.integers(0, rng.choice([2, 9, 256]), shape) * (rng.random(shape) < rng.choice([0.2, 1]))
    X = X.astype(float)
    X[:, 7], X[:, 9] = X[:, 3], rng.normal(size=len(X))
    signal = X[:, 3] + X[:, 11] * (X[:, 20] > 0) + X[:, 9] + rng.normal(size=len(X)) * X[:, 3].std()
    shares = np.sort(rng.random(rng.choice([1, 2, 9])) ** rng.choice([1, 5]))
    X[0, 11] = np.nan
    return X, np.searchsorted(np.quantile(signal, shares), signal)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    "estimator",
    [
        CARTClassifier(),
        CARTClassifier(criterion="entropy"),
        CARTClassifier(min_samples_leaf=5, max_leaf_nodes=40),
        ID3Classifier(),
        ID3Classifier(binarize=0.5),
        ForestClassifier(n_estimators=2),
    ],
    ids=repr,
)
def test_the_tree_is_the_one_grown_without_them(estimator, seed, monkeypatch):
    X, y = images(seed)
    screens = []
    screen_for = grower._screen
    monkeypatch.setattr(grower, "_screen", lambda plan: screens.append(screen_for(plan)) or screens[-1])
    with_them = digest(estimator.fit(X, y).model_)
    assert isinstance(estimator, ForestClassifier) or len(screens[0].edges)
    monkeypatch.setattr(grower, "_screen", lambda plan: no_screen())
    monkeypatch.setattr(byte_tables, "_VECTOR", 10**6)
    assert digest(estimator.fit(X, y).model_) == with_them


@pytest.mark.parametrize("seed", range(4))
def test_binarize_grows_the_tree_of_the_binarised_table(seed):
    X, y = images(seed)
    ours = ID3Classifier(binarize=0.5).fit(X, y).model_.trees[0]
    plain = ID3Classifier().fit(np.where(np.isnan(X), np.nan, X > 0.5), y).model_.trees[0]
    assert np.array_equal(ours.feature, plain.feature)
    assert np.array_equal(ours.samples, plain.samples)


@pytest.mark.parametrize("estimator", [CARTRegressor(), ForestClassifier(n_estimators=3)], ids=repr)
@pytest.mark.parametrize("order", "CF")
def test_a_matrix_is_answered_as_its_columns_are(estimator, order):
    X, y = images(1)
    model = estimator.fit(X[::2], y[::2]).model_
    X = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X).copy(order)
    table = Table(matrix_columns(X, list(model.schema.index_of), 1))
    assert np.array_equal(predict_matrix(model, X), predict_table(model, table))
    X[-1, model.tested[0]] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        estimator.predict(X)
