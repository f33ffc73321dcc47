"""A training as a terminal shows it."""

from typing import Any

from rich.console import Console
from rich.progress import Progress

from whytree.core.export import export
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import Trained, train
from whytree.core.table.table import Table

_MOST_LEAVES_SHOWN = 200
_DEPTH_OF_A_LARGE_TREE = 5
_SCORES = {"classification": ("accuracy", "auc", "log_loss"), "regression": ("rmse", "mae", "r2")}


def train_with_progress(table: Table, request: TrainingRequest) -> Trained:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Training (the first time, the engine is compiled)", total=1)
        return train(table, request, progress=lambda done: bar.update(task, completed=done))


def describe(trained: Trained) -> str:
    [tree] = trained.model.trees
    max_depth = _DEPTH_OF_A_LARGE_TREE if tree.n_leaves > _MOST_LEAVES_SHOWN else None
    leaves = "1 leaf" if tree.n_leaves == 1 else f"{tree.n_leaves:,} leaves"
    cut = f" (the top {max_depth} levels are shown)" if max_depth and max_depth < tree.max_depth else ""
    lines = [
        export(trained.model, "text", max_depth=max_depth).content.decode(),
        f"{trained.algorithm} {trained.task}: {leaves}, depth {tree.max_depth}{cut}",
        f"training: {_scores(trained, trained.metrics['training'])}",
    ]
    if validation := trained.metrics["validation"]:
        method = f"{validation['folds']} folds" if "folds" in validation else validation["method"]
        lines.append(f"validation ({method}): {_scores(trained, validation)}")
    return "\n".join(lines)


def _scores(trained: Trained, metrics: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} {metrics[name]:.4g}" for name in _SCORES[trained.task] if metrics[name] is not None
    )
