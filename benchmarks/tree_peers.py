"""YDF's CART, LightGBM and J48, each set up to grow as nearly as it can the tree that whytree grows."""

import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score

from benchmarks import weka
from benchmarks.findings import Timing
from benchmarks.timing import steady_time
from whytree.core.table.table import Array, Column, Table

LIMIT_SECONDS = 40
NOTES = f"""\
YDF and LightGBM may use two threads; J48 has one. All grow unpruned trees down to leaves of one row.
YDF splits classes by entropy, and J48 by gain ratio, with a branch for each category. LightGBM fits squared
error, which on two classes is Gini, and with 255 bins its splits are not exact. J48 has no limit of depth and
no regression; one LightGBM tree cannot tell ten classes apart.
These three are stopped after {LIMIT_SECONDS} s.
J48's time is what it reports for building, but its limit includes reading its files."""
_MOST_LIGHTGBM_LEAVES = 131_072
# LightGBM visits every bin at every leaf, so a bin for each value is not tried on the largest trees.
_MOST_ROWS_BY_LEAVES = 500_000_000


@dataclass(frozen=True)
class Work:
    """`X` is an array or a data frame. Classes are whole numbers from 0, and any other target is floats."""

    X: Any
    y: Array
    X_test: Any
    y_test: Array
    max_depth: int | None = None

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    def head(self, n_rows: int) -> "Work":
        return replace(self, X=self.X[:n_rows], y=self.y[:n_rows])

    def score(self, predicted: Array) -> str:
        if self.is_regression:
            return f"R² {r2_score(self.y_test, predicted):.3f}"
        return f"{accuracy_score(self.y_test, predicted):.2%}"


# Gives a fit, which is timed, and a function from what that returns to the leaves and the test's predictions.
Learner = Callable[[Work], tuple[Callable[[], Any], Callable[[Any], tuple[int, Array]]]]


def other_peers(work: Work, our_leaves: int) -> list[Timing]:
    timings = [_within_limit("YDF CART", "ydf", _ydf, work)]
    if work.is_regression or work.y.max() == 1:
        # LightGBM needs a limit of leaves, and slows with one that is far too high.
        lightgbm = partial(_lightgbm, most_leaves=min(2 * our_leaves, _MOST_LIGHTGBM_LEAVES))
        timings.append(_within_limit("LightGBM, 255 bins", "lightgbm", partial(lightgbm, bins=255), work))
        if len(work.y) * our_leaves <= _MOST_ROWS_BY_LEAVES:
            exact = partial(lightgbm, bins=len(work.y))
            timings.append(_within_limit("LightGBM, a bin for each value", "lightgbm", exact, work))
    if not work.is_regression and work.max_depth is None:
        timings.append(_j48(work))
    return timings


def _ydf(work: Work) -> tuple[Callable[[], Any], Callable[[Any], tuple[int, Array]]]:
    import ydf

    def columns(X: Any) -> dict[str, Array]:
        if isinstance(X, np.ndarray):
            return {f"x{index}": values for index, values in enumerate(X.T)}
        return {
            name: (
                each.astype(object).fillna("").to_numpy("S") if each.dtype == "category" else each.to_numpy()
            )
            for name, each in X.items()
        }

    def judge(model: Any) -> tuple[int, Array]:
        test = columns(work.X_test)
        predicted = model.predict(test) if work.is_regression else model.predict_class(test).astype(int)
        return (model.num_nodes() + 1) // 2, predicted

    ydf.verbose(0)
    learner = ydf.CartLearner(
        label="y",
        task=ydf.Task.REGRESSION if work.is_regression else ydf.Task.CLASSIFICATION,
        max_depth=-1 if work.max_depth is None else work.max_depth + 1,  # it counts the root
        min_examples=1,
        min_vocab_frequency=1,
        validation_ratio=0.0,
        sorting_strategy="PRESORT",
        num_threads=2,
    )
    target = work.y if work.is_regression else work.y.astype(np.int32)
    return partial(learner.train, {**columns(work.X), "y": target}), judge


def _lightgbm(
    work: Work, most_leaves: int, bins: int
) -> tuple[Callable[[], Any], Callable[[Any], tuple[int, Array]]]:
    import lightgbm

    params = {
        "objective": "regression",
        "learning_rate": 1.0,
        "boost_from_average": False,
        "max_depth": work.max_depth or -1,
        "num_leaves": min(most_leaves, 2**work.max_depth) if work.max_depth else most_leaves,
        "max_bin": bins,
        "min_gain_to_split": 1e-9,
        "min_data_in_leaf": 1,
        "min_data_in_bin": 1,
        "min_data_per_group": 1,
        "min_sum_hessian_in_leaf": 0,
        "cat_l2": 0,
        "cat_smooth": 0,
        "histogram_pool_size": 2048,  # MB; it would otherwise keep a histogram for every leaf
        "force_col_wise": True,
        "num_threads": 2,
        "verbosity": -1,
    }

    def fit() -> Any:
        return lightgbm.train(params, lightgbm.Dataset(work.X, work.y), 1, keep_training_booster=True)

    def judge(model: Any) -> tuple[int, Array]:
        answers = model.predict(work.X_test)
        leaves = int(model.feature_importance("split").sum()) + 1
        return leaves, answers if work.is_regression else (answers > 0.5).astype(int)

    return fit, judge


def _within_limit(program: str, module: str, learner: Learner, work: Work) -> Timing:
    """In a process of its own, because only a signal stops a library's native code."""
    if find_spec(module) is None:
        return Timing(program, None, remark="not installed")
    context = get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_measure, args=(program, learner, work, sender))
    process.start()
    process.join()
    if process.exitcode == -signal.SIGALRM:
        return _too_slow(program)
    if process.exitcode:
        return Timing(program, None, remark=f"failed with status {process.exitcode}")
    timing: Timing = receiver.recv()
    return timing


def _measure(program: str, learner: Learner, work: Work, sender: Connection) -> None:
    learner(work.head(500))[0]()
    fit, judge = learner(work)
    model = None

    def limited_fit() -> None:
        nonlocal model
        signal.alarm(LIMIT_SECONDS)
        model = fit()
        signal.alarm(0)

    seconds = steady_time(limited_fit)
    leaves, predicted = judge(model)
    sender.send(Timing(program, seconds, leaves, work.score(predicted)))


def _j48(work: Work) -> Timing:
    def table(X: Any, y: Array) -> Table:
        columns = [
            Column(str(name), "category", each.cat.codes.to_numpy(), tuple(each.cat.categories))
            if each.dtype == "category"
            else Column.of_numbers(str(name), each.to_numpy())
            for name, each in pd.DataFrame(X).items()
        ]
        classes = tuple(map(str, range(int(work.y.max()) + 1)))
        return Table([*columns, Column("y", "category", y.astype(np.int32), classes)])

    if not weka.is_installed():
        return Timing("J48", None, remark="not installed")
    try:
        report = weka.j48(
            table(work.X, work.y), table(work.X_test, work.y_test), weka.UNPRUNED, LIMIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return _too_slow("J48")
    return Timing("J48", report.seconds, report.leaves, f"{report.accuracy:.2%}")


def _too_slow(program: str) -> Timing:
    return Timing(program, None, remark=f"passed the limit of {LIMIT_SECONDS} s")
