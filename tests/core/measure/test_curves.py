import numpy as np
import pytest
from sklearn.metrics import roc_curve

from whytree.core.measure.metrics import score
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Schema


@pytest.mark.parametrize("levels", [7, 500])
def test_the_roc_curve_is_made_of_scikit_learns_points(levels):
    rng = np.random.default_rng(0)
    chance, weight = rng.integers(0, levels, 900) / levels, rng.random(900)
    truth = (rng.random(900) < chance).astype(int)
    model = Model((), Schema(()), "y", ("no", "yes"))
    ours = score(model, np.column_stack((1 - chance, chance)), truth, weight)["roc"]["yes"]
    theirs = np.column_stack(roc_curve(truth, chance, sample_weight=weight, drop_intermediate=False)[:2])
    assert (ours[0], ours[-1], len(ours)) == ([0, 0], [1, 1], min(levels + 1, 40))
    assert all(abs(theirs - point).max(axis=1).min() < 1e-4 for point in ours)


def test_residuals_are_weighted_by_band_of_the_answers():
    answers, truth = np.array([[1.0], [1.0], [9.0]]), np.array([0.0, 4.0, 7.0])
    assert score(Model((), Schema(()), "y"), answers, truth, np.array([3.0, 1.0, 1.0]))["residuals"] == [
        {"predicted": 1, "rows": 2, "mean": 0, "deviation": pytest.approx(3**0.5)},
        {"predicted": 9, "rows": 1, "mean": -2, "deviation": 0},
    ]
