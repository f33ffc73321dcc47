"""Chooses among a grid of parameters by cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, product

import numpy as np

from whytree.core.learn.fitting import DeepTrees, fit
from whytree.core.learn.folds import folds
from whytree.core.learn.params import PRUNING_PARAMS, Params
from whytree.core.learn.problem import Fitted, Problem
from whytree.core.learn.pruning.held_out import HeldOut
from whytree.core.problems import InputError
from whytree.core.table.table import Array
from whytree.core.threads import thread_count, thread_map
from whytree.core.tree.model import TIE
from whytree.core.tree.scoring import predict_rows

_FOLDS = 5
_APPLIED_AFTER_GROWTH = {"max_depth", "n_estimators", "ccp_alpha", "prune", *PRUNING_PARAMS}


def fit_best(
    problem: Problem,
    rows: Array,
    algorithm: str,
    grid: Sequence[Params],
    varied: Sequence[str],
    n_jobs: int | None = None,
    progress: Callable[[float], None] = lambda done: None,
    *,
    prune_rows: HeldOut | None = None,
) -> Fitted:
    """Fits the cell with the best mean score, or the first of several, and reports every cell's."""
    if len(rows) < 2:
        raise InputError("A search needs rows to hold out. Add rows, or leave `search` out.", "search")
    trials = folds(problem, rows, min(_FOLDS, len(rows)))
    scores = np.empty((len(grid), len(trials)))
    tasks = list(product(_sharing_growth(grid), range(len(trials))))
    finished = count(1)

    def run(task: tuple[list[int], int]) -> None:
        cells, fold = task
        kept, held = trials[fold]
        depths = [grid[cell].get("max_depth") for cell in cells]
        deep = DeepTrees(None if None in depths else max(filter(None, depths))) if len(cells) > 1 else None
        for cell in cells:
            fitted = fit(problem, kept, algorithm, grid[cell], 1, prune_rows=prune_rows, deep_trees=deep)
            scores[cell, fold] = _score(problem, fitted, held)
        progress(next(finished) / (len(tasks) + 1))

    # Only growing releases the GIL. The more cells are cut from one tree and scored, the less threads gain.
    work_per_cell = len(rows) * len(problem.features.columns) * len(tasks) // scores.size
    thread_map(run, tasks, thread_count(n_jobs, work_per_cell))
    # Pooled over the rows, as validation is.
    means = np.average(scores, axis=1, weights=[problem.row_weight[held].sum() for _, held in trials])
    if not problem.classes:
        means, scores = np.sqrt(means), np.sqrt(scores)
    spreads = scores.std(axis=1, ddof=1) / np.sqrt(len(trials))
    merit = means if problem.classes else -means
    best = int(np.argmax(merit >= merit.max() - abs(merit.max()) * TIE))
    cells = [
        {
            "params": {name: cell.get(name) for name in varied},
            "score": float(mean),
            "standard_error": float(spread),
        }
        for cell, mean, spread in zip(grid, means, spreads, strict=True)
    ]
    metric = "accuracy" if problem.classes else "rmse"
    report = {"metric": metric, "folds": len(trials), "best": cells[best]["params"], "cells": cells}
    fitted = fit(problem, rows, algorithm, grid[best], n_jobs, prune_rows=prune_rows)
    return replace(fitted, report={**fitted.report, "search": report})


def _sharing_growth(grid: Sequence[Params]) -> list[list[int]]:
    """The cells, in groups that one deep tree serves."""
    groups: dict[str, list[int]] = {}
    for index, cell in enumerate(grid):
        # Under a limit of leaves, the depth decides which splits are made first.
        growth = [each for each in cell.items() if each[0] not in _APPLIED_AFTER_GROWTH]
        groups.setdefault(repr(index if cell.get("max_leaf_nodes") else growth), []).append(index)
    return list(groups.values())


def _score(problem: Problem, fitted: Fitted, rows: Array) -> float:
    """The accuracy, or the mean squared error."""
    answers = predict_rows(fitted.trees, problem.features.columns, rows, 1)
    truth, weight = problem.outcome[rows], problem.row_weight[rows]
    if problem.classes:
        return float(np.average(problem.model(fitted.trees).choose(answers) == truth, weights=weight))
    return float(np.average((answers[:, 0] - truth) ** 2, weights=weight))
