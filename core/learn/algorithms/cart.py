"""CART: binary splits, with categories parted into two subsets."""

import math
from numbers import Integral

import numpy as np

from whytree.core.learn.grower import Blueprint, size_rules
from whytree.core.learn.growth.criteria.classes import MEASURES, Classes
from whytree.core.learn.growth.criteria.counts import Counts
from whytree.core.learn.growth.criteria.means import Means
from whytree.core.learn.growth.criteria.medians import Medians
from whytree.core.learn.growth.state import Outcomes
from whytree.core.learn.growth.styles.binary import IN_FULL, ORDERED, SWEPT, Binary
from whytree.core.learn.params import Params, row_count
from whytree.core.learn.training_data import Sample
from whytree.core.problems import InputError
from whytree.core.tree.model import TIE


def blueprint(sample: Sample, params: Params) -> Blueprint:
    data, criterion = sample.data, params["criterion"]
    target, n_classes = data.outcome, len(data.classes)
    if criterion in MEASURES:
        outcomes = Classes(
            target, sample.weight, n_classes, MEASURES.index(criterion), bool(sample.weight.max() <= 1)
        )
        subsets = IN_FULL if n_classes > 2 else ORDERED
        return binary_blueprint(sample, params, outcomes, subsets, must_gain=criterion == "misclassification")
    if criterion == "absolute_error":
        by_target = sample.only(sample.rows[np.argsort(target[sample.rows], kind="stable")])
        return binary_blueprint(by_target, params, Medians(target, sample.weight), SWEPT)
    if criterion == "poisson":
        if target.min() < 0:
            raise InputError(
                f"'poisson' needs a target of 0 or more, and {data.target.name!r} has a negative value. "
                "Use 'squared_error' or 'absolute_error'.",
                "params.criterion",
            )
        return binary_blueprint(sample, params, Counts(target, sample.weight), ORDERED)
    return binary_blueprint(sample, params, Means(target, sample.weight), ORDERED)


def binary_blueprint(
    sample: Sample, params: Params, outcomes: Outcomes, subsets: int, *, must_gain: bool = False
) -> Blueprint:
    features, n_rows = sample.data.features, len(sample.rows)
    weight = float(sample.weight[sample.rows].sum())
    style = Binary(
        min_gain=float(max(params["min_impurity_decrease"] * weight, params.get("min_error_drop", 0))),
        must_gain=must_gain,
        max_columns=_column_count(params.get("max_features"), len(features.columns)),
        is_random=params.get("splitter") == "random",
        subsets=subsets,
    )
    data = sample.data
    if data.guards_blanks and data.adverse is not None:
        style = style._replace(signs=data.signs, adverse=data.classes.index(data.adverse))
    rules = size_rules(
        n_rows,
        params["max_depth"],
        row_count(params["min_samples_leaf"], n_rows),
        row_count(params["min_samples_split"], n_rows),
        params["min_weight_fraction_leaf"] * weight * (1 - TIE),
        presorted=style.max_columns == len(features.columns) and not style.is_random,
    )
    return Blueprint(
        features,
        outcomes,
        style,
        rules,
        sample.rows,
        params["max_leaf_nodes"],
        int(params["random_state"]),
        may_screen=rules.presorted
        and not data.guards_blanks
        and params.get("criterion") in ("gini", "entropy"),
    )


def _column_count(asked: str | float | None, n_columns: int) -> int:
    if isinstance(asked, str):
        count = math.sqrt(n_columns) if asked == "sqrt" else math.log2(n_columns)
    else:
        count = n_columns if asked is None else asked if isinstance(asked, Integral) else asked * n_columns
    return max(1, min(int(count), n_columns))
