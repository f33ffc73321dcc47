import copy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

from whytree.core.explain.explainer import Explainer
from whytree.core.importing.models import from_sklearn
from whytree.core.importing.trees import float64_thresholds
from whytree.core.problems import InputError
from whytree.core.table.arrays import frame_columns, spell
from whytree.core.table.table import Table
from whytree.core.tree.document import dumps, loads
from whytree.core.tree.scoring import predict_table

TARGETS = {"credit_data": "Status", "hmeq": "BAD", "abalone": "rings"}
SMALL = {"n_estimators": 4, "max_leaf_nodes": 40}
CLASSIFIERS = [
    DecisionTreeClassifier(),
    DecisionTreeClassifier(class_weight="balanced", max_leaf_nodes=60),
    ExtraTreeClassifier(max_depth=8),
    RandomForestClassifier(**SMALL),
    ExtraTreesClassifier(**SMALL),
]
REGRESSORS = [
    DecisionTreeRegressor(min_samples_leaf=5),
    ExtraTreeRegressor(max_depth=8),
    RandomForestRegressor(**SMALL),
    ExtraTreesRegressor(**SMALL),
]
X = np.array([[0, 1], [1, 0], [2, 1], [3, 0], [4, 1], [5, 0]], float)
Y = np.array([0, 0, 0, 1, 1, 1])
HOMES = pd.DataFrame({"home": ["own", "rent", "boat", np.nan, np.nan, np.nan]})


def imported(estimator, *rows, **options):
    """As the server reads it, with every check."""
    return loads(dumps(from_sklearn(estimator, *rows, **options)))


def encoded(estimator, **options):
    text = make_column_selector(dtype_exclude="number")
    columns = make_column_transformer(
        (OneHotEncoder(**options), text), remainder="passthrough", sparse_threshold=0
    )
    return make_pipeline(columns, estimator)


def around(threshold):
    """The threshold, the float32 numbers beside it, where their rounding turns, and just past each."""
    near = np.float32(threshold)
    singles = np.array([np.nextafter(near, -np.inf), near, np.nextafter(near, np.inf)], float)
    points = np.array([threshold, *singles, *(singles[1:] + singles[:-1]) / 2])
    return [*points, *np.nextafter(points, np.inf), *np.nextafter(points, -np.inf)]


def hard_rows(pipeline, frame):
    """Every row; one that reaches each split, with values around its threshold; and blanks in each column."""
    matrix, last = pipeline[0].transform(frame), pipeline[-1]
    names = [each.removeprefix("remainder__") for each in pipeline[0].get_feature_names_out()]
    picks, edits = list(range(len(frame))), []
    for member in getattr(last, "estimators_", [last]):
        reached, tree = member.decision_path(matrix).tocsc(), member.tree_
        for node in np.flatnonzero(tree.feature >= 0):
            name, threshold = names[tree.feature[node]], tree.threshold[node]
            if name in frame:
                for value in [np.nan, *(around(threshold) if np.isfinite(threshold) else [0.0])]:
                    edits.append((len(picks), name, value))
                    picks.append(reached.indices[reached.indptr[node]])
    for name in frame:
        for row in range(0, len(frame), 100):
            edits.append((len(picks), name, np.nan))
            picks.append(row)
    kinds = {name: float if frame[name].dtype.kind in "if" else object for name in frame}
    columns = {name: frame[name].to_numpy(kind)[picks] for name, kind in kinds.items()}
    for row, name, value in edits:
        columns[name][row] = value
    return pd.DataFrame(columns)


def assert_alike(model, original, rows):
    answers = predict_table(model, Table(frame_columns(rows, list(rows))))
    expected = original.predict(rows)
    if model.classes:
        np.testing.assert_allclose(answers, original.predict_proba(rows), rtol=1e-11, atol=0)
        expected = [spell(each) for each in expected]
        assert [model.classes[each] for each in model.choose(answers)] == expected
    else:
        assert answers[:, 0].tolist() == expected.tolist()
    explainer, step = Explainer(model), 1 + len(rows) // 300
    served = [explainer.answer(row, explain="none") for row in rows[::step].to_dict("records")]
    assert [each["prediction"] for each in served] == list(expected[::step])


@pytest.mark.parametrize(
    ("table", "estimator"),
    [(table, each) for table in TARGETS for each in (REGRESSORS if table == "abalone" else CLASSIFIERS)],
    ids=lambda each: each if isinstance(each, str) else type(each).__name__,
)
def test_it_answers_as_the_original_on_real_rows_at_thresholds_and_with_blanks(shared_data, table, estimator):
    frame = pd.read_csv(shared_data / "tables" / f"{table}.csv")
    y = frame.pop(TARGETS[table])
    original = encoded(copy.copy(estimator).set_params(random_state=0)).fit(frame, y)
    model = imported(original, frame)
    # So that it answers a blank in a column of categories that had none.
    original[0].named_transformers_["onehotencoder"].handle_unknown = "ignore"
    assert_alike(model, original, hard_rows(original, frame))


def test_a_threshold_parts_float64_numbers_as_the_original_parts_their_float32():
    chance, single = np.random.default_rng(0), np.finfo(np.float32)
    ends = [
        0.0,
        0.5,
        1.0,
        2.0**24,
        2.0**24 + 1,
        single.smallest_subnormal,
        single.tiny,
        single.max,
        1e-60,
        1e60,
    ]
    drawn = chance.normal(size=5000) * 10.0 ** chance.integers(-46, 39, 5000)
    thresholds = np.concatenate([ends, drawn, drawn[np.abs(drawn) < 1e38].astype(np.float32)])
    thresholds = np.concatenate([thresholds, -thresholds])
    found = float64_thresholds(thresholds)
    with np.errstate(over="ignore"):
        assert (found.astype(np.float32) <= thresholds).all()
        assert (np.nextafter(found, np.inf).astype(np.float32) > thresholds).all()


@pytest.mark.parametrize("threshold", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("missing_left", [0, 1])
def test_a_threshold_that_is_no_finite_number_routes_alike(threshold, missing_left):
    original = DecisionTreeRegressor().fit(X[:, :1], np.arange(6))
    state = original.tree_.__getstate__()
    state["nodes"] = state["nodes"].copy()
    state["nodes"]["threshold"][0], state["nodes"]["missing_go_to_left"][0] = threshold, missing_left
    original.tree_.__setstate__(state)
    explainer, values = Explainer(imported(original)), [*X[:, 0], np.nan]
    answers = [explainer.answer({"x0": value})["prediction"] for value in values]
    assert answers == original.predict(np.array(values)[:, None]).tolist()


@pytest.mark.parametrize("weights", [[1, 1, 1], [0.3, 0.1, 0.2], [0.1 + 0.2, 0.15, 0.15]])
def test_a_tie_goes_where_the_original_sends_it(weights):
    for y in (["a", "b", "b"], ["b", "a", "a"], ["a", "b", "c"]):
        original = DecisionTreeClassifier().fit(np.zeros((3, 1)), y, sample_weight=weights)
        assert Explainer(imported(original)).answer({})["prediction"] == original.predict([[0]])[0]


def test_a_forest_whose_votes_are_even_answers_as_the_original():
    chance = np.random.default_rng(0)
    rows = pd.DataFrame(chance.normal(size=(300, 3)), columns=list("abc"))
    original = RandomForestClassifier(4, random_state=0).fit(rows[:100], chance.integers(0, 3, 100))
    assert (np.sort(original.predict_proba(rows))[:, 1] == 0.5).any()
    assert_alike(imported(original), original, rows)


def test_class_weights_move_the_probabilities_and_leave_the_counts():
    original = DecisionTreeClassifier(class_weight="balanced").fit(X, [0, 0, 0, 0, 1, 1])
    [tree] = imported(original).trees
    assert tree.value[0].tolist() == [0.5, 0.5]
    assert (tree.in_training[0] * tree.samples[0]).tolist() == pytest.approx([4, 2])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([2, 10], ("2", "10")),
        ([0.0, 1.0], ("0", "1")),
        ([False, True], ("false", "true")),
        (["否", "是"], ("否", "是")),
    ],
)
def test_classes_are_spelt_as_in_a_training(labels, classes):
    original = DecisionTreeClassifier().fit(X, np.array(labels)[Y])
    model = imported(original, adverse=original.classes_[1])
    assert (model.classes, model.adverse) == (classes, classes[1])


def test_features_take_the_given_names_or_the_fitted_ones_or_their_places():
    frame = pd.DataFrame({"debt": X[:, 0], "owns": X[:, 1] > 0})
    bare, named = (DecisionTreeClassifier().fit(rows, Y) for rows in (X, frame))
    assert imported(bare).inputs == ("x0",)
    assert imported(bare, feature_names=["a", "b"]).inputs == ("a",)
    assert imported(named).inputs == ("debt",)
    for estimator, rows in [
        (named, frame.iloc[:, ::-1]),
        (bare, frame),
        (bare, X.tolist()),
        (bare, sparse.csr_array(X)),
    ]:
        assert [each.high for each in imported(estimator, rows).schema.features] == [5, 1]


def test_changes_need_the_rows_and_without_them_none_is_ruled_out():
    original, row = DecisionTreeClassifier().fit(X, Y), {"x0": 5}
    [change] = Explainer(imported(original, X, adverse=1)).answer(row)["explanation"]["changes"]
    assert change["set"] == {"x0": 2}
    explanation = Explainer(imported(original, adverse=1)).answer(row)["explanation"]
    assert explanation["reasons"] and not explanation["changes"]
    assert "there may be one" in explanation["changes_note"]


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize("drop", [None, "first", "if_binary"])
def test_one_hot_columns_become_categories_again(drop):
    chance = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": np.arange(200),
            "years": chance.normal(size=200),
            "home": chance.choice(["own", "rent", "boat"], 200),
            "grade": chance.integers(1, 12, 200),
            "owns": chance.random(200) < 0.5,
        }
    )
    encoder = make_pipeline(OneHotEncoder(drop=drop, handle_unknown="ignore", sparse_output=False))
    columns = make_column_transformer((encoder, ["owns", "grade", "home"]), ("passthrough", [1]))
    original = make_pipeline(columns, DecisionTreeRegressor(random_state=0)).fit(frame, chance.random(200))
    model = imported(original, frame)
    assert (model.inputs, model.schema.other_columns) == (("years", "home", "grade", "owns"), ("id", "y"))
    strange = [frame.assign(home="tent"), frame.assign(grade=99), frame.assign(home=frame.home.shift())]
    assert_alike(model, original, pd.concat([frame, *strange]))


class Contrary(DecisionTreeClassifier):
    def predict(self, X):
        return 1 - super().predict(X)


def piped(*steps, rows=X):
    return make_pipeline(*steps, DecisionTreeClassifier(random_state=0)).fit(rows, Y)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: "model.pkl", "A str cannot be imported"),
        (lambda: GradientBoostingClassifier(n_estimators=1).fit(X, Y), "GradientBoostingClassifier cannot"),
        (lambda: Contrary().fit(X, Y), "Contrary cannot"),
        (lambda: GridSearchCV(DecisionTreeClassifier(), {}, cv=2).fit(X, Y), "best_estimator_"),
        (DecisionTreeClassifier, "not fitted"),
        (RandomForestRegressor, "not fitted"),
        (lambda: make_pipeline(OneHotEncoder(), piped()[-1]), "OneHotEncoder is not fitted"),
        (lambda: make_pipeline(OneHotEncoder().fit(X), piped()[-1]), "not fitted together"),
        (lambda: DecisionTreeRegressor().fit(X, X), "2 targets"),
        (lambda: piped(StandardScaler()), "StandardScaler.*without that step"),
        (lambda: piped(OneHotEncoder(max_categories=2)), "infrequent"),
        (lambda: piped(OneHotEncoder(sparse_output=False), OneHotEncoder()), "twice"),
        (lambda: piped(make_column_transformer((OneHotEncoder(), [0]), ("passthrough", [0]))), "two ways"),
        (
            lambda: piped(OneHotEncoder(), rows=np.array([["a"], [None], [np.nan]] * 2, object)),
            "None from NaN",
        ),
        (lambda: piped(OneHotEncoder(handle_unknown="ignore"), rows=HOMES), "missing 'home'.*handle_unknown"),
    ],
)
def test_what_cannot_be_carried_over_is_refused_with_the_cure(make, words):
    with pytest.raises(InputError, match=words):
        from_sklearn(make())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"adverse": 7}, "no class 7"),
        ({"target": "x0"}, "no feature has"),
        ({"feature_names": ["a", "a"]}, "2 different texts"),
        ({"X": X[:, :1]}, "rows of 2 columns"),
        ({"X": X[:0]}, "rows of 2 columns"),
        ({"X": [["many", 1]]}, "'x0' must be a finite number"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises(InputError, match=words):
        from_sklearn(piped(), **options)
