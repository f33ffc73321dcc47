"""Chooses among a grid of parameters by cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, product

import numpy as np

from whytree.core.learn.fitting import DeepTrees, fit
from whytree.core.learn.folds import folds
from whytree.core.learn.params import PRUNING_PARAMS, Params
from whytree.core.learn.training_data import Fitted, HeldOut, TrainingData
from whytree.core.measure.metrics import METRICS, score
from whytree.core.problems import InputError
from whytree.core.table.table import Array
from whytree.core.threads import thread_count, thread_map
from whytree.core.tree.model import TIE, Model
from whytree.core.tree.scoring import find_visits
from whytree.core.tree.tree import Tree

_FOLDS = 5
_NEED_VARIETY = ("auc", "ks", "r2")
_APPLIED_AFTER_GROWTH = {"max_depth", "n_estimators", "ccp_alpha", "prune", *PRUNING_PARAMS}


def fit_best(
    data: TrainingData,
    rows: Array,
    algorithm: str,
    grid: Sequence[Params],
    varied: Sequence[str],
    n_jobs: int | None = None,
    progress: Callable[[float], None] = lambda done: None,
    *,
    prune_rows: HeldOut | None = None,
    metric: str | None = None,
) -> Fitted:
    """Fits the cell with the best mean score, or the first of several, and reports every cell's."""
    if len(rows) < 2:
        raise InputError("A search needs rows to hold out. Add rows, or leave `search` out.", "search")
    trials = folds(data, rows, min(_FOLDS, len(rows)))
    metric, trials = _measurable(data, metric, trials)
    scores = np.empty((len(grid), len(trials)))
    tasks = list(product(_sharing_growth(grid), range(len(trials))))
    finished = count(1)

    def run(task: tuple[list[int], int]) -> None:
        cells, fold = task
        kept, held = trials[fold]
        depths = [grid[cell].get("max_depth") for cell in cells]
        deepest = None if None in depths else max(filter(None, depths))
        if all(_is_left_as_grown(algorithm, grid[cell]) for cell in cells):
            [tree] = fit(data, kept, algorithm, {**grid[cells[0]], "max_depth": deepest}, 1).trees
            scores[cells, fold] = _scores_by_depth(data, metric, tree, depths, held)
        else:
            deep = DeepTrees(deepest) if len(cells) > 1 else None
            for cell in cells:
                own = fit(data, kept, algorithm, grid[cell], 1, prune_rows=prune_rows, deep_trees=deep)
                answers = own.answers(data.features.columns, held, 1)
                scores[cell, fold] = _score(data, metric, data.model(own.trees), answers, held)
        progress(next(finished) / (len(tasks) + 1))

    # Only growing releases the GIL. The more cells are cut from one tree and scored, the less threads gain.
    work_per_cell = len(rows) * len(data.features.columns) * len(tasks) // scores.size
    thread_map(run, tasks, thread_count(n_jobs, work_per_cell))
    # Pooled over the rows, as validation is.
    means = np.average(scores, axis=1, weights=[data.row_weight[held].sum() for _, held in trials])
    if metric == "rmse":
        means, scores = np.sqrt(means), np.sqrt(scores)
    spreads = scores.std(axis=1, ddof=1) / np.sqrt(len(trials)) if len(trials) > 1 else np.zeros(len(grid))
    merit = means if METRICS[metric].better == "higher" else -means
    best = int(np.argmax(merit >= merit.max() - abs(merit.max()) * TIE))
    cells = [
        {
            "params": {name: cell.get(name) for name in varied},
            "score": float(mean),
            "standard_error": float(spread),
        }
        for cell, mean, spread in zip(grid, means, spreads, strict=True)
    ]
    report = {"metric": metric, "folds": len(trials), "best": cells[best]["params"], "cells": cells}
    fitted = fit(data, rows, algorithm, grid[best], n_jobs, prune_rows=prune_rows)
    return replace(fitted, report={**fitted.report, "search": report})


def _measurable(
    data: TrainingData, asked: str | None, trials: list[tuple[Array, Array]]
) -> tuple[str, list[tuple[Array, Array]]]:
    """The metric, and the folds that it is defined on. Where the adverse class is rare, every tree may have
    the same accuracy, so the default is then how well it ranks the rows."""
    plain = "accuracy" if data.classes else "rmse"
    metric = asked or (plain if data.adverse is None else "auc")
    if metric not in _NEED_VARIETY:
        return metric, trials
    truth = data.outcome == data.classes.index(data.adverse or "") if metric == "ks" else data.outcome
    if varied := [(kept, held) for kept, held in trials if (truth[held] != truth[held[0]]).any()]:
        return metric, varied
    if asked:
        raise InputError(
            f"{asked!r} cannot be measured, as the target does not vary within any fold of the search. "
            f"Add rows, or use {plain!r}.",
            "search_metric",
        )
    return plain, trials


def _sharing_growth(grid: Sequence[Params]) -> list[list[int]]:
    """The cells, in groups that one deep tree serves."""
    groups: dict[str, list[int]] = {}
    for index, cell in enumerate(grid):
        # Under a limit of leaves, the depth decides which splits are made first.
        growth = [each for each in cell.items() if each[0] not in _APPLIED_AFTER_GROWTH]
        groups.setdefault(repr(index if cell.get("max_leaf_nodes") else growth), []).append(index)
    return list(groups.values())


def _is_left_as_grown(algorithm: str, cell: Params) -> bool:
    is_reworked = cell.get("ccp_alpha") or cell.get("monotone")
    return algorithm in ("cart", "id3") and cell["prune"] == "none" and not is_reworked


def _scores_by_depth(
    data: TrainingData, metric: str, tree: Tree, depths: Sequence[int | None], rows: Array
) -> list[float]:
    """From one walk: cut at a depth, the tree answers a row with its leaf's ancestor there."""
    model, nodes = data.model([tree]), find_visits(tree, data.features.columns, rows).leaf
    limits, scores = [depth or tree.max_depth for depth in depths], {}
    for limit in sorted(set(limits), reverse=True):
        while (is_below := tree.depth[nodes] > limit).any():
            nodes = np.where(is_below, tree.parent[nodes], nodes)
        scores[limit] = _score(data, metric, model, tree.value[nodes], rows)
    return [scores[limit] for limit in limits]


def _score(data: TrainingData, metric: str, model: Model, answers: Array, rows: Array) -> float:
    """For 'rmse' it is the square, which can be pooled."""
    truth, weight = data.outcome[rows], data.row_weight[rows]
    if metric not in ("accuracy", "rmse"):
        return float(score(model, answers, data.target.values[rows], weight)[metric] or 0.0)
    by_row = model.choose(answers) == truth if data.classes else (answers[:, 0] - truth) ** 2
    return float((by_row * weight).sum() / weight.sum())
