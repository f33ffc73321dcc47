"""Keeps of a wide table only the columns that say more of the target than chance would."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from whytree.core.learn.ranking import rank_features
from whytree.core.learn.training_data import Sample, TrainingData
from whytree.core.table.table import Array
from whytree.core.tree.tree import LEAF, Tree

WIDE = 100
_MOST_KEPT, _UNPROVEN = 64, 1
_GROUPS, _MOST_CATEGORIES, _MOST_ROWS = 8, 64, 10_000
# About this many columns of pure noise get through. Cross-validation would be fooled by them.
_BY_CHANCE = 0.2
# A split is the best of about this many independent tries for each column, over the whole tree.
_TRIES = 100


def telling_columns(sample: Sample, guide: Tree, most_leaves: int) -> list[int]:
    """Those that `guide` splits on with good reason, and then those that say most by themselves."""
    data, n_columns = sample.data, len(sample.data.features.columns)
    splits, freedom = np.flatnonzero(~guide.is_leaf), max(1, len(data.classes) - 1)
    splits = splits[np.argsort(-guide.gain[splits], kind="stable")]
    explained = guide.gain[splits] / np.maximum(guide.weight[splits] * guide.impurity[splits], 1e-300)
    clarity = np.array([_clarity(each, freedom) for each in explained * guide.samples[splits] * freedom])
    together = guide.feature[splits[clarity > _bar(n_columns * _TRIES)]]
    alone = _clarities(sample)
    best = np.argsort(-alone, kind="stable")
    best = best[alone[best] > _bar(n_columns)]
    kept = list(dict.fromkeys([*together.tolist(), *best.tolist()]))[: max(_MOST_KEPT, 2 * most_leaves)]
    # Too few rows can prove nothing. The guide's first choices are then as good as any.
    return sorted(kept or set(guide.feature[splits[:_UNPROVEN]].tolist()) or [0])


def narrowed(data: TrainingData, columns: list[int], n_jobs: int | None) -> TrainingData:
    features = rank_features([data.features.columns[each] for each in columns], n_jobs)
    names = {each.name for each in features.features}
    return replace(
        data,
        features=features,
        signs=data.signs[columns] if len(data.signs) else data.signs,
        declared={name: each for name, each in data.declared.items() if name in names},
    )


def widened(tree: Tree, columns: list[int]) -> Tree:
    """A tree of the narrowed table, for the whole one."""
    return replace(
        tree, feature=np.where(tree.is_leaf, LEAF, np.array(columns)[tree.feature]).astype(np.int32)
    )


def _bar(tries: int) -> float:
    return NormalDist().inv_cdf(1 - _BY_CHANCE / tries)


def _clarity(chi_squared: float, freedom: int) -> float:
    """In standard errors, by Wilson and Hilferty's rule."""
    spread = 2 / (9 * freedom)
    return (math.cbrt(chi_squared / freedom) - 1 + spread) / math.sqrt(spread)


def _clarities(sample: Sample) -> Array:
    """Per column, how clearly the target differs among its categories, or among eighths of its values."""
    data, rows = sample.data, sample.rows
    if len(rows) > _MOST_ROWS:
        rows = np.sort(np.random.RandomState(0).choice(rows, _MOST_ROWS, replace=False))
    features, outcome = data.features, data.outcome[rows]
    if data.classes:
        outcome = np.unique(outcome, return_inverse=True)[1]
        shares = np.bincount(outcome) / len(rows)
    else:
        outcome = (outcome - outcome.mean()) / (outcome.std() or 1)
    clarities = np.full(len(features.columns), -np.inf)
    for column, n_levels in enumerate(features.ranks.n_levels.tolist()):
        count = _MOST_CATEGORIES if features.ranks.is_category[column] else _GROUPS
        groups = features.ranks_of(column)[rows].astype(np.int64) * count // max(1, n_levels)
        sizes = np.bincount(groups, minlength=count + 1)
        if data.classes:
            found = np.bincount(groups * len(shares) + outcome, minlength=len(sizes) * len(shares))
            expected = np.outer(sizes, shares).ravel()
            # Where far less than one row is expected, a single one would look like proof.
            chi_squared, freedom = ((found - expected) ** 2 / np.maximum(expected, 1)).sum(), len(shares) - 1
        else:
            chi_squared, freedom = (
                (np.bincount(groups, outcome, len(sizes)) ** 2 / np.maximum(sizes, 1)).sum(),
                1,
            )
        if freedom := freedom * (int(np.count_nonzero(sizes)) - 1):
            clarities[column] = _clarity(chi_squared, freedom)
    return clarities
