"""Scores a model, and each of its rules, on later rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.core.explain.nodes import tree_of
from whytree.core.explain.rules import rules
from whytree.core.learn.preparation import labelled_rows
from whytree.core.learn.training import score_table
from whytree.core.measure.fairness import Grouping
from whytree.core.measure.group_errors import group_report
from whytree.core.problems import Caveat, InputError
from whytree.core.table.numbers import json_number
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.deciding import decided
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import Columns, align, find_visits, predict_rows
from whytree.core.tree.table_decisions import fired_in
from whytree.core.tree.tree import Tree


def evaluate(
    model: Model,
    table: Table,
    *,
    weight: str | None = None,
    tree: int = 0,
    groupings: Sequence[Grouping] = (),
) -> dict[str, Any]:
    """`{rows, metrics, rules, group_rates, warnings}`.

    A forest is scored whole, and the rules are those of `tree`. A scorecard's rules are all its lines.
    """
    chosen = tree_of(model, tree)
    if model.target not in table:
        raise InputError(
            f"To be scored, a table needs the true outcomes in a column {model.target!r}. Add it.", "dataset"
        )
    labelled, target, weights = labelled_rows(table, model.target, model.classes, weight, "dataset")
    columns, rows = align(model, labelled), np.flatnonzero(weights > 0)
    # A scorecard's ids run on through its trees, as these counts then do.
    trees = model.trees if model.points else (chosen,)
    counted = [_counted(model, each, columns, rows, target.values[rows], weights[rows]) for each in trees]
    counts, outcomes = (np.concatenate(each) for each in zip(*counted, strict=True))
    in_training = np.concatenate([each.in_training for each in trees])
    scored = [
        {
            **{key: rule[key] for key in ("id", "tree", "text", "prediction", "points") if key in rule},
            **_figures(model, counts[rule["id"]], len(rows), outcomes[rule["id"]]),
            "training": _figures(model, rule["support"], chosen.samples[0], in_training[rule["id"]]),
        }
        for rule in rules(model, tree)
    ]
    warnings = _warnings(
        model, table, labelled, [target, *(columns[each] for each in columns if each not in model.terms)]
    )
    if weight is not None and weight not in table:
        message = f"Training weighed rows by {weight!r}. This table lacks it, so its rows count alike."
        warnings.append(Caveat("missing_weight", weight, message))
    metrics = score_table(model, labelled, weight)
    groups = {}
    if groupings:
        answers = predict_rows(model.trees, columns, rows, points=model.points)
        outcomes = decided(model, answers, fired_in(model, labelled, columns)[:, rows]).outcomes
    for each in groupings:
        if each.column in labelled:
            column = labelled[each.column].take(rows)
            groups[each.column] = group_report(model, each, column, outcomes, target.values[rows])
        else:
            message = f"Training audited {each.column!r}. This table lacks it, so its groups have no rates."
            warnings.append(Caveat("missing_audit_column", each.column, message))
    return {
        "rows": len(rows),
        "metrics": metrics,
        "rules": scored,
        "group_rates": groups,
        "warnings": warnings,
    }


def _counted(
    model: Model, tree: Tree, columns: Columns, rows: Array, truth: Array, weights: Array
) -> tuple[Array, Array]:
    """By node, the rows that end there, and their shares of the classes or their mean."""
    position, leaf, share = find_visits(tree, columns, rows)
    truth, weighed = truth[position], share * weights[position]
    counts, totals = (np.bincount(leaf, amounts, tree.n_nodes) for amounts in (share, weighed))
    amounts = (truth == code for code in range(len(model.classes))) if model.classes else [truth]
    sums = np.column_stack([np.bincount(leaf, weighed * each, tree.n_nodes) for each in amounts])
    return counts, sums / np.where(totals > 0, totals, 1.0)[:, None]


def _figures(model: Model, count: float, total: float, outcome: Array) -> dict[str, Any]:
    rates = dict(zip(model.classes, outcome.tolist(), strict=True)) if model.classes and count else None
    return {
        "count": json_number(float(count)),
        "share": float(count / total) if total else 0.0,
        "rates": rates,
        "adverse_rate": rates[model.adverse] if rates and model.adverse is not None else None,
        "mean": float(outcome[0]) if count and not model.classes else None,
    }


def _warnings(model: Model, table: Table, labelled: Table, conformed: list[Column]) -> list[Caveat]:
    found = []
    if left_out := table.n_rows - labelled.n_rows:
        message = f"{left_out} of the rows have no {model.target!r}, and were left out."
        found.append(Caveat("missing_target", model.target, message))
    for column in conformed:
        if unseen := int(column.is_missing().sum() - labelled[column.name].is_missing().sum()):
            is_target = column.name == model.target
            message = (
                f"In {unseen} of the rows, {column.name!r} has a value that training never saw. "
                f"They count as {'wrongly predicted' if is_target else 'missing'}."
            )
            found.append(Caveat("unseen_class" if is_target else "unseen_category", column.name, message))
    return found
