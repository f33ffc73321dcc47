"""What the search learns from: real and invented rows, with the teacher's answers."""

from dataclasses import dataclass

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.learn.auto.bins import Bins
from whytree.core.learn.auto.teacher import Teacher
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array
from whytree.core.threads import thread_count, thread_map

# Invented rows for each real one, and the most rows in all. Constraints leave fewer good cuts to be found.
_SIZES, _SIZES_UNDER_CONSTRAINTS = (12, 25_000), (30, 60_000)
_FEWEST_INVENTED = 8000
_MOST_CELLS = 2_000_000
# The real rows' share of the weight is a half when there are this many.
_EVEN_ROWS = 10_000
_EVEN_ROWS_UNDER_CONSTRAINTS = 4000  # Leaves then rest on more real rows, and need fewer invented ones.
# A teacher that leaves this share of the variance unexplained has a noisy table.
_NOISY = 0.3
_DENSITY_STEPS = 32


@dataclass(frozen=True, eq=False)
class Lessons:
    """The sample's rows come first."""

    codes: Array
    weight: Array
    answers: Array
    target: Array  # the answers, on the scale where the search measures its error
    n_real: int


def lessons_from(teacher: Teacher, sample: Sample, bins: Bins, seed: int, n_jobs: int | None) -> Lessons:
    """An invented row takes each value from one of two real rows. That fills the space between them, so
    that a small leaf is placed by what the teacher knows and not by a handful of labels."""
    real, random = bins.codes[sample.rows], np.random.RandomState(seed)
    (n_real, n_columns), n_classes = real.shape, len(sample.data.classes)
    per_row, most_rows = _SIZES_UNDER_CONSTRAINTS if sample.data.guards_blanks else _SIZES
    affordable = min(most_rows, _MOST_CELLS // (n_columns * max(1, n_classes - 1)))
    n_invented = max(
        len(teacher.members),
        min(per_row * n_real, max(affordable - n_real, min(affordable, _FEWEST_INVENTED))),
    )
    first, second = np.arange(n_invented) % n_real, random.randint(n_real, size=n_invented)
    invented = np.where(
        random.randint(2, size=(n_invented, n_columns), dtype=bool), real[first], real[second]
    )

    # One member answers each invented row. A leaf averages many, and so has them all at the price of one.
    shares = zip(teacher.members, np.array_split(invented, len(teacher.members)), strict=True)
    threads = thread_count(n_jobs, invented.size)
    parts = thread_map(lambda share: teacher.answer_of(*share), shares, threads)
    answers = np.concatenate([teacher.answer(real), *parts])

    weight = sample.weight[sample.rows] / sample.weight[sample.rows].mean()
    outcomes = sample.data.outcome[sample.rows]
    truth = np.eye(n_classes)[outcomes] if n_classes else outcomes[:, None]
    variance = float(dot(weight, ((truth - np.average(truth, axis=0, weights=weight)) ** 2).sum(axis=1)))
    noise = float(dot(weight, ((answers[:n_real] - truth) ** 2).sum(axis=1))) / variance
    # Invented rows are often unlike real ones. They count for less where the real ones are many, or clean.
    even = _EVEN_ROWS_UNDER_CONSTRAINTS if sample.data.guards_blanks else _EVEN_ROWS
    trust = min(n_invented, even * min(1.0, noise / _NOISY) ** 2)
    weight = np.concatenate((weight, weight[first] * trust / n_invented))
    return Lessons(np.concatenate((real, invented)), weight, answers, _target(answers, weight), n_real)


def _target(answers: Array, weight: Array) -> Array:
    if answers.shape[1] > 2:
        return answers
    values = answers[:, -1]
    if answers.shape[1] == 2:
        # An error costs AUC in proportion to the rows that it jumps over, so the scale is stretched where
        # the rows crowd: by the root of their density, as the search squares its errors.
        steps = np.unique(np.quantile(values, np.linspace(0, 1, _DENSITY_STEPS + 1)))
        values = np.interp(values, steps, np.concatenate(([0], np.cumsum(np.sqrt(np.diff(steps))))))
    return np.asarray((values - np.average(values, weights=weight))[:, None] / (values.std() or 1))
