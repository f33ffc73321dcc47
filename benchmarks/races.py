"""whytree against scikit-learn in one process: warm, from the same array, with the preparation counted."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.data import dense_classes, dense_numbers, mnist, public_frame
from benchmarks.findings import Race, Timing
from benchmarks.timing import steady_time
from benchmarks.tree_peers import Work, other_peers
from whytree.core.estimators import CARTClassifier, CARTRegressor, ForestClassifier, ID3Classifier
from whytree.core.learn.params import check_grid
from whytree.core.learn.ranking import rank_features
from whytree.core.learn.search import fit_best
from whytree.core.learn.training_data import TrainingData
from whytree.core.table.arrays import matrix_columns
from whytree.core.table.table import Column, Table
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import predict_table

DENSE_ROWS = 200_000
_PREDICTED_ROWS = 1_000_000


def mnist_gini() -> Race:
    """The other peers have no Gini for ten classes, so they run beside the entropy tree."""
    peer = replace(scikit_learn_on_mnist(), target=50)
    return _race("MNIST, full CART, Gini", _mnist(), CARTClassifier(), [peer])


def mnist_entropy(with_others: bool) -> Race:
    work = _mnist()
    peer = _scikit_learn(DecisionTreeClassifier(criterion="entropy", random_state=0), work, 25)
    ours = CARTClassifier(criterion="entropy")
    return _race("MNIST, full CART, entropy", work, ours, [peer], work if with_others else None)


def mnist_id3(with_others: bool) -> Race:
    """The peers are given the binarised array, and whytree binarises within its time."""
    work = _mnist()
    bits = replace(work, X=(work.X > 128).astype(np.uint8), X_test=(work.X_test > 128).astype(np.uint8))
    peer = _scikit_learn(DecisionTreeClassifier(criterion="entropy", random_state=0), bits, 25)
    ours = ID3Classifier(binarize=128)
    return _race("MNIST, ID3, binarised", work, ours, [peer], bits if with_others else None)


def dense(task: str, max_depth: int | None, with_others: bool) -> Race:
    make, theirs, ours = {
        "classification": (dense_classes, DecisionTreeClassifier, CARTClassifier),
        "regression": (dense_numbers, DecisionTreeRegressor, CARTRegressor),
    }[task]
    X, y = make(DENSE_ROWS + 20_000)
    work = Work(X[:DENSE_ROWS], y[:DENSE_ROWS], X[DENSE_ROWS:], y[DENSE_ROWS:], max_depth)
    target = 25 if (task, max_depth) == ("classification", 8) else 10
    peer = _scikit_learn(theirs(max_depth=max_depth, random_state=0), work, target)
    name = f"{DENSE_ROWS:,} × 28, {task}, {f'depth {max_depth}' if max_depth else 'full'}"
    return _race(name, work, ours(max_depth=max_depth), [peer], work if with_others else None)


def adult(with_others: bool) -> Race:
    train, test = public_frame("adult_train"), public_frame("adult_test")
    for name in train.select_dtypes("category"):
        test[name] = test[name].cat.set_categories(train[name].cat.categories)
    y, y_test = (frame.pop("income").cat.codes.to_numpy() for frame in (train, test))
    work, peers = Work(train, y, test, y_test), []
    for program, is_sparse in (("sparse one-hot (the default)", True), ("dense one-hot", False)):
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=is_sparse)
        columns = make_column_transformer(
            (encoder, make_column_selector(dtype_include="category")), remainder="passthrough"
        )
        pipeline = make_pipeline(columns, DecisionTreeClassifier(random_state=0))
        peers.append(replace(_scikit_learn(pipeline, work, 10), program=program))
    return _race("adult_train", work, CARTClassifier(), peers, work if with_others else None)


def forest() -> Race:
    work = _mnist()
    peer = _scikit_learn(RandomForestClassifier(100, n_jobs=2, random_state=0), work, 3)
    return _race("MNIST, forest of 100", work, ForestClassifier(n_estimators=100), [peer])


def digits_grid() -> Race:
    """Each side searches by 5 folds of 70% of the rows, and then grows the best cell's tree."""
    frame = public_frame("digits")
    digit = frame.pop("digit").astype(int).to_numpy()
    X, X_test, y, y_test = train_test_split(frame.to_numpy(), digit, test_size=0.3, random_state=17)
    work, names = Work(X, y, X_test, y_test), list(frame)
    search = {"max_depth": list(range(1, 11)), "max_features": list(range(4, 19))}

    def ours(n_jobs: int) -> Model:
        classes, codes = np.unique(y, return_inverse=True)
        target = Column("digit", "category", codes, tuple(map(str, classes)))
        data = TrainingData(rank_features(matrix_columns(X, names, n_jobs), n_jobs), target, np.ones(len(y)))
        grid = check_grid("cart", "classification", {}, search)
        return data.model_to_keep(fit_best(data, np.arange(len(y)), "cart", grid, list(search), n_jobs))

    # The run that warms it starts the pool of processes, which the timed ones reuse.
    peer = _scikit_learn(
        GridSearchCV(DecisionTreeClassifier(random_state=0), search, cv=5, n_jobs=2), work, 5
    )
    get_reusable_executor().shutdown()
    model = ours(2)
    two, one = _two_threads_and_one(ours)
    predicted = model.choose(predict_table(model, Table(matrix_columns(X_test, names, 1))))
    timing = Timing("whytree", two, model.trees[0].n_leaves, work.score(predicted))
    return Race("digits, grid of 150 cells by 5 folds", timing, one, [peer])


def prediction() -> Race:
    X, y = dense_classes(DENSE_ROWS + _PREDICTED_ROWS)
    work = Work(X[:DENSE_ROWS], y[:DENSE_ROWS], X[DENSE_ROWS:], y[DENSE_ROWS:])
    peer, ours = (
        each.fit(work.X, work.y) for each in (DecisionTreeClassifier(random_state=0), CARTClassifier())
    )
    their_score, our_score = (work.score(each.predict(work.X_test)) for each in (peer, ours))
    seconds = steady_time(partial(peer.predict, work.X_test))
    two, one = _two_threads_and_one(lambda n_jobs: ours.set_params(n_jobs=n_jobs).predict(work.X_test))
    theirs = Timing("scikit-learn", seconds, _leaves(peer), their_score, target=2)
    timing = Timing("whytree", two, ours.get_n_leaves(), our_score)
    return Race("predicting a million rows, full tree", timing, one, [theirs])


@cache
def scikit_learn_on_mnist() -> Timing:
    return _scikit_learn(DecisionTreeClassifier(random_state=0), _mnist(), None)


@cache
def _mnist() -> Work:
    return Work(*mnist(), *mnist("t10k"))


def _race(name: str, work: Work, ours: Any, peers: list[Timing], for_others: Work | None = None) -> Race:
    ours.fit(work.X, work.y)  # loads the kernels, or compiles them
    two, one = _two_threads_and_one(lambda n_jobs: ours.set_params(n_jobs=n_jobs).fit(work.X, work.y))
    timing = Timing("whytree", two, ours.get_n_leaves(), work.score(ours.predict(work.X_test)))
    others = other_peers(for_others, ours.get_n_leaves()) if for_others else []
    return Race(name, timing, one, peers + others)


def _two_threads_and_one(run: Callable[[int], object]) -> tuple[float, float]:
    return steady_time(partial(run, 2)), steady_time(partial(run, 1))


def _scikit_learn(estimator: Any, work: Work, target: float | None) -> Timing:
    few = work.head(500)
    estimator.fit(few.X, few.y)
    seconds = steady_time(partial(estimator.fit, work.X, work.y))
    score = work.score(estimator.predict(work.X_test))
    return Timing("scikit-learn", seconds, _leaves(estimator), score, target=target)


def _leaves(estimator: Any) -> int:
    last = (
        estimator[-1] if isinstance(estimator, Pipeline) else getattr(estimator, "best_estimator_", estimator)
    )
    return sum(int(tree.get_n_leaves()) for tree in getattr(last, "estimators_", [last]))
