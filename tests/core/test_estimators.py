import copy
import io
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

from whytree.core import estimators
from whytree.core.estimators import CARTClassifier, CARTRegressor, ID3Classifier
from whytree.core.learn.params import ALGORITHMS
from whytree.core.problems import InputError
from whytree.core.tree.document import digest, dumps

ALL = [
    estimators.AutoTreeClassifier(),
    estimators.AutoTreeRegressor(),
    CARTClassifier(),
    CARTRegressor(),
    ID3Classifier(),
    estimators.C45Classifier(),
    estimators.ModelTreeRegressor(),
    estimators.ForestClassifier(n_estimators=5),
    estimators.ForestRegressor(n_estimators=5),
]
SCORECARDS = [estimators.ScorecardClassifier(), estimators.ScorecardRegressor()]


@pytest.mark.parametrize("estimator", ALL + SCORECARDS, ids=repr)
def test_scikit_learns_checks_pass(estimator, subtests):
    # This one needs SciPy to have been started in a special mode.
    left_out = {"check_array_api_input"}
    # Bags and folds draw rows, so a repeated row is not the same as a heavier one.
    if estimator._algorithm in ("forest", "auto", "scorecard"):
        left_out |= {f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")}
    for each, check in estimator_checks_generator(estimator):
        if check.func.__name__ not in left_out:
            with subtests.test(check.func.__name__):
                check(each)


@pytest.mark.parametrize("estimator", ALL + SCORECARDS, ids=repr)
def test_the_arguments_are_the_services_params_with_the_same_defaults(estimator):
    params = {name: each.default for name, each in ALGORITHMS[estimator._algorithm](estimator._task).items()}
    params.pop("prune_dataset", None)
    assert params.items() <= type(estimator)().get_params().items()


def test_rows_for_pruning_can_be_given(worked):
    grow, prune = (pd.read_csv(worked / f"watermelon_{part}.csv") for part in ("train", "prune"))
    held = {"X_prune": prune.iloc[:, :-1], "y_prune": prune.iloc[:, -1]}
    fitted = ID3Classifier(criterion="gini", prune="reduced_error").fit(
        grow.iloc[:, :-1], grow.iloc[:, -1], **held
    )
    assert (fitted.get_n_leaves(), fitted.score(*held.values())) == (3, pytest.approx(4 / 6))
    with pytest.raises(InputError, match="reduced_error"):
        ID3Classifier().fit(grow.iloc[:, :-1], grow.iloc[:, -1], **held)


@pytest.fixture
def loan(worked):
    frame = pd.read_csv(worked / "loan.csv")
    return frame.drop(columns="decision"), frame["decision"]


def test_a_frame_with_text_is_explained_in_its_own_words(loan):
    X, y = loan
    fitted = CARTClassifier().fit(X, y)
    as_dict = {"owns_house": "no", "monthly_income": np.int64(4200)}
    for row in (as_dict, X.iloc[5], X.iloc[[5]], X.iloc[5].tolist()):
        text = fitted.explain(row)["explanation"]["text"]
        assert text == "IF owns_house = no AND monthly_income <= 5000 THEN reject"
    assert fitted.get_n_leaves() == 3


@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_it_works_in_a_pipeline_under_a_grid_search(loan, estimator):
    X, y = pd.concat([loan[0]] * 8), pd.concat([loan[1]] * 8)
    y = y if estimator._task == "classification" else (y == "reject") * 1.0
    size, least = ("tree__max_leaf_nodes", 2) if estimator._algorithm == "auto" else ("tree__max_depth", 1)
    search = GridSearchCV(Pipeline([("tree", estimator)]), {size: [least, 4]}, cv=3).fit(X, y)
    assert search.best_params_ == {size: 4}


@pytest.mark.parametrize("text_type", ["object", "string", "category"])
@pytest.mark.parametrize("number_type", ["float64", "Int64", "Float32", "object"])
def test_every_pandas_type_gives_the_same_model(text_type, number_type):
    frame = pd.DataFrame({"word": ["b", None, "a", "b", "a", None], "count": [1, 2, None, 400, 5, None]})
    y = [0, 1, 2, 3, 4, 5]
    retyped = frame.astype({"word": text_type, "count": number_type})
    fitted = CARTClassifier().fit(retyped, y)
    assert digest(fitted.model_) == digest(CARTClassifier().fit(frame, y).model_)
    assert fitted.predict(frame).tolist() == y


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_every_array_type_gives_the_same_model(dtype, order):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3 if dtype is np.uint8 else -120, 120, (1500, 40)), rng.integers(0, 3, 1500)
    expected = digest(CARTClassifier(max_depth=4).fit(X.astype(object), y).model_)
    assert digest(CARTClassifier(max_depth=4).fit(X.astype(dtype, order=order), y).model_) == expected


def test_number_columns_can_be_declared_categories():
    X, y = np.array([[1], [2], [3]] * 2), ["a", "b", "a"] * 2
    assert CARTClassifier(categorical=[0]).fit(X, y).get_n_leaves() == 2


def test_an_infinity_is_refused_in_training_and_in_prediction():
    with pytest.raises(InputError, match="infinity"):
        CARTRegressor().fit([[1.0], [np.inf]], [1, 2])
    with pytest.raises(InputError, match="infinity"):
        CARTRegressor().fit([[1.0], [5.0]], [1, 2]).predict([[-np.inf]])


def test_a_column_that_was_blank_in_training_takes_any_value():
    fitted = CARTClassifier().fit(pd.DataFrame({"x": [1, 2], "blank": [None, None]}), [0, 1])
    assert [fitted.explain({"x": 1, "blank": each})["prediction"] for each in ("text", 3, None)] == ["0"] * 3


class PublicNamesOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module == estimators.__name__ or not module.startswith("whytree"), f"{module}.{name}"
        return super().find_class(module, name)


def copies(estimator):
    file = io.BytesIO()
    joblib.dump(estimator, file)
    yield joblib.load(io.BytesIO(file.getvalue()))
    yield PublicNamesOnly(io.BytesIO(pickle.dumps(estimator))).load()
    yield copy.deepcopy(estimator)


@pytest.mark.parametrize("estimator", [*ALL, CARTClassifier(prune="cost_complexity")], ids=repr)
def test_a_copy_names_no_inner_class_and_answers_alike(loan, estimator):
    X, y = pd.concat([loan[0]] * 8), pd.concat([loan[1]] * 8)
    estimator = clone(estimator).set_params(features={"owns_house": {"label": {"en": "home", "zh": "房"}}})
    if estimator._task == "classification":
        estimator.set_params(adverse="reject", threshold=np.float32(0.25))
    else:
        y = (y == "reject") * X["monthly_income"] / 7
    for each in copies(estimator):
        assert vars(each) == vars(estimator)
    model = estimator.fit(X, y).model_
    for each in copies(estimator):
        assert vars(each).keys() == vars(estimator).keys()
        assert (dumps(each.model_), each.report_) == (dumps(model), estimator.report_)
        assert each.predict(X).tolist() == estimator.predict(X).tolist()
        assert each.explain(X.iloc[5], explain="full") == estimator.explain(X.iloc[5], explain="full")
    assert estimator.model_ is model


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.array([["a"], ["b"]]), np.array(["c", "d"])),
        (pd.DataFrame({np.str_("x"): [np.str_("a"), np.str_("b")]}, dtype=object), [True, False]),
        (pd.DataFrame({"x": pd.to_datetime(["2024-01-01", "2024-06-01"])}), np.array([1, 2], np.uint8)),
        (np.array([[1], [np.nan]], np.float32), pd.Series(np.array([np.str_("c"), np.str_("d")], object))),
        (np.array([[1], [2]], np.uint8), pd.Series([0, 1], name=np.str_("y"))),
    ],
)
def test_numpys_own_texts_and_numbers_can_be_pickled(X, y):
    for each in copies(CARTClassifier().fit(X, y)):
        assert each.predict(X).tolist() == list(y)


def test_fewer_leaves_than_classes_is_said():
    with pytest.warns(UserWarning, match="2 leaves cannot answer all 3 classes"):
        estimators.AutoTreeClassifier(max_leaf_nodes=2).fit([[each] for each in range(30)], [0, 1, 2] * 10)


@pytest.mark.parametrize("kind", ["array", "frame", "durations"])
def test_a_pickle_of_the_first_release_reads_values_as_it_learnt_them(kind):
    narrow, y = np.float32([[0.7], [0.7], [0.9], [0.9]]), ["n", "n", "y", "y"]
    X = narrow if kind == "array" else pd.DataFrame(narrow, columns=["x"])
    learnt = X.astype(np.float64)
    if kind == "durations":
        X = pd.DataFrame({"x": pd.to_timedelta([1, 1, 9, 9], "D")})
        learnt = X.map(str)
    # That release pickled the model's own objects.
    old = estimators.C45Classifier()
    old.__setstate__(dict(vars(estimators.C45Classifier(prune="none").fit(learnt, y))))
    assert old.predict(X).tolist() == pickle.loads(pickle.dumps(old)).predict(X).tolist() == y
    assert old.fit(X, y).model_.schema.features[0].low == (1 if kind == "durations" else 0.7)
