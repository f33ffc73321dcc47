"""Adds to an imported model what a training would have kept of its rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whytree.core.learn.baselines import baselines_of
from whytree.core.learn.ranking import rank_features
from whytree.core.learn.spreads import spread_of
from whytree.core.problems import InputError, listing
from whytree.core.table.arrays import array_column
from whytree.core.table.table import Array, Column
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.core.tree.scoring import conform


def with_ranges(model: Model, X: Any, names: list[str], fitted_names: Sequence[str] | None) -> Model:
    """`names` are those of all the estimator's columns. `fitted_names` are what it knows them by."""
    cells = dict(zip(names, _columns(X, len(names), fitted_names), strict=True))
    columns = [_column(feature, cells[feature.name]) for feature in model.schema.features]
    ranked = rank_features(columns, None)
    has_blanks = np.array([each.is_missing().any() for each in columns])
    tested = [each for each in model.tested if model.classes and len(ranked.levels_of(each))]
    return replace(
        model,
        trees=tuple(
            replace(tree, saw_missing=tree.saw_missing | (has_blanks[tree.feature] & ~tree.is_leaf))
            for tree in model.trees
        ),
        schema=replace(model.schema, features=ranked.features),
        spreads={columns[each].name: spread_of(ranked, each) for each in tested},
        baselines=baselines_of(ranked, np.arange(len(columns[0]))),
    )


def _columns(X: Any, count: int, fitted_names: Sequence[str] | None) -> list[Array]:
    if hasattr(X, "columns") and fitted_names is not None:
        if absent := [name for name in fitted_names if name not in X.columns]:
            raise InputError(f"`X` lacks {listing(absent)}. Give the rows that it was fitted on.", "X")
        columns = [np.asarray(X[name]) for name in fitted_names]
    else:
        # As one array, a list of numbers and words would turn into all words.
        matrix = X.toarray() if hasattr(X, "toarray") else np.asarray(X, object if type(X) is list else None)
        columns = list(matrix.T) if matrix.ndim == 2 else []
    if len(columns) != count or not len(columns[0]):
        raise InputError(f"`X` must have rows of {count} columns. Give the rows that it was fitted on.", "X")
    return columns


def _column(feature: Feature, values: Array) -> Column:
    if feature.type == "number" and values.dtype.kind in "bO":
        # scikit-learn reads True as 1.
        cells = [int(each) if isinstance(each, bool | np.bool_) else each for each in values.tolist()]
        values = np.array(cells, object)
    return conform(feature, array_column(feature.name, values))
