"""`auto`: the most accurate tree that we can find within a size a person can read.

A boosted teacher answers the real rows and many invented ones, and a search with lookahead finds the small
tree that repeats it best. Where the teacher does no better than a pruned CART tree, that tree is kept.
"""

import math
from collections.abc import Callable, Container
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from whytree.core.learn.algorithms import cart
from whytree.core.learn.auto.bins import binned
from whytree.core.learn.auto.building import build, on_all_rows
from whytree.core.learn.auto.lessons import lessons_from
from whytree.core.learn.auto.narrowing import WIDE, narrowed, telling_columns, widened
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

# Rows × columns × classes, of which two count as one, as a regression does. More rows are sampled.
TEACHER_BUDGET = 2_000_000
FEWEST_TAUGHT_ROWS = 100
# A sample is worth teaching from if it has this many times as many for each class.
_SAMPLE_MARGIN = 6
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
    if len(whole.data.features.columns) <= WIDE:
        return _fit_narrow(whole, params, placed, n_jobs, progress)
    guide = _grower(whole, params, n_jobs)(Pooled(whole, n_jobs).sample)
    kept = telling_columns(whole, guide, params["max_leaf_nodes"])
    narrow = replace(whole, data=narrowed(whole.data, kept, n_jobs))
    fitted = _fit_narrow(
        narrow, params, [at for at, each in enumerate(kept) if each in placed], n_jobs, progress
    )
    fitted = fitted.translated(
        partial(widened, columns=kept), lambda columns: [columns[each] for each in kept]
    )
    return replace(fitted, rivals=fitted.rivals and replace(fitted.rivals, columns=kept))


def _least_rows(sample: Sample, params: Params) -> int:
    return row_count(params.get("min_samples_leaf") or 1, len(sample.rows))


def _grower(sample: Sample, params: Params, n_jobs: int | None) -> Callable[..., Tree]:
    limits = {"max_depth": params.get("max_depth"), "min_samples_leaf": _least_rows(sample, params)}

    def grow_on(some: Sample, leaves: int = 2 * params["max_leaf_nodes"]) -> Tree:
        settings = check_params("cart", sample.data.task, limits | {"max_leaf_nodes": max(2, leaves)})
        tree = grow(cart.blueprint(some, settings), n_jobs)
        return tree if leaves > 1 else tree.cut(np.ones(tree.n_nodes, bool))

    return grow_on


def _fit_narrow(
    whole: Sample,
    params: Params,
    placed: Container[int],
    n_jobs: int | None,
    progress: Callable[[float], None],
) -> Fitted:
    pooled, most = Pooled(whole, n_jobs), params["max_leaf_nodes"]
    data, sample, seed = whole.data, pooled.sample, params["random_state"]
    least_rows, grow_on = _least_rows(sample, params), _grower(sample, params, n_jobs)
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

    boosted, pupils = None, _within_budget(sample, seed)
    if (no_teacher := _why_no_teacher(sample, pupils)) is None:
        bins = binned(sample, full)
        teacher = Teacher(pupils, bins, seed, n_jobs)
        progress(0.4)

        def boosted(held: HeldOut) -> Array:
            return teacher.answer(bins.codes_of(pooled.pool(held.columns), held.rows))

        is_searched = not (is_exact or params["one_se"] or most > _MOST_SEARCHED_LEAVES)
        if is_searched and teacher.error < _error_on(teacher.folds, sample, tree.n_leaves, grow_on):
            lessons = lessons_from(teacher, pupils, bins, seed, n_jobs)
            progress(0.6)
            fewest = math.ceil(least_rows * len(pupils.rows) / len(sample.rows))
            course = course_of(lessons, bins, sample.data, fewest if params.get("min_samples_leaf") else None)
            root = search(course, most, params.get("max_depth") or UNLIMITED, n_jobs)
            taught = build(root, lessons, bins, pupils)
            if pupils is not sample:
                taught = on_all_rows(*taught, sample, least_rows)
            # What was learnt from a sample has to fit all the rows better than the pruned tree does.
            if pupils is sample or _gained(taught[0], taught[2], most) > tree.gain.sum():
                (full, answers, gain), chosen, report = taught, None, {"pruning": None}
    subtrees = best_subtrees(full, gain, most)

    def of_size(leaves: int) -> Tree:
        is_cut = subtrees(leaves)
        return full.cut(is_cut).answering(replace(full, value=answers).cut(is_cut).value)

    def finished(tree: Tree) -> Tree:
        return whole.observing(made_monotone(data, pooled.spell_out(tree)))

    report["method"] = "taught" if chosen is None else "pruned"
    progress(1.0)
    rivals = Rivals(lambda leaves: finished(of_size(leaves)), boosted, no_teacher, pupils is sample)
    tree = chosen or of_size(most)
    if data.adverse is not None and not is_exact and most <= _MOST_SEARCHED_LEAVES:
        tree = with_round_thresholds(tree, sample, least_rows, placed)
    return Fitted((finished(tree),), report, params, rivals=rivals)


def _gained(tree: Tree, gain: Array, most_leaves: int) -> float:
    return float(tree.cut(best_subtrees(tree, gain, most_leaves)(most_leaves)).gain.sum())


def _cells_per_row(sample: Sample) -> int:
    n_classes = len(sample.data.classes)
    return len(sample.data.features.columns) * (n_classes if n_classes > 2 else 1)


def _within_budget(sample: Sample, seed: int) -> Sample:
    if len(sample.rows) <= (affordable := TEACHER_BUDGET // _cells_per_row(sample)):
        return sample
    return sample.only(np.sort(np.random.RandomState(seed).choice(sample.rows, affordable, replace=False)))


def _why_no_teacher(sample: Sample, pupils: Sample) -> str | None:
    data, n_rows = sample.data, len(sample.rows)
    needed = min(n_rows, FEWEST_TAUGHT_ROWS * max(2, len(data.classes)) * _SAMPLE_MARGIN)
    if len(pupils.rows) < needed:
        size = needed * _cells_per_row(sample)
        return f"rows × columns × classes would have to be {size:,}, over the budget of {TEACHER_BUDGET:,}"
    if n_rows < FEWEST_TAUGHT_ROWS:
        return f"it needs {FEWEST_TAUGHT_ROWS} rows to learn from"
    outcomes = data.outcome[pupils.rows]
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
