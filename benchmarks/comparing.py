"""Comparing two versions on 100,000 rows, against only scoring those rows with both."""

from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.data import dense_classes
from benchmarks.timing import steady_time
from whytree.core.compare.comparison import compare
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.table.table import Column, Table
from whytree.core.tree.document import dumps, loads
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import predict_table
from whytree.service.settings import Settings
from whytree.service.storage.dataset_files import DatasetFiles

ROWS = 100_000
TRAINING_ROWS = 50_000
GOAL = 3


def score_both(old: Model, new: Model, table: Table) -> None:
    for model in (old, new):
        model.choose(predict_table(model, table))


def race(table: Table, files: DatasetFiles, params: dict[str, Any]) -> None:
    request = TrainingRequest("y", "cart", params=params, validation=None)
    parts = [table.take(slice(start, start + TRAINING_ROWS)) for start in (ROWS, ROWS + TRAINING_ROWS)]
    old, new = (train(part, request).model for part in parts)
    documents, rows = (dumps(old), dumps(new)), files.read("rows")
    starts = {
        "from the stored dataset and versions": lambda: (
            *(loads(each, trusted=True) for each in documents),
            files.read("rows"),
        ),
        "with all in memory": lambda: (old, new, rows),
    }
    for name, start in starts.items():
        ours = steady_time(lambda start=start: compare(*start()))
        theirs = steady_time(lambda start=start: score_both(*start()))
        print(
            f"{old.trees[0].n_leaves:,} leaves, {name}: comparing {ours * 1e3:.0f} ms; "
            f"scoring {theirs * 1e3:.0f} ms; ratio {ours / theirs:.2f} (goal: at most {GOAL})"
        )


def main() -> None:
    X, y = dense_classes(ROWS + 2 * TRAINING_ROWS)
    columns = [Column.of_numbers(f"x{index}", np.ascontiguousarray(each)) for index, each in enumerate(X.T)]
    table = Table([*columns, Column.of_codes("y", y, ["no", "yes"])])
    with TemporaryDirectory() as folder:
        files = DatasetFiles(Settings(storage_url=folder))
        files.write("rows", table.take(slice(ROWS)))
        for params in ({"max_leaf_nodes": 32}, {"max_depth": 10}, {}):
            race(table, files, params)


if __name__ == "__main__":
    main()
