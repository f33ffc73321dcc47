"""A regression tree with a ridge regression in each leaf."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.learn.algorithms.cart import binary_blueprint
from whytree.core.learn.grower import Blueprint
from whytree.core.learn.growth.criteria.lines import Lines
from whytree.core.learn.growth.styles.binary import IN_FULL
from whytree.core.learn.params import Params
from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array
from whytree.core.tree.formulas import Formulas
from whytree.core.tree.tree import Tree

# Scoring a cut takes the cube of this, and no one reads a longer formula.
_MOST_TERMS = 32
_ROWS_PER_TERM = 5
_LEAST_LEAF_SHARE = 0.05
_DIGITS = 6


class _Term(NamedTuple):
    feature: int
    mean: float
    spread: float
    relevance: float


def blueprint(sample: Sample, params: Params) -> Blueprint:
    data = sample.data
    terms = _choose_terms(sample)
    scaled = np.empty((len(terms), len(data.target)))
    for term, numbers in zip(terms, scaled, strict=True):
        numbers[:] = _scaled(data.features.columns[term.feature].values, term.mean, term.spread)
    if params["min_samples_leaf"] is None:
        least = max(_ROWS_PER_TERM * (len(terms) + 1), int(_LEAST_LEAF_SHARE * len(sample.rows)))
        params = {**params, "min_samples_leaf": least}
    outcomes = Lines(data.outcome, sample.weight, scaled, float(params["alpha"]))
    plain = binary_blueprint(sample, params, outcomes, IN_FULL, must_gain=True)
    return replace(plain, finish=partial(_with_formulas, terms, float(data.outcome[sample.rows].std())))


def _choose_terms(sample: Sample) -> list[_Term]:
    """The number columns that vary. Of too many, those that correlate most with the target."""
    weight, target = sample.weight[sample.rows], sample.data.outcome[sample.rows]
    deviation = target - np.average(target, weights=weight)
    terms = []
    for feature, column in enumerate(sample.data.features.columns):
        numbers = column.values[sample.rows].astype(np.float64)
        known = ~np.isnan(numbers)
        if column.type != "number" or not known.any() or numbers[known].min() == numbers[known].max():
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(np.average(numbers[known], weights=weight[known]))
            spread = float(np.sqrt(np.average((numbers[known] - mean) ** 2, weights=weight[known])))
        if 1e-100 < spread < 1e100:
            mean = float(_rounded(np.array([mean]), spread)[0])
            relevance = abs(float(dot(_scaled(numbers, mean, spread), weight * deviation)))
            terms.append(_Term(feature, mean, spread, relevance))
    return sorted(sorted(terms, key=lambda term: -term.relevance)[:_MOST_TERMS])


def _scaled(numbers: Array, mean: float, spread: float) -> Array:
    return np.where(np.isnan(numbers), 0.0, (numbers.astype(np.float64) - mean) / spread)


def _with_formulas(terms: list[_Term], target_spread: float, tree: Tree) -> Tree:
    """Turns the grower's values into formulas in the user's units, short enough to print in full."""
    fill, spread = np.array([term.mean for term in terms]), np.array([term.spread for term in terms])
    mean, slopes, centres = np.split(tree.value, [1, 1 + len(terms)], axis=1)
    exact = np.where(np.abs(slopes) > target_spread * 10.0**-_DIGITS, slopes / spread, 0.0)
    coefficients = np.array([float(f"{each:.{_DIGITS}g}") for each in exact.flat]).reshape(exact.shape)
    intercept = mean[:, 0] - (coefficients * (fill + centres * spread)).sum(axis=1)
    features = np.array([term.feature for term in terms], np.int32)
    formulas = Formulas(features, fill, _rounded(intercept, target_spread), coefficients)
    return replace(tree, value=mean.copy(), formulas=formulas)


def _rounded(numbers: Array, spread: float) -> Array:
    """Without the digits that are far finer than `spread`."""
    if not spread:
        return numbers
    decimals = _DIGITS - int(np.floor(math.log10(spread)))
    return np.array([round(number, decimals) + 0.0 for number in numbers.tolist()])
