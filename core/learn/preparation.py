"""Turns a table and a checked request into the training data, and parts its rows for validation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from whytree.core.learn.folds import folds, holdout
from whytree.core.learn.named_columns import marker_codes
from whytree.core.learn.ranking import RankedFeatures, rank_features
from whytree.core.learn.request import Folds, Holdout, Plan, TrainingRequest
from whytree.core.learn.training_data import HeldOut, TrainingData
from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.declarations import UNDECLARED, Declared
from whytree.core.tree.declaring import Declarations, check_markers
from whytree.core.tree.directions import places_in_order
from whytree.core.tree.judging import Checked
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature, Schema
from whytree.core.tree.scoring import columns_for, conform, without_special


def prepare(table: Table, request: TrainingRequest, plan: Plan, n_jobs: int | None) -> TrainingData:
    table = with_target(table, request.target)
    columns = [
        column.as_category() if column.type == "category" or column.name in request.categorical else column
        for column in (table[name] for name in plan.columns)
    ]
    target = table[request.target]
    weight = np.ones(table.n_rows) if request.weight is None else table[request.weight].values
    declared = with_markers(plan.declarations.declared, plan.columns, request.missing)
    data = training_data(
        Table(columns),
        plan.features,
        target.as_category() if plan.task == "classification" else target,
        weight.astype(np.float64),
        replace(plan.declarations, declared=declared),
        plan.named,
        n_jobs,
        request.algorithm,
    )
    used = set(plan.columns)
    return replace(data, other_columns=tuple(name for name in table.names if name not in used))


def training_data(
    table: Table,
    offered: Sequence[str],
    target: Column,
    weight: Array,
    declarations: Declarations,
    named: Checked,
    n_jobs: int | None,
    algorithm: str = "auto",
) -> TrainingData:
    """`table` has the columns that are offered or named, each of its final type."""
    table, declared = with_derived(table, named), declarations.declared
    rest = sorted(named.features.keys() - set(offered))
    return TrainingData(
        ranked_features([table[name] for name in offered], declared, n_jobs, coarse=algorithm == "scorecard"),
        target,
        weight,
        adverse=declarations.adverse,
        threshold=declarations.threshold,
        declared={name: each for name, each in declared.items() if name not in rest},
        named=named,
        outcome_words=declarations.outcome_words,
        unoffered=ranked_features([table[name] for name in rest], declared, n_jobs) if rest else None,
        unoffered_declared={name: declared[name] for name in rest if name in declared},
    )


def with_derived(table: Table, named: Checked) -> Table:
    """They are worked out as for a trained model, and replace any column of the same name."""
    derived = named.judgement.derived
    if not derived:
        return table
    treeless = Model((), Schema(tuple(named.features.values())), "", judgement=named.judgement)
    columns = columns_for(treeless, table, treeless.terms)
    own = [each for each in table.columns if each.name not in derived]
    return Table([*own, *(columns[index] for index in treeless.terms)])


def ranked_features(
    columns: Sequence[Column], declared: Mapping[str, Declared], n_jobs: int | None, *, coarse: bool = False
) -> RankedFeatures:
    """Special codes are learnt as missing, and their features remember them."""
    special = {name: tuple(each.special) for name, each in declared.items() if each.special}
    blanked = [
        without_special(Feature(each.name, each.type, special=special.get(each.name, ())), each)
        for each in columns
    ]
    ranked = rank_features(
        [_in_order(each, declared.get(each.name, UNDECLARED)) for each in blanked], n_jobs, coarse=coarse
    )
    if not special:
        return ranked
    features = tuple(replace(each, special=special.get(each.name, ())) for each in ranked.features)
    return replace(ranked, features=features)


def _in_order(column: Column, declared: Declared) -> Column:
    """With its categories numbered as in its `order`. One that no row has still gets its place."""
    if not declared.order:
        return column
    places, names = places_in_order(column.name, declared.order, column.categories), list(declared.order)
    for place, name in zip(places, column.categories, strict=True):
        names[place] = name
    codes = Feature(column.name, "category", special=tuple(declared.special or ()))
    kept = [place for place, name in enumerate(names) if codes.special_code(name) is None]
    recode = np.append(np.searchsorted(kept, places), -1).astype(np.int32)
    return Column(column.name, "category", recode[column.values], tuple(names[place] for place in kept))


def with_markers(
    declared: Mapping[str, Declared], names: Sequence[str], markers: Sequence[str]
) -> Mapping[str, Declared]:
    """What was read as missing in the file has to be missing in a request too."""
    codes = dict.fromkeys(marker_codes(markers))
    if not codes:
        return declared
    own = {name: declared.get(name, UNDECLARED) for name in names}
    merged = {name: replace(each, special={**codes, **(each.special or {})}) for name, each in own.items()}
    for name, each in merged.items():
        check_markers(name, each.special or ())
    return merged | {name: each for name, each in declared.items() if name not in merged}


def part_rows(data: TrainingData, plan: Plan) -> tuple[Array, list[tuple[Array, Array]]]:
    """The rows that the stored tree learns from, and the folds that score it, if any."""
    rows = np.flatnonzero(data.row_weight > 0)
    if plan.later is not None:
        return rows[~plan.later[rows]], []
    if isinstance(plan.validation, Holdout) and len(rows) > 1:
        return holdout(data, rows, plan.validation.share)[0], []
    if isinstance(plan.validation, Folds) and len(rows) > 1:
        return rows, folds(data, rows, min(plan.validation.count, len(rows)))
    return rows, []


def labelled_rows(
    table: Table, target: str, classes: tuple[str, ...], weight: str | None, field: str
) -> tuple[Table, Column, Array]:
    """The rows of another table that have a target, that target as a model has it, and their weights."""
    table = with_target(table, target)
    weights = np.ones(table.n_rows)
    if weight is not None and weight in table:
        weights = conform(Feature(weight, "number"), table[weight]).values.astype(np.float64)
    if not ((weights >= 0).all() and weights.any()):
        raise InputError(
            f"To be scored, a table needs rows with {target!r}, and weights of 0 or more.", field
        )
    return (
        table,
        conform(Feature(target, "category" if classes else "number", classes), table[target]),
        weights,
    )


def held_out_rows(
    data: TrainingData, table: Table, weight: str | None, field: str = "params.prune_dataset"
) -> HeldOut:
    table, target, weights = labelled_rows(table, data.target.name, data.classes, weight, field)
    table = with_derived(table, data.named)
    columns = [conform(feature, table[feature.name]) for feature in data.features.features]
    return HeldOut(columns, target, weights, np.arange(table.n_rows))


def with_target(table: Table, target: str) -> Table:
    is_missing = table[target].is_missing()
    return table.take(np.flatnonzero(~is_missing)) if is_missing.any() else table
