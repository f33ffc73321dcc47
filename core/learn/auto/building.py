"""Turns what the search found into an ordinary tree, whose counts are those of the real rows."""

from typing import Any

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.learn.auto.bins import MISSING_BIN, Bins
from whytree.core.learn.auto.lessons import Lessons
from whytree.core.learn.auto.search import Fork
from whytree.core.learn.recounting import recounted
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array
from whytree.core.tree.tree import LEAF, NO_PARENT, PRESENCE, Tree, route_arrays

# The teacher's answer for a node counts as this many rows beside the node's own labels.
_TEACHER_ROWS = 60
_TEACHER_ROWS_UNDER_CONSTRAINTS = 150  # The teacher obeys them, and the labels do not.


def build(root: Fork, lessons: Lessons, bins: Bins, sample: Sample) -> tuple[Tree, Array, Array]:
    """The tree as the real rows have it, what each node should answer, and what each split gained."""
    nodes: list[dict[str, float]] = []
    routes, values, answers, gains = [], [], [], []
    pending = [(root, NO_PARENT)]
    credit = _TEACHER_ROWS_UNDER_CONSTRAINTS if sample.data.guards_blanks else _TEACHER_ROWS
    while pending:
        fork, parent = pending.pop()
        real = fork.rows[fork.rows < lessons.n_real]
        value, counts = _observed(sample, sample.rows[real])
        taught = np.average(lessons.answers[fork.rows], axis=0, weights=lessons.weight[fork.rows])
        test, own_routes, sides = _test(fork, lessons, bins)
        pending += [(side, len(nodes)) for side in reversed(sides)]
        nodes.append({"parent": parent, **counts, **test})
        routes.append(own_routes)
        values.append(value)
        answers.append((len(real) * value + credit * taught) / (len(real) + credit))
        gains.append(fork.gain)
    types = {"parent": np.int32, "feature": np.int32, "missing_branch": np.int32, "saw_missing": np.bool_}
    arrays: dict[str, Any] = {
        name: np.array([node[name] for node in nodes], types.get(name, np.float64)) for name in nodes[0]
    }
    return Tree(**arrays, **route_arrays(routes), value=np.array(values)), np.array(answers), np.array(gains)


def on_all_rows(
    tree: Tree, answers: Array, gains: Array, sample: Sample, least_rows: int
) -> tuple[Tree, Array, Array]:
    """What `build` gave for some of the rows, with the counts of all. A split that leaves too few goes."""
    counted = recounted(tree, sample)
    known = (counted.samples - tree.samples)[:, None]
    answers = (known * counted.value + _TEACHER_ROWS * answers) / (known + _TEACHER_ROWS)
    is_thin = np.bincount(tree.parent[1:], counted.samples[1:] < least_rows, tree.n_nodes) > 0
    return counted, answers, np.where(is_thin, -np.inf, gains)


def _observed(sample: Sample, rows: Array) -> tuple[Array, dict[str, float]]:
    data, weight = sample.data, sample.weight[rows]
    outcome = data.outcome[rows]
    if data.classes:
        value = np.bincount(outcome, weight, len(data.classes)) / weight.sum()
        impurity = dot(value, 1 - value)
    else:
        value = np.array([np.average(outcome, weights=weight)])
        impurity = np.average((outcome - value) ** 2, weights=weight)
    return value, {"samples": len(rows), "weight": weight.sum(), "impurity": impurity}


def _test(fork: Fork, lessons: Lessons, bins: Bins) -> tuple[dict[str, float], dict[int, int], list[Fork]]:
    """The node's test, its routes, and its sides in the order of their branches."""
    test = {"feature": LEAF, "threshold": np.nan, "missing_branch": 0, "saw_missing": False}
    if not fork.sides:
        return test, {}, []
    marks = bins.marks[fork.column]
    occurring = [np.unique(lessons.codes[side.rows, fork.column]) for side in fork.sides]
    order = slice(None, None, 1 if occurring[0][0] < occurring[1][0] else -1)
    sides, (low, high) = fork.sides[order], occurring[order]
    real = [side.rows[side.rows < lessons.n_real] for side in sides]
    has_missing = [low[-1] == MISSING_BIN, high[-1] == MISSING_BIN]
    is_second_heavier = lessons.weight[real[1]].sum() >= lessons.weight[real[0]].sum()
    test["feature"] = fork.column
    test["missing_branch"] = int(has_missing[1] if any(has_missing) else is_second_heavier)
    test["saw_missing"] = bool((lessons.codes[np.concatenate(real), fork.column] == MISSING_BIN).any())
    low, high = low[low != MISSING_BIN], high[high != MISSING_BIN]
    routes: dict[int, int] = {}
    if not len(high):
        test["threshold"] = PRESENCE
    elif bins.is_category[fork.column]:
        routes = dict.fromkeys(marks[low].tolist(), 0) | dict.fromkeys(marks[high].tolist(), 1)
    else:
        test["threshold"] = marks[(int(low[-1]) + int(high[0]) - 1) // 2]
    return test, routes, sides
