"""`auto` against scikit-learn's trees and LightGBM, on every public table of 400 rows or more."""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.data import mnist, public_frame, public_table, table_index
from benchmarks.timing import best_time, steady_time
from whytree.core.estimators import AutoTreeClassifier, AutoTreeRegressor
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train

CREDIT = ["credit_g", "credit_data", "hmeq", "taiwan_default", "adult_train"]
GRID = {"max_leaf_nodes": [4, 8, 16, 32], "min_samples_leaf": [1, 10, 30, 100]}
_FEWEST_ROWS = 400


def one_hot(model: Any) -> Pipeline:
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (encoder, make_column_selector(dtype_include="category")), remainder="passthrough"
    )
    return make_pipeline(columns, model)


def default_tree(n_classes: int) -> Pipeline:
    return one_hot((DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(random_state=0))


def _folds(n_classes: int) -> Any:
    return (StratifiedKFold if n_classes else KFold)(3, shuffle=True, random_state=0)


def _auc(model: Any, X: Any, y: pd.Series) -> float:
    """One class against the rest, averaged over those that both the model and these rows have."""
    answers = zip(model.classes_, model.predict_proba(X).T, strict=True)
    return float(np.mean([roc_auc_score(y == name, each) for name, each in answers if (y == name).any()]))


def tuned_tree(n_classes: int) -> Pipeline:
    search = GridSearchCV(
        default_tree(n_classes)[-1], GRID, scoring=_auc if n_classes else "r2", cv=_folds(n_classes), n_jobs=2
    )
    return one_hot(search)


def boosted(n_classes: int) -> Any:
    kind = LGBMClassifier if n_classes else LGBMRegressor
    return kind(n_estimators=300, num_leaves=15, learning_rate=0.03, random_state=0, verbose=-1)


def auto(n_classes: int) -> Any:
    return AutoTreeClassifier() if n_classes else AutoTreeRegressor()


MODELS: dict[str, Callable[[int], Any]] = {
    "default": default_tree,
    "tuned": tuned_tree,
    "auto": auto,
    "LightGBM": boosted,
}


def load(name: str) -> tuple[pd.DataFrame, pd.Series, int]:
    frame = public_frame(name)
    X, y = (
        frame.iloc[:, :-1].set_axis([f"x{each}" for each in range(frame.shape[1] - 1)], axis=1),
        frame.iloc[:, -1],
    )
    return (X, y, 0) if table_index()[name]["task"] == "regression" else (X, y.cat.codes, y.nunique())


def cross_validate(make: Callable[[int], Any], X: pd.DataFrame, y: pd.Series, n_classes: int) -> pd.Series:
    """The mean over the folds."""
    figures = []
    for kept, held in _folds(n_classes).split(X, y):
        start = time.perf_counter()
        model = make(n_classes).fit(X.iloc[kept], y.iloc[kept])
        fold, truth = {"seconds": time.perf_counter() - start, "leaves": _leaves(model)}, y.iloc[held]
        if n_classes:
            answers = np.zeros((len(held), n_classes))
            answers[:, model.classes_] = model.predict_proba(X.iloc[held])
            fold["score"] = _auc(model, X.iloc[held], truth)
            fold["log loss"] = log_loss(truth, answers, labels=range(n_classes))
        else:
            fold["score"] = r2_score(truth, model.predict(X.iloc[held]))
        figures.append(fold)
    return pd.DataFrame(figures).mean()


def _leaves(model: Any) -> int:
    if hasattr(model, "booster_"):
        return sum(tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"])
    model = model[-1] if isinstance(model, Pipeline) else model
    return int(getattr(model, "best_estimator_", model).get_n_leaves())


def summarise(figures: pd.DataFrame) -> None:
    scores = figures["score"].unstack()
    if set(CREDIT) <= set(scores.index):
        mean = scores.loc[CREDIT].mean()
        closed = (mean["auto"] - mean["tuned"]) / (mean["LightGBM"] - mean["tuned"])
        print(
            f"Mean AUC on the credit tables: {mean.round(4).to_dict()}. auto closes {closed:.0%} of the gap."
        )
    lead = scores["auto"] - scores["tuned"]
    print(f"auto's least lead over the tuned tree: {lead.min():+.4f}, on {lead.idxmin()}.")
    if "log loss" in figures:
        print(f"Mean log loss: {figures['log loss'].unstack().mean().round(4).to_dict()}")


def with_adverse() -> None:
    """What the constraints and the statements' warnings cost. The times are of a whole default training."""
    scores, seconds = [], np.zeros(2)
    for name in CREDIT:
        X, y, _ = load(name)
        rarer = int(y.value_counts().idxmin())
        constrained = AutoTreeClassifier(adverse=rarer)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Advice on what to declare.
            scores.append(cross_validate(lambda _, model=constrained: model, X, y, 2)["score"])
        table, target = public_table(name), table_index()[name]["target"]
        adverse = public_frame(name)[target].cat.categories[rarer]
        for at, fields in enumerate(({"adverse": adverse, "threshold": 0.3}, {})):
            start = time.process_time()
            train(table, TrainingRequest(target, **fields), n_jobs=1)
            seconds[at] += time.process_time() - start
    print(
        f"With `adverse`: mean AUC {np.mean(scores):.4f}, and {seconds[0]:.1f} s of processor time, "
        f"{seconds[0] / seconds[1]:.2f} of the {seconds[1]:.1f} s without."
    )


def costs() -> None:
    X, y, _ = load("adult_train")
    ours, theirs = (steady_time(partial(make(2).fit, X, y)) for make in (auto, tuned_tree))
    print(f"adult_train: auto {ours:.2f} s, {ours / theirs:.2f} of the search's {theirs:.2f} s.")
    models = AutoTreeClassifier(), DecisionTreeClassifier(random_state=0)
    ours, theirs = (best_time(partial(model.fit, *mnist()), 1) for model in models)
    print(f"MNIST: auto {ours:.2f} s, {ours / theirs:.2f} of one full scikit-learn tree's {theirs:.2f} s.")

    X, y, _ = load("taiwan_default")
    noisy = X.assign(postcode=pd.Categorical(np.random.RandomState(0).randint(3000, size=len(X))))
    clean, harmed = (cross_validate(auto, each, y, 2)["score"] for each in (X, noisy))
    print(f"taiwan_default with 3,000 random categories: AUC {harmed:.4f}, against {clean:.4f}.")


def main() -> None:
    names = [name for name, entry in table_index().items() if entry["rows"] >= _FEWEST_ROWS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=names, metavar="TABLE", help="these tables, and no timings"
    )
    only = parser.parse_args().only
    auto(2).fit(*load("credit_g")[:2])  # Compiles.
    print("A score is AUC, or R² for a number.")
    figures = {}
    for name in only or names:
        table = load(name)
        figures[name] = pd.DataFrame({each: cross_validate(make, *table) for each, make in MODELS.items()}).T
        print(f"\n{name}\n{figures[name].round(4)}")
    print()
    summarise(pd.concat(figures))
    if not only:
        with_adverse()
        costs()


if __name__ == "__main__":
    main()
