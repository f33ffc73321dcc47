import pickle

import numpy as np
import pytest
from sklearn.base import clone

from whytree.core.estimators import AutoTreeClassifier, CARTClassifier, CARTRegressor, ForestClassifier
from whytree.core.problems import InputError

X = np.random.default_rng(0).uniform(1, 9, (200, 3))
RATIO = X[:, 0] / X[:, 1]
JUDGEMENT = {
    "adverse": True,
    "features": {"x0": {"min": 0}},
    "derived": {"ratio": "x0 / x1"},
    "policy": [{"name": "young", "when": [{"feature": "x2", "op": "<", "value": 2}], "action": "refuse"}],
    "bands": [{"name": "A", "from": 0, "action": "accept"}, {"name": "B", "from": 0.4, "action": "refuse"}],
}


@pytest.mark.parametrize(
    "estimator", [CARTClassifier(), AutoTreeClassifier(), ForestClassifier(n_estimators=3, max_features=1.0)]
)
def test_a_classifier_follows_formulas_rules_and_ranges(estimator):
    fitted = pickle.loads(pickle.dumps(clone(estimator).set_params(**JUDGEMENT).fit(X, RATIO > 1)))
    rows = [[1, 8, 5], [8, 1, 5], [1, 8, 1]]
    assert fitted.predict(rows).tolist() == [False, True, True]
    assert fitted.predict_proba(rows)[2, 1] < 0.4
    assert fitted.explain(rows[2])["action"] == "refuse"
    assert fitted.feature_importances_ == pytest.approx([0.5, 0.5, 0], abs=0.05)
    for method in (fitted.predict, fitted.predict_proba):
        with pytest.raises(InputError, match="row 2: 'x0' is -1, and must be at least 0"):
            method([[1, 1, 1], [-1, 1, 1]])


def test_a_regressor_takes_formulas_and_no_rules():
    fitted = CARTRegressor(derived=JUDGEMENT["derived"], prune="reduced_error")
    assert fitted.fit(X, RATIO, X_prune=X, y_prune=RATIO).score(X, RATIO) > 0.999
    with pytest.raises(InputError, match="adverse"):
        CARTRegressor(policy=JUDGEMENT["policy"]).fit(X, RATIO)
