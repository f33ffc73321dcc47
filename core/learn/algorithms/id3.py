"""ID3: a branch for every category, and a threshold for a number."""

from dataclasses import replace

import numpy as np

from whytree.core.learn.grower import Blueprint, size_rules
from whytree.core.learn.growth.criteria.classes import ENTROPY, GINI, Classes
from whytree.core.learn.growth.styles.id3 import Id3
from whytree.core.learn.params import Params, row_count
from whytree.core.learn.thresholds import round_thresholds
from whytree.core.learn.training_data import Sample
from whytree.core.tree.model import TIE


def blueprint(sample: Sample, params: Params) -> Blueprint:
    data, n_rows = sample.data, len(sample.rows)
    features, criterion = data.features, params["criterion"]
    rules = size_rules(
        n_rows,
        params["max_depth"],
        row_count(params["min_samples_leaf"], n_rows),
        min_leaf_weight=params["min_weight_fraction_leaf"] * sample.weight[sample.rows].sum() * (1 - TIE),
        presorted=features.all_split_in_two,
    )
    plain = Blueprint(
        features,
        Classes(data.outcome, sample.weight, len(data.classes), GINI if criterion == "gini" else ENTROPY),
        Id3(by_ratio=criterion == "gain_ratio", epsilon=float(params["epsilon"])),
        rules,
        sample.rows,
        may_screen=criterion != "gain_ratio",
    )
    if params["binarize"] is None:
        return plain
    at = float(params["binarize"]) + 0.0
    return replace(
        plain,
        features=features.binarized(at),
        thresholds=lambda features, column, low, high: np.where(
            features.is_date[column], round_thresholds(features, column, low, high), at
        ),
    )
