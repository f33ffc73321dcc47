"""An edit's preview on 100,000 rows, beside growing a `cart` tree on them: `python -m benchmarks.editing`."""

import sys
from functools import partial

import numpy as np

from benchmarks.timing import best_time
from whytree.core.learn.editing import edit
from whytree.core.learn.editing_effects import Effects
from whytree.core.learn.request import Holdout, TrainingRequest
from whytree.core.learn.stored_rows import StoredRows
from whytree.core.learn.training import Trained, answer_warnings, train
from whytree.core.table.table import Column, Table

ROWS, COLUMNS = 100_000, 20
TREES = {"32 leaves": {"max_leaf_nodes": 32}, "no limit": {}}


def noisy_table() -> Table:
    chance = np.random.RandomState(0)
    numbers = chance.randn(COLUMNS, ROWS)
    risk = numbers[0] + numbers[1] * numbers[2] + numbers[3:8].sum(axis=0) / 2 + chance.randn(ROWS)
    columns = [Column.of_numbers(f"x{at}", each) for at, each in enumerate(numbers)]
    return Table([*columns, Column("y", "category", (risk < 1).astype(np.int32), ("bad", "good"))])


def preview(table: Table, request: TrainingRequest, trained: Trained, asked: object) -> object:
    """All that the service works out once it has read the table."""
    rows = StoredRows(table, request, trained.model, trained.params)
    model = edit(rows, [asked]).model
    effects = Effects(rows, model)
    return effects.metrics(None, None), effects.flips(), effects.changed_nodes(), answer_warnings(model)


def main() -> int:
    table, worst = noisy_table(), 0.0
    for size, params in TREES.items():
        request = TrainingRequest("y", algorithm="cart", params=params, validation=Holdout(0.2))
        trained = train(table, request)
        growing, [tree] = best_time(partial(train, table, request), 2), trained.model.trees
        # A full tree has leaves of one row, which a real move would empty. The work is the same.
        same = {"feature": f"x{tree.feature[1]}", "op": "<=", "value": float(tree.threshold[1]) + 1e-12}
        edits = {
            "prune": {"node": 1, "prune": True},
            "move": {"node": 1, "split": same},
            "split": {"node": 1, "split": {"feature": "x19", "op": "<=", "value": 0}},
            "grow": {"node": 1, "grow": {"max_depth": 3}},
        }
        print(f"cart, {size}: {tree.n_leaves:,} leaves in {growing * 1000:,.0f} ms")
        for name, asked in edits.items():
            seconds = best_time(partial(preview, table, request, trained, asked), 2)
            worst = max(worst, seconds / growing)
            print(f"  {name:6}{seconds * 1000:6,.0f} ms  {seconds / growing:.2f} of that")
    return int(worst > 1)


if __name__ == "__main__":
    sys.exit(main())
