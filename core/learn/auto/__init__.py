"""`auto`: the most accurate tree that we can find within a size a person can read.

A boosted teacher answers the real rows and many invented ones, and a search with lookahead finds the small
tree that repeats it best. Where the teacher does no better than a pruned CART tree, that tree is kept.
"""

from collections.abc import Callable, Container
from dataclasses import replace
from typing import Any

import numpy as np

from whytree.core.learn.algorithms import cart
from whytree.core.learn.auto.bins import binned
from whytree.core.learn.auto.building import build
from whytree.core.learn.auto.lessons import lessons_from
from whytree.core.learn.auto.pooling import Pooled
from whytree.core.learn.auto.rounding import with_round_thresholds
from whytree.core.learn.auto.search import course_of, search
from whytree.core.learn.auto.sizing import best_subtrees
from whytree.core.learn.auto.smoothing import shrunk
from whytree.core.learn.auto.teacher import Teacher
from whytree.core.learn.grower import UNLIMITED, grow
from whytree.core.learn.monotone import made_monotone
from whytree.core.learn.params import Params, check_params, row_count
from whytree.core.learn.pruning.cost_complexity import prune_by_cross_validation
from whytree.core.learn.pruning.held_out import node_errors
from whytree.core.learn.training_data import Fitted, HeldOut, Rivals, Sample
from whytree.core.table.table import Array
from whytree.core.tree.tree import Tree

# Rows × columns × classes. A regression counts as one class.
TEACHER_BUDGET = 20_000_000
FEWEST_TAUGHT_ROWS = 100
_MOST_SEARCHED_LEAVES = 256
# A tree that makes no error is believed if it has this many rows to a leaf.
_CONVINCING_ROWS = 10


def fit_auto(
    whole: Sample,
    params: Params,
    placed: Container[int],
    n_jobs: int | None,
    progress: Callable[[float], None],
) -> Fitted:
    """The columns that are `placed` stand for categories."""
    pooled, most = Pooled(whole, n_jobs), params["max_leaf_nodes"]
    data, sample, seed = whole.data, pooled.sample, params["random_state"]
    depth, least = params.get("max_depth"), params.get("min_samples_leaf")
    least_rows = row_count(least or 1, len(sample.rows))
    limits = {"max_depth": depth, "min_samples_leaf": least_rows}

    def grow_on(some: Sample, leaves: int = 2 * most) -> Tree:
        settings = check_params("cart", sample.data.task, limits | {"max_leaf_nodes": max(2, leaves)})
        tree = grow(cart.blueprint(some, settings), n_jobs)
        return tree if leaves > 1 else tree.cut(np.ones(tree.n_nodes, bool))

    full = grow_on(sample)
    tree, pruning = prune_by_cross_validation(
        full, grow_on, sample, one_se=params["one_se"], max_leaves=most, seed=seed
    )
    report: dict[str, Any] = {
        "pruning": {"method": "cost_complexity", "leaves_removed": full.n_leaves - tree.n_leaves, **pruning}
    }
    is_exact = not tree.impurity[tree.is_leaf].any() and len(sample.rows) >= _CONVINCING_ROWS * tree.n_leaves
    answers, gain = full.value if is_exact else shrunk(full), full.gain
    chosen: Tree | None = tree if is_exact else tree.answering(shrunk(tree))
    progress(0.1)

    boosted = None
    if (no_teacher := _why_no_teacher(sample)) is None:
        bins = binned(sample, full)
        teacher = Teacher(sample, bins, seed, n_jobs)
        progress(0.4)

        def boosted(held: HeldOut) -> Array:
            return teacher.answer(bins.codes_of(pooled.pool(held.columns), held.rows))

        is_searched = not (is_exact or params["one_se"] or most > _MOST_SEARCHED_LEAVES)
        if is_searched and teacher.error < _error_on(teacher.folds, sample, tree.n_leaves, grow_on):
            lessons = lessons_from(teacher, sample, bins, seed, n_jobs)
            progress(0.6)
            course = course_of(lessons, bins, sample.data, least_rows if least else None)
            root = search(course, most, depth or UNLIMITED, n_jobs)
            full, answers, gain = build(root, lessons, bins, sample)
            chosen, report = None, {"pruning": None}
    subtrees = best_subtrees(full, gain, most)

    def of_size(leaves: int) -> Tree:
        is_cut = subtrees(leaves)
        return full.cut(is_cut).answering(replace(full, value=answers).cut(is_cut).value)

    def finished(tree: Tree) -> Tree:
        return whole.observing(made_monotone(data, pooled.spell_out(tree)))

    report["method"] = "taught" if chosen is None else "pruned"
    progress(1.0)
    rivals = Rivals(lambda leaves: finished(of_size(leaves)), boosted, no_teacher)
    tree = chosen or of_size(most)
    if data.adverse is not None and not is_exact and most <= _MOST_SEARCHED_LEAVES:
        tree = with_round_thresholds(tree, sample, least_rows, placed)
    return Fitted((finished(tree),), report, params, rivals=rivals)


def _why_no_teacher(sample: Sample) -> str | None:
    data, n_rows = sample.data, len(sample.rows)
    size = n_rows * len(data.features.columns) * max(1, len(data.classes))
    if size > TEACHER_BUDGET:
        return f"rows × columns × classes is {size:,}, over the budget of {TEACHER_BUDGET:,}"
    if n_rows < FEWEST_TAUGHT_ROWS:
        return f"it needs {FEWEST_TAUGHT_ROWS} rows to learn from"
    outcomes = data.outcome[sample.rows]
    return "the target never varies" if outcomes.min() == outcomes.max() else None


def _error_on(
    folds: list[tuple[Array, Array]], sample: Sample, leaves: int, grow_on: Callable[[Sample, int], Tree]
) -> float:
    """What the teacher's `error` would be for a CART tree of that size."""
    error = 0.0
    for kept, held in folds:
        tree = grow_on(sample.only(kept), leaves)
        tree = replace(tree, value=shrunk(tree))
        error += node_errors(tree, HeldOut.of(sample.only(held)), count_mistakes=False)[tree.is_leaf].sum()
    return error
