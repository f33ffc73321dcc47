"""Chooses each split by looking ahead: a short list of cuts is tried, each with a greedy subtree below it."""

import heapq
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from whytree.core.learn.auto.bins import Bins
from whytree.core.learn.auto.kernels import TARGET, Course, best_cuts, divide, greedy_worth, histogram_of
from whytree.core.learn.auto.lessons import Lessons
from whytree.core.learn.training_data import TrainingData
from whytree.core.table.table import Array
from whytree.core.threads import thread_count, thread_map

_TRIED_COLUMNS = 12
# The best few columns also offer the cuts that part the weight at these shares.
_VARIED_COLUMNS = 4
_AIMS = np.array([0.15, 0.3, 0.5, 0.7, 0.85])
# Nodes are grown well past the point where they pay, and the best subtree is chosen afterwards.
_OVERGROWN = 0.3
_FEWEST_REAL = 3


@dataclass(eq=False)
class Fork:
    """A node that the search reached. It is a leaf until it has `sides`."""

    rows: Array
    column: int = -1
    mask: int = 0
    gain: float = 0.0
    sides: list["Fork"] = field(default_factory=list)


def course_of(lessons: Lessons, bins: Bins, data: TrainingData, least_rows: int | None) -> Course:
    is_real = np.arange(len(lessons.weight)) < lessons.n_real
    sums = np.column_stack((lessons.weight, is_real, lessons.weight[:, None] * lessons.target))
    risk, risk_sign = TARGET, 0
    if data.guards_blanks and data.adverse is not None:
        adverse = data.classes.index(data.adverse)
        # Of two classes, the one target is the second.
        risk, risk_sign = (TARGET + adverse, 1) if len(data.classes) > 2 else (TARGET, 2 * adverse - 1)
    fewest = (least_rows or _FEWEST_REAL) - 0.5
    return Course(lessons.codes, sums, bins.is_category, fewest, data.signs, risk, risk_sign)


def search(course: Course, most_leaves: int, most_depth: int, n_jobs: int | None) -> Fork:
    """The root of a tree that is larger than wanted."""
    root = Fork(np.arange(len(course.sums), dtype=np.uint32))
    histogram = histogram_of(course, root.rows)
    price = _price_of_a_leaf(course, root.rows, histogram, most_leaves)
    pending = [(root, histogram, most_depth)]
    while pending:
        fork, histogram, depth = pending.pop()
        cuts = _short_list(course, histogram)[: None if depth > 1 else depth]
        if not cuts or cuts[0][2] <= price * _OVERGROWN:
            continue

        def worth(
            cut: tuple[int, int, float],
            fork: Fork = fork,
            histogram: Array = histogram,
            below: int = depth - 1,
        ) -> float:
            sides = divide(course, fork.rows, histogram, cut[0], np.uint64(cut[1]))
            return (
                cut[2]
                + greedy_worth(course, *sides[:2], price, below)
                + greedy_worth(course, *sides[2:], price, below)
            )

        worths = thread_map(worth, cuts, thread_count(n_jobs, len(fork.rows) * len(histogram)))
        fork.column, fork.mask, fork.gain = cuts[int(np.argmax(worths))]
        first, first_histogram, second, second_histogram = divide(
            course, fork.rows, histogram, fork.column, np.uint64(fork.mask)
        )
        fork.sides = [Fork(first), Fork(second)]
        pending += zip(fork.sides, (first_histogram, second_histogram), [depth - 1] * 2, strict=True)
    return root


def _short_list(course: Course, histogram: Array) -> list[tuple[int, int, float]]:
    """Columns, masks and gains, the greatest gain first."""
    gains, masks = best_cuts(course, histogram, _AIMS)
    columns = np.argsort(-gains[:, 0], kind="stable")[:_TRIED_COLUMNS].tolist()
    places = [(each, 0) for each in columns]
    places += [(each, 1 + aim) for each in columns[:_VARIED_COLUMNS] for aim in range(len(_AIMS))]
    return list(dict.fromkeys((at[0], int(masks[at]), float(gains[at])) for at in places if gains[at] > 0))


def _price_of_a_leaf(course: Course, rows: Array, histogram: Array, most_leaves: int) -> float:
    """What a split gains in a best-first greedy tree of about the size wanted."""
    waiting: list[tuple[float, int, Array, Array, int, np.uint64]] = []
    taken: list[float] = []
    arrivals, fresh = count(), [(rows, histogram)]
    while len(taken) < most_leaves * 5 // 4:
        for rows, histogram in fresh:
            gains, masks = best_cuts(course, histogram, _AIMS[:0])
            column = int(np.argmax(gains))
            if gains[column, 0] > 0:
                heapq.heappush(
                    waiting, (-gains[column, 0], next(arrivals), rows, histogram, column, masks[column, 0])
                )
        if not waiting:
            break
        loss, _, rows, histogram, column, mask = heapq.heappop(waiting)
        taken.append(-loss)
        sides = divide(course, rows, histogram, column, mask)
        fresh = [sides[:2], sides[2:]]
    return float(max(np.median(taken[len(taken) * 3 // 5 :]), sum(taken) * 1e-4)) if taken else np.inf
