"""The boosted model that `auto` learns from, and is measured against."""

import math

import numpy as np

from whytree.core.learn.auto.bins import Bins
from whytree.core.learn.auto.boosting import Booster, ask, boost
from whytree.core.learn.folds import folds
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array
from whytree.core.threads import thread_count, thread_map

# The rounds, and the share of each step that is taken. Constraints leave less to learn.
_PACE, _PACE_UNDER_CONSTRAINTS = (100, 0.1), (60, 0.15)
_FOLDS = 5
# Fewer members are enough where each holds out this many rows.
_HELD_ROWS = 3000
_MOST_MEMBERS = 4
_UNASKED = np.empty((0, 0)), np.empty(0)


class Teacher:
    """A few boosted models, each trained without one fold. The held-out rows choose how many rounds count,
    and give `error`: their weighted sum of squared errors."""

    def __init__(self, sample: Sample, bins: Bins, seed: int, n_jobs: int | None) -> None:
        data, n_rows = sample.data, len(sample.rows)
        self._n_classes = n_classes = len(data.classes)
        # The one output of two classes is the second. More classes are left free.
        turn = 0 if n_classes > 2 else -1 if n_classes and data.adverse == data.classes[0] else 1
        signs = turn * data.signs.astype(np.int64) if len(data.signs) else np.zeros(len(bins.marks), np.int64)
        rounds, rate = _PACE_UNDER_CONSTRAINTS if data.guards_blanks else _PACE
        count = min(_MOST_MEMBERS, -(-_HELD_ROWS * _FOLDS // n_rows))
        self.folds = folds(data, sample.rows, _FOLDS, seed)[:count]
        # Boosting's settings assume weights near 1, and a target that spreads about as far.
        usual, outcomes = sample.weight[sample.rows].mean(), data.outcome[sample.rows]
        self._centre, self._scale = float(outcomes.mean()), float(outcomes.std() or 1)

        def train(place: int) -> tuple[Booster, Array]:
            kept, held = self.folds[place]
            truth, weight = self._truth(data.outcome[kept]), sample.weight[kept] / usual
            member = Booster.empty(self._start(truth, weight), len(signs), rounds, bool(n_classes))
            by_column = np.ascontiguousarray(bins.codes[kept].T)
            boost(member, by_column, truth, weight, bins.is_category, signs, rate, seed + place)
            unseen = self._truth(data.outcome[held]), sample.weight[held]
            return member, ask(member, bins.codes[held], rounds, *unseen)[1]

        threads = thread_count(n_jobs, n_rows * len(signs) * rounds)
        self.members, errors = zip(*thread_map(train, range(count), threads), strict=True)
        by_round = np.sum(errors, axis=0) * {0: self._scale**2, 2: 2}.get(n_classes, 1)
        self._rounds = int(np.argmin(by_round)) + 1
        self.error = float(by_round.min())

    def answer(self, codes: Array) -> Array:
        """Per row of bins, the class probabilities or the one number."""
        return np.asarray(np.mean([self.answer_of(member, codes) for member in self.members], axis=0))

    def answer_of(self, member: Booster, codes: Array) -> Array:
        answers, _ = ask(member, np.ascontiguousarray(codes), self._rounds, *_UNASKED)
        if not self._n_classes:
            return np.asarray(answers * self._scale + self._centre)
        return np.hstack((1 - answers, answers)) if self._n_classes == 2 else answers

    def _truth(self, outcomes: Array) -> Array:
        if not self._n_classes:
            return np.asarray((outcomes[:, None] - self._centre) / self._scale)
        return (outcomes[:, None] == np.arange(self._n_classes == 2, self._n_classes)).astype(np.float64)

    def _start(self, truth: Array, weight: Array) -> Array:
        sums, whole = (truth * weight[:, None]).sum(axis=0).tolist(), float(weight.sum())
        if not self._n_classes:
            return np.array(sums) / whole
        rest = max(0.0, whole - sums[0]) if self._n_classes == 2 else whole
        return np.array([math.log((each + 0.5) / (rest + 0.5)) for each in sums])
