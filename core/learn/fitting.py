"""Runs one algorithm, with its pruning, on some rows of the training data."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from whytree.core.learn.algorithms import BLUEPRINTS
from whytree.core.learn.auto import fit_auto
from whytree.core.learn.bagging import bag
from whytree.core.learn.constraints import constrain
from whytree.core.learn.grower import grow
from whytree.core.learn.monotone import made_monotone
from whytree.core.learn.params import Params, check_params
from whytree.core.learn.pruning import grow_and_prune, trees_needed
from whytree.core.learn.scorecard import fit_scorecard
from whytree.core.learn.training_data import Fitted, HeldOut, Sample, TrainingData
from whytree.core.table.table import Array
from whytree.core.threads import thread_count, thread_map
from whytree.core.tree.directions import Directions
from whytree.core.tree.model import Task
from whytree.core.tree.tree import Tree


@dataclass
class DeepTrees:
    """Trees kept for fits that differ only in depth and pruning. A node's split does not depend on the
    limit of depth, so a deep tree cut back is the shallow tree."""

    max_depth: int | None
    grown: dict[tuple[bytes, int], Tree] = field(default_factory=dict)


def fit(
    data: TrainingData,
    rows: Array,
    algorithm: str,
    params: Params,
    n_jobs: int | None = None,
    progress: Callable[[float], None] = lambda done: None,
    *,
    prune_rows: HeldOut | None = None,
    deep_trees: DeepTrees | None = None,
    known: Directions | None = None,
) -> Fitted:
    """`params` are complete and checked. `progress` hears what share of the work is done."""
    held = constrain(data.sample(rows, params.get("class_weight")), algorithm, params, known)
    placing = held.placing

    if algorithm == "auto" and params["prune"] == "cost_complexity":
        fitted = fit_auto(held.sample, held.params, placing.places.keys(), n_jobs, progress)
    elif algorithm == "scorecard":
        fitted = fit_scorecard(held.sample, held.params, n_jobs, progress)
    else:
        for_pruning = prune_rows and replace(prune_rows, columns=placing.columns(prune_rows.columns))
        fitted = _fit_plainly(held.sample, algorithm, held.params, n_jobs, progress, for_pruning, deep_trees)
    return replace(
        fitted.translated(placing.spell_out, placing.columns), params=params, directions=held.directions
    )


def _fit_plainly(
    sample: Sample,
    algorithm: str,
    params: Params,
    n_jobs: int | None,
    progress: Callable[[float], None],
    prune_rows: HeldOut | None,
    deep_trees: DeepTrees | None,
) -> Fitted:
    data, rows = sample.data, sample.rows
    if algorithm == "auto":
        deep_trees = None  # Its depth is settled for each fit.
    builder, settings = builder_of(algorithm, data.task, params)
    grown, needed = count(1), params.get("n_estimators", 1) * trees_needed(settings)

    def fit_tree(own_sample: Sample, own: Params, threads: int | None) -> Fitted:
        def grow_on(some: Sample) -> Tree:
            tree = _grow(builder, some, own, threads, deep_trees)
            progress(next(grown) / needed)
            return tree

        tree, pruning = grow_and_prune(own_sample, own, grow_on, prune_rows)
        return Fitted((sample.observing(made_monotone(data, tree)),), {"pruning": pruning}, params)

    if algorithm != "forest":
        return fit_tree(sample, settings, n_jobs)
    out_of_bag = np.zeros((params["n_estimators"], len(data.target)), bool)
    out_of_bag[:, sample.rows] = True

    def fit_bag(index: int) -> Fitted:
        bagged, own = bag(sample, params, index)
        out_of_bag[index, bagged.rows] = False
        return fit_tree(bagged, own, 1)

    threads = thread_count(n_jobs, len(rows) * len(data.features.columns))
    members = thread_map(fit_bag, range(len(out_of_bag)), threads)
    pruning = members[0].report["pruning"]
    if pruning:
        pruning["leaves_removed"] = sum(member.report["pruning"]["leaves_removed"] for member in members)
    return Fitted(tuple(member.trees[0] for member in members), {"pruning": pruning}, params, out_of_bag)


def builder_of(algorithm: str, task: Task, params: Params) -> tuple[str, Params]:
    """The algorithm whose splits the tree's are measured by, and its parameters."""
    if algorithm != "auto":
        return algorithm, params
    return "cart", check_params(
        "cart", task, {name: each for name, each in params.items() if each is not None}
    )


def _grow(algorithm: str, sample: Sample, params: Params, n_jobs: int | None, deep: DeepTrees | None) -> Tree:
    if deep is None:
        blueprint = BLUEPRINTS[algorithm](sample, params)
        return blueprint.finish(grow(blueprint, n_jobs))
    blueprint = BLUEPRINTS[algorithm](sample, {**params, "max_depth": deep.max_depth})
    key = hashlib.sha256(sample.rows.tobytes()).digest(), blueprint.seed
    if key not in deep.grown:
        deep.grown[key] = grow(blueprint, n_jobs)
    tree, max_depth = deep.grown[key], params["max_depth"]
    return blueprint.finish(tree.cut(tree.depth >= max_depth) if max_depth else tree)
