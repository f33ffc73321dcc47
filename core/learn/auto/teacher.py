"""The boosted model that `auto` learns from, and is measured against."""

from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.learn.auto.bins import MISSING_BIN, Bins
from whytree.core.learn.folds import folds
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array
from whytree.core.threads import thread_count, thread_map

_SETTINGS = {
    "max_iter": 100,
    "learning_rate": 0.1,
    "max_leaf_nodes": 15,
    "min_samples_leaf": 10,
    "max_features": 0.3,
    "l2_regularization": 3.0,
    "early_stopping": False,
}
# Constraints leave less to learn, and the search under them takes longer.
_UNDER_CONSTRAINTS = {"max_iter": 60, "learning_rate": 0.15}
_LOG2_E = 1.4426950408889634
_FOLDS = 5
# Fewer members are enough where each holds out this many rows.
_HELD_ROWS = 3000
_MOST_MEMBERS = 4


class Teacher:
    """A few of scikit-learn's boosted models, each trained without one fold. The held-out rows choose how
    many rounds count, and give `error`: their weighted sum of squared errors."""

    def __init__(self, sample: Sample, bins: Bins, seed: int, n_jobs: int | None) -> None:
        data, n_rows = sample.data, len(sample.rows)
        self._n_classes, self._is_category = len(data.classes), bins.is_category
        # scikit-learn constrains the second of two classes, and none of more.
        turn = -1 if data.classes and data.adverse == data.classes[0] else 1
        self._signs = (turn * data.signs).tolist() if data.signs.any() and self._n_classes < 3 else None
        self._settings = _SETTINGS | (_UNDER_CONSTRAINTS if data.guards_blanks else {})
        count = min(_MOST_MEMBERS, -(-_HELD_ROWS * _FOLDS // n_rows))
        self.folds = folds(data, sample.rows, _FOLDS, seed)[:count]
        truth = np.eye(self._n_classes)[data.outcome] if data.classes else data.outcome[:, None]
        # Boosting works in float32, and its settings assume weights near 1.
        weight = sample.weight / sample.weight[sample.rows].mean()
        outcomes = data.outcome[sample.rows]
        self._centre, self._scale = float(outcomes.mean()), float(outcomes.std() or 1)
        target = data.outcome if data.classes else (data.outcome - self._centre) / self._scale

        def train(fold: tuple[Array, Array]) -> tuple[Any, list[float]]:
            kept, held = fold
            with _one_thread():
                member = self._new_member(seed)
                weights = None if (weight[kept] == 1).all() else weight[kept]
                numbers = _numbers(bins.codes[kept])
                # scikit-learn cannot bin a column that has no value. A constant says as little.
                numbers[:, np.isnan(numbers).all(axis=0)] = 0
                member.fit(numbers, target[kept], sample_weight=weights)
                stages = (self._answers(member, each) for each in _stages(member, bins.codes[held]))
                return member, [
                    dot(sample.weight[held], ((each - truth[held]) ** 2).sum(axis=1)) for each in stages
                ]

        self.members, errors = zip(
            *thread_map(train, self.folds, thread_count(n_jobs, n_rows * len(bins.marks))), strict=True
        )
        by_round = np.sum(errors, axis=0)
        self._last_round = int(np.argmin(by_round))
        self.error = float(by_round[self._last_round])

    def answer(self, codes: Array) -> Array:
        """Per row of bins, the class probabilities or the one number."""
        return np.asarray(np.mean([self.answer_of(member, codes) for member in self.members], axis=0))

    def answer_of(self, member: Any, codes: Array) -> Array:
        with _one_thread():
            return self._answers(member, next(islice(_stages(member, codes), self._last_round, None)))

    def _new_member(self, seed: int) -> Any:
        # Imported late, because it takes longer than a small training does.
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = HistGradientBoostingClassifier if self._n_classes else HistGradientBoostingRegressor
        return kind(
            **self._settings,
            categorical_features=self._is_category,
            monotonic_cst=self._signs,
            random_state=seed,
        )

    def _answers(self, member: Any, raw: Array) -> Array:
        from scipy.special import exp2  # Unlike NumPy's exponential, it rounds alike on every processor.

        if not self._n_classes:
            return np.asarray(raw[:, None] * self._scale + self._centre)
        raw = raw.reshape(len(raw), -1)
        if raw.shape[1] == 1:
            raw = np.hstack((np.zeros_like(raw), raw))[:, : len(member.classes_)]
        odds = exp2((raw - raw.max(axis=1, keepdims=True)) * _LOG2_E)
        answers = np.zeros((len(raw), self._n_classes))
        answers[:, member.classes_] = odds / odds.sum(axis=1, keepdims=True)
        return answers


def _stages(member: Any, codes: Array) -> Any:
    return getattr(member, "staged_decision_function", member.staged_predict)(_numbers(codes))


def _numbers(codes: Array) -> Array:
    return np.where(codes == MISSING_BIN, np.nan, codes)


def _one_thread() -> Any:
    """OpenMP would sum in an order that depends on the cores, and so would the tree."""
    return _openmp().limit(limits=1)


@cache
def _openmp() -> Any:
    import sklearn.ensemble  # noqa: F401  Only a library that is loaded can be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
