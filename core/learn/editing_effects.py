"""What edits did to a model: its new nodes, the rows whose outcome changed, and its scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from whytree.core.explain.nodes import nodes
from whytree.core.explain.rules import rules
from whytree.core.learn.editing_shapes import counterparts, has_same_rows
from whytree.core.learn.statement_warnings import shares_on_rows
from whytree.core.learn.stored_rows import StoredRows
from whytree.core.learn.training import fairness_report, score_table
from whytree.core.measure.metrics import score
from whytree.core.table.table import Array, Table
from whytree.core.tree.lines import lines_of
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import predict_rows
from whytree.core.tree.table_decisions import decided, fired_in

MOST_NODES = 200


class Effects:
    """`model` is `rows.model`, edited."""

    def __init__(self, rows: StoredRows, model: Model) -> None:
        self._rows, self._model = rows, model
        self._answers = self._answers_of(model)
        self._fired = fired_in(model, rows.table, rows.columns)

    def metrics(self, validation_table: Table | None, weight: str | None) -> dict[str, dict[str, Any] | None]:
        """No `validation` after folds: they scored other trees, and this one learnt from every row."""
        rows, validation = self._rows, None
        if len(rows.held_out):
            validation = {**rows.method, **self._score(rows.held_out)}
        elif validation_table is not None:
            validation = {"method": "dataset", **score_table(self._model, validation_table, weight)}
        return {"training": self._score(rows.kept), "validation": validation}

    def flips(self) -> dict[str, Any]:
        """Among all the rows that have a target. Policy rules and bands have their say."""
        model, before, moves, actions = self._model, self._answers_of(self._rows.model), [], None
        if model.classes:
            old, new = (decided(model, each, self._fired) for each in (before, self._answers))
            is_changed, count = old.outcomes != new.outcomes, len(model.classes)
            pairs, sizes = np.unique((old.outcomes * count + new.outcomes)[is_changed], return_counts=True)
            moves = [
                {"from": model.classes[pair // count], "to": model.classes[pair % count], "rows": size}
                for pair, size in zip(pairs.tolist(), sizes.tolist(), strict=True)
            ]
            actions = int((old.actions != new.actions).sum()) if model.judgement.has_actions else None
        else:
            is_changed = ~np.isclose(before[:, 0], self._answers[:, 0], 1e-9, 0)
        changed = int(is_changed.sum())
        found = {"rows": len(before), "changed": changed, "share": changed / len(before), "moves": moves}
        return found | {"actions_changed": actions}

    def changed_nodes(self) -> dict[str, Any]:
        """Those that are new, or have another test, other rows or another answer. A card has `lines`."""
        if self._model.points:
            edited = {line.id for line in set(lines_of(self._model)) - set(lines_of(self._rows.model))}
            lines = [rule for rule in rules(self._model) if rule["id"] in edited]
            return {"nodes": [], "nodes_changed": 0, "lines": lines}
        [old], [new] = self._rows.model.trees, self._model.trees
        was = counterparts(old, new)
        is_same = (
            has_same_rows(old, new, was)
            & (old.feature[was] == new.feature)
            & np.isclose(old.threshold[was], new.threshold, 0, 0, equal_nan=True)
            & (~new.is_leaf | np.isclose(old.value[was], new.value, 1e-9, 1e-12).all(axis=1))
        )
        changed = np.flatnonzero(~is_same).tolist()
        return {"nodes": nodes(self._model, only=changed[:MOST_NODES]), "nodes_changed": len(changed)}

    def report(
        self, audit: Sequence[str], categorical: Sequence[str], cuts: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """The facts that a training reports of its rows."""
        rows, model, kept = self._rows, self._model, self._rows.kept
        audited = [rows.table[name].take(kept) for name in dict.fromkeys(audit)]
        audited = [each.as_category() if each.name in categorical else each for each in audited]
        answers, truth = self._answers[kept], rows.data.target.values[kept]
        shares = shares_on_rows(model, rows.columns, kept, answers)
        return {
            "sampled_shares": shares,
            **fairness_report(model, audited, answers, truth, self._fired[:, kept], cuts),
        }

    def _answers_of(self, model: Model) -> Array:
        return predict_rows(
            model.trees, self._rows.columns, np.arange(self._rows.table.n_rows), points=model.points
        )

    def _score(self, some: Array) -> dict[str, Any]:
        data = self._rows.data
        truth, weight = data.target.values[some], data.row_weight[some]
        return score(self._model, self._answers[some], truth, weight, self._fired[:, some])
