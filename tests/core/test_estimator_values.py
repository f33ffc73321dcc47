"""A value means to an estimator what it means to the service."""

import warnings
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from whytree.core.estimators import C45Classifier, CARTClassifier
from whytree.core.problems import InputError
from whytree.core.table.arrays import widened
from whytree.core.table.scalars import plain

CODES = [2**60 + each for each in range(4)]


def test_zero_and_one_name_booleans_and_an_unseen_category_warns():
    fitted = CARTClassifier().fit(pd.DataFrame({"owns": [True, True, False]}), ["yes", "yes", "no"])
    with warnings.catch_warnings(action="error"):
        for asked in ([0, 1], [0.0, 1.0], [False, True]):
            assert fitted.predict(pd.DataFrame({"owns": asked})).tolist() == ["no", "yes"]
        fitted.predict(pd.DataFrame({"owns": [None, True]}))
    with pytest.warns(UserWarning, match="'owns' holds '2', which training never saw"):
        fitted.predict(pd.DataFrame({"owns": [2, 1]}))


@pytest.mark.parametrize(
    "X",
    [
        *(pd.DataFrame({"x": CODES}, dtype=each) for each in ("int64", "UInt64", "object", "category")),
        pd.DataFrame({"x": map(Decimal, CODES)}),
        pl.DataFrame({"x": CODES, "other": [0.5] * 4}),
        np.array(CODES)[:, None],
        [[each, 0.5] for each in CODES],
    ],
)
def test_long_codes_keep_every_digit(X):
    fitted = CARTClassifier(categorical=[0]).fit(X, list("nyny"))
    assert fitted.predict(X).tolist() == list("nyny")
    name = fitted.model_.inputs[0]
    assert [fitted.explain({name: np.int64(each)})["prediction"] for each in CODES] == list("nyny")


def test_a_duration_is_a_number_of_days_in_any_unit():
    spans = [timedelta(hours=each) for each in (12, 24, 240, 480)]
    fitted = CARTClassifier().fit(pd.DataFrame({"x": spans}, dtype="m8[ns]"), list("nnyy"))
    assert (fitted.model_.schema.features[0].low, fitted.model_.schema.features[0].high) == (0.5, 20)
    frames = [pd.DataFrame({"x": spans}, dtype=each) for each in ("m8[s]", object, "duration[us][pyarrow]")]
    for X in (*frames, pl.DataFrame({"x": spans}), pd.DataFrame({"x": [0.5, 1, 10, 20]})):
        assert fitted.predict(X).tolist() == list("nnyy")
    matrix = np.array(spans, "m8[us]")[:, None]
    assert CARTClassifier().fit(matrix, list("nnyy")).explain([spans[2]])["prediction"] == "y"


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_float32_is_the_decimal_that_it_prints_as():
    fitted = C45Classifier().fit(pd.DataFrame({"x": [0.1, 0.1, 0.2, 0.2]}), list("nnyy"))
    matrix = np.array([[0.1], [0.2]], np.float32)
    frame = pd.DataFrame(matrix, columns=["x"])
    retyped = [frame.astype(each) for each in ("Float32", "float[pyarrow]", "category")]
    for X in (matrix, frame, *retyped, pl.DataFrame({"x": matrix[:, 0]})):
        assert fitted.predict(X).tolist() == ["n", "y"]
    for row in (matrix[0], frame.iloc[0], frame.iloc[[0]], {"x": matrix[0, 0]}, list(matrix[0])):
        assert fitted.explain(row)["prediction"] == "n"
    assert C45Classifier().fit(np.repeat(matrix, 2, 0), list("nnyy")).model_.schema.features[0].low == 0.1


def test_an_array_of_floats_is_widened_as_each_of_them_prints():
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2**32, 40_000, np.uint32).view(np.float32)
    edges = np.float32([*2.0 ** np.arange(-45, 30), *10.0 ** np.arange(-13, 9), 0, np.inf, np.nan])
    for values in (bits[~np.isnan(bits)], edges, np.nextafter(edges, 0), np.float16(rng.normal(size=500))):
        expected = [float(str(each)) for each in values]
        np.testing.assert_array_equal(widened(values), expected)
        np.testing.assert_array_equal(np.array([plain(each) for each in values], float), expected)


def test_a_special_code_is_missing():
    X, y = np.array([[1], [2], [8], [9], [-999], [-999]]), list("nnyyyy")
    fitted = CARTClassifier(features={"x0": {"special": [-999]}}).fit(X, y)
    assert fitted.get_n_leaves() == 2
    assert fitted.predict(np.array([[-999], [np.nan], [1]])).tolist() == list("yyn")


def test_the_adverse_class_by_position_survives_renumbered_labels():
    X = np.tile(np.arange(20.0), 5)[:, None]
    y = np.where(X[:, 0] < 10, 1, 2)
    tree = CARTClassifier(adverse_index=0, monotone={"x0": "decreasing"})
    assert (cross_val_predict(tree, X, y, method="predict_proba")[:, 0] == (y == 1)).all()
    words = np.where(y == 1, "bad", "good")
    assert (CalibratedClassifierCV(tree, ensemble=False).fit(X, words).predict(X) == words).all()
    with pytest.raises(InputError, match="adverse_index"):
        CalibratedClassifierCV(CARTClassifier(adverse="bad"), ensemble=False).fit(X, words)
    for wrong in ({"adverse_index": 2}, {"adverse_index": True}, {"adverse_index": 0, "adverse": 1}):
        with pytest.raises(InputError, match="adverse_index"):
            CARTClassifier(**wrong).fit(X, y)


def test_sparse_input_is_taken_up_to_a_stated_size():
    X, y = [["a"], ["b"], ["c"], ["d"]], list("nyny")
    pipeline = make_pipeline(OneHotEncoder(), CARTClassifier()).fit(X, y)
    assert pipeline.predict(X).tolist() == y
    assert pipeline[1].explain(pipeline[0].transform([["b"]]))["prediction"] == "y"
    with pytest.raises(InputError, match="limit is 100,000,000"):
        CARTClassifier().fit(sparse.csr_array((4, 10**8)), y)
