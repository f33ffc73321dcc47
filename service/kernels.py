"""`python -m whytree.service.kernels` compiles the whole engine, so that no training has to."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from whytree.service.processes.garbage_collection import collect_less_often

_TASKS = ("classification", "regression")


def compile_kernels() -> None:
    """The two tasks grow by different kernels, so each gets a process."""
    with ProcessPoolExecutor(len(_TASKS), initializer=collect_less_often) as pool:
        list(pool.map(_compile_for, _TASKS))


def _compile_for(task: str) -> None:
    """A kernel is compiled for the types that it meets, so this trains in every way that differs in them."""
    import numpy as np

    from whytree.core.learn.request import TrainingRequest
    from whytree.core.learn.training import train
    from whytree.core.table.table import Column, Table

    chance = np.random.default_rng(0)
    many, few, group = chance.random(5000), chance.integers(0, 9, 5000), chance.integers(0, 4, 5000)
    amount = many * 9 + few + group + chance.random(5000) * 4
    gaps = np.where(chance.random(5000) < 0.1, np.nan, many)
    features = {"many": many, "few": few, "group": group, "gaps": gaps}
    targets = {"classification": amount > 12, "regression": amount}
    for algorithm, params in _ways_to_train(task):
        columns = {**features, "target": targets[task]}
        table = Table([Column.of_numbers(name, each.astype(np.float64)) for name, each in columns.items()])
        train(table, TrainingRequest("target", algorithm=algorithm, params=params, categorical=["group"]))
    if task == "regression":
        return
    # Small whole numbers are kept as bytes, and many columns of them are laid out another way.
    counts = chance.integers(0, 9, (80, 200), np.uint8)
    wide = Table([Column.of_numbers(str(name), each) for name, each in enumerate(counts)])
    for algorithm in ("cart", "c45"):
        train(wide, TrainingRequest("0", algorithm=algorithm, task="classification"))


def _ways_to_train(task: str) -> Iterator[tuple[str, dict[str, Any]]]:
    from whytree.core.learn.params import ALGORITHMS, ONLY_TASK

    if task == "regression":  # These first, while the other process compiles what both tasks share.
        for criterion in ("absolute_error", "poisson"):
            yield "cart", {"criterion": criterion, "max_depth": 4}
    for algorithm in ALGORITHMS:
        if ONLY_TASK.get(algorithm, task) == task:
            yield algorithm, {"n_estimators": 3} if algorithm == "forest" else {}
    for prune in ("pre", "reduced_error", "cost_complexity", "pessimistic"):
        yield "cart", {"prune": prune, "max_depth": 4}
    if task == "classification":
        yield "id3", {"binarize": 0.5}
        yield "scorecard", {"max_depth": 2}


if __name__ == "__main__":
    compile_kernels()
