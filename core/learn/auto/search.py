"""Chooses each split by looking ahead: a short list of cuts is tried, each with a greedy subtree below it."""

import heapq
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import numpy as np

from whytree.core.learn.auto.bins import MISSING_BIN, Bins
from whytree.core.learn.auto.disorder import cost_of_order
from whytree.core.learn.auto.kernels import (
    REAL,
    TARGET,
    Course,
    best_cuts,
    boxes_of_sides,
    divide,
    histogram_of,
    try_cuts,
)
from whytree.core.learn.auto.lessons import Lessons
from whytree.core.learn.training_data import TrainingData
from whytree.core.table.table import Array
from whytree.core.threads import pieces, thread_count, thread_map

# Among few real rows, a wider search finds only more of their accidents.
_FEWEST_TRIED_COLUMNS, _TRIED_COLUMNS, _ROWS_PER_FURTHER_COLUMN = 6, 12, 2000
# The best third of those columns also offer the cuts that part the weight at these shares.
_AIMS = np.array([0.15, 0.3, 0.5, 0.7, 0.85])
# Constraints rule out many cuts and merge some leaves, so more are tried, and a leaf comes cheaper.
_VARIED_UNDER_CONSTRAINTS, _PRICE_UNDER_CONSTRAINTS = 7, 0.7
# Nodes are grown well past the point where they pay, and the best subtree is chosen afterwards.
_OVERGROWN = 0.45
_FEWEST_REAL = 3
# Under constraints, one more feature in everybody's rule has to gain as much as this many leaves do.
_LEAVES_PER_FEATURE = 3.0

_Cut = tuple[int, int, float]  # Its column, mask and gain.
_Leaves = tuple[Array, Array]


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
    sums = np.column_stack(
        (lessons.weight, is_real, np.zeros(len(is_real)), lessons.weight[:, None] * lessons.target)
    )
    risk, risk_sign = TARGET, 0
    if data.guards_blanks and data.adverse is not None:
        adverse = data.classes.index(data.adverse)
        # Of two classes, the one target is the second.
        risk, risk_sign = (TARGET + adverse, 1) if len(data.classes) > 2 else (TARGET, 2 * adverse - 1)
    fewest = (least_rows or _FEWEST_REAL) - 0.5
    n_bins = np.array([len(marks) + 1 for marks in bins.marks]).clip(max=MISSING_BIN)
    first_cell = np.concatenate(([0], np.cumsum(n_bins + 1)))
    cells = np.minimum(lessons.codes, n_bins.astype(np.uint8)) + first_cell[:-1].astype(np.uint16)
    by_column = np.ascontiguousarray(lessons.codes.T)
    return Course(cells, by_column, first_cell, sums, bins.is_category, fewest, data.signs, risk, risk_sign)


def search(course: Course, most_leaves: int, most_depth: int, n_jobs: int | None) -> Fork:
    """The root of a tree that is larger than wanted."""
    root = Fork(np.arange(len(course.sums), dtype=np.uint32))
    histogram = histogram_of(course, root.rows)
    price = _price_of_a_leaf(course, root.rows, histogram, most_leaves)
    price *= _PRICE_UNDER_CONSTRAINTS if course.risk_sign else 1
    pending = [(root, histogram, np.full(len(course.by_column), ~np.uint64(0)), most_depth)]
    # The subtree that is expected below each node not yet split: its leaves' boxes and sums.
    expected: dict[Fork, _Leaves] = {}
    breadth = _breadth(course)
    while pending:
        fork, histogram, box, depth = pending.pop()
        cuts = _short_list(course, histogram, *breadth)[: None if depth > 1 else depth]
        if not cuts or cuts[0][2] <= price * _OVERGROWN:
            continue
        trial = partial(_try, course, fork.rows, histogram, box, price, depth - 1)
        threads = thread_count(n_jobs, len(fork.rows) * len(box))
        tried = thread_map(trial, [cuts[part] for part in pieces(len(cuts), threads)], threads)
        trials = [each for part in tried for each in part]
        expected.pop(fork, None)
        best = _best(course, trials, list(expected.values()), price * _LEAVES_PER_FEATURE)
        fork.column, fork.mask, fork.gain = cuts[best]
        first, first_histogram, second, second_histogram = divide(
            course, fork.rows, histogram, fork.column, np.uint64(fork.mask)
        )
        fork.sides = [Fork(first), Fork(second)]
        expected |= zip(fork.sides, trials[best][1], strict=True)
        boxes = boxes_of_sides(course, box, fork.column, np.uint64(fork.mask))
        pending += zip(fork.sides, (first_histogram, second_histogram), boxes, [depth - 1] * 2, strict=True)
    return root


def _try(
    course: Course, rows: Array, histogram: Array, box: Array, price: float, depth: int, cuts: list[_Cut]
) -> list[tuple[float, list[_Leaves]]]:
    """Each cut's worth with a greedy subtree on each side, and those subtrees."""
    columns, masks, gains = zip(*cuts, strict=True)
    below = try_cuts(
        course, rows, histogram, box, price, depth, np.array(columns), np.array(masks, np.uint64)
    )
    return [
        (gain + first[0] + second[0], [first[1:], second[1:]])
        for gain, first, second in zip(gains, below[::2], below[1::2], strict=True)
    ]


def _best(
    course: Course, trials: list[tuple[float, list[_Leaves]]], elsewhere: list[_Leaves], per_feature: float
) -> int:
    """The trial of most worth, once the whole tree's leaves are put in order and its long rules paid for."""
    by_worth = np.argsort([-worth for worth, _ in trials], kind="stable").tolist()
    best: int = by_worth[0]
    if not course.risk_sign or course.sums.shape[1] > TARGET + 1:
        return best
    most = -np.inf
    for at in by_worth:
        worth, own = trials[at]
        if worth <= most:
            break
        boxes, sums = map(np.concatenate, zip(*elsewhere, *own, strict=True))
        weight = np.maximum(sums[:, 0], 1e-12)
        worth -= cost_of_order(boxes, weight, course.risk_sign * sums[:, 1] / weight, course.signs)
        worth -= per_feature * _mean_features(boxes, sums[:, 0])
        if worth > most:
            best, most = at, worth
    return best


def _mean_features(boxes: Array, weight: Array) -> float:
    """How many features a row's rule names."""
    return float(np.average((boxes != ~np.uint64(0)).sum(axis=1), weights=weight))


def _breadth(course: Course) -> tuple[int, int]:
    """How many columns offer their best cut, and how many of those offer others too."""
    if course.risk_sign:
        return _TRIED_COLUMNS, _VARIED_UNDER_CONSTRAINTS
    further = int(course.sums[:, REAL].sum()) // _ROWS_PER_FURTHER_COLUMN
    tried = min(_TRIED_COLUMNS, _FEWEST_TRIED_COLUMNS + further)
    return tried, tried // 3


def _short_list(course: Course, histogram: Array, tried: int, varied: int) -> list[_Cut]:
    """Columns, masks and gains, the greatest gain first."""
    gains, masks = best_cuts(course, histogram, _AIMS)
    columns = np.argsort(-gains[:, 0], kind="stable")[:tried].tolist()
    places = [(each, 0) for each in columns]
    places += [(each, 1 + aim) for each in columns[:varied] for aim in range(len(_AIMS))]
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
