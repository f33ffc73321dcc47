"""What should come of given cases if a model is as good as it was.

A model's own predictions flatter it: it was fitted to its training rows, and to a limited number of them.
So each is corrected by what validation found for predictions like it, and the correction has an error.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.table.table import Array
from whytree.core.tree.model import Model

# A split is the best of many that were tried, so it fits as much noise as several fixed parameters would.
_PARAMETERS_PER_SPLIT = 10
_LEAST_CHANCE = 1e-4
Scores = Mapping[str, Any]


class Expected(NamedTuple):
    """`mean`, `variance` and `group` go by case. The cases of a group share one error of estimation."""

    mean: Array
    variance: Array
    group: Array
    error: Array  # by group: the variance of that error
    doubt: Array  # by case: how far off `mean` may be, where its correction is only a rule of thumb
    rows: Array  # by group: how many rows it was estimated from
    basis: str  # `validation`, `out_of_bag`, `training` or `none`

    def of(self, cases: Array) -> "Expected":
        return self._replace(
            mean=self.mean[cases],
            variance=self.variance[cases],
            group=self.group[cases],
            doubt=self.doubt[cases],
        )

    def variance_of_sum(self, weight: Array | None = None) -> float:
        weight = np.ones(len(self.mean)) if weight is None else weight
        shared = np.bincount(self.group, weight, len(self.error))
        return float(
            dot(weight**2, self.variance) + dot(shared**2, self.error) + dot(weight, self.doubt) ** 2
        )


def expected_bad(model: Model, metrics: Scores, risk: Array) -> Expected:
    """From the adverse class's probability."""
    basis, bands = _best(metrics, "calibration")
    if not bands:
        return _of_chances(model, metrics, risk, np.zeros(len(risk), np.intp), None, basis)
    low, high, rows, predicted, observed = _columns(bands, "low", "high", "rows", "predicted", "observed")
    group = np.searchsorted((high[:-1] + low[1:]) / 2, risk)
    return _of_chances(model, metrics, risk + (observed - predicted)[group], group, (rows, observed), basis)


def expected_wrong(model: Model, metrics: Scores, chosen: Array, risk: Array) -> Expected:
    """From the index of the predicted class, and the probability of all the others."""
    basis, confusion = _best(metrics, "confusion")
    if not confusion:
        return _of_chances(model, metrics, risk, np.zeros(len(risk), np.intp), None, basis)
    table = np.array(confusion, np.float64)
    rows = table.sum(axis=0)
    wrong = np.where(rows > 0, 1 - table.diagonal() / np.maximum(rows, 1), 0.5)
    fitted = np.array((metrics.get("training") or {}).get("confusion") or confusion, np.float64)
    optimism = wrong - (1 - fitted.diagonal() / np.maximum(fitted.sum(axis=0), 1))
    added = np.where(rows > 0, optimism, 0.0)[chosen]
    expected = _of_chances(model, metrics, risk + added, chosen, (rows, wrong), basis)
    # That is the optimism of a whole class, and its surest cases have more than their share.
    return expected._replace(doubt=expected.doubt + added / 2)


def expected_number(model: Model, metrics: Scores, predicted: Array, observed: Array) -> Expected:
    """With nothing stored of the model's errors, their spread is taken from `observed`."""
    basis, bands = _best(metrics, "residuals")
    nothing, trained = np.zeros(len(predicted)), _rows_trained(model, metrics)
    fitted = _parameters(model) / trained
    if not bands or (basis == "training" and fitted > 0.5):
        spread = float(np.mean((observed - predicted) ** 2))
        error, group = np.array([spread * (1 / trained + min(fitted, 1) / 20)]), nothing.astype(np.intp)
        return Expected(predicted, nothing + spread, group, error, nothing, np.array([trained]), "none")
    centre, rows, bias, deviation = _columns(bands, "predicted", "rows", "mean", "deviation")
    group = np.searchsorted((centre[:-1] + centre[1:]) / 2, predicted)
    # A band of a few rows says little of its own spread, so it borrows two rows' worth from all.
    variance = (rows * deviation**2 + 2 * dot(rows, deviation**2 + bias**2) / rows.sum()) / (rows + 1)
    if basis == "training":
        variance *= (1 + fitted) / (1 - fitted)
    error = variance / rows * (1 + min(1.0, rows.sum() / trained))
    return Expected(predicted + bias[group], variance[group], group, error, nothing, rows, basis)


def _of_chances(
    model: Model, metrics: Scores, chance: Array, group: Array, found: tuple[Array, Array] | None, basis: str
) -> Expected:
    """`found` has each group's rows and rate."""
    trained, doubt = _rows_trained(model, metrics), np.zeros(len(chance))
    rows, rate = found or (np.array([trained]), np.array([chance.mean()]))
    if found and basis == "training":
        # Van Houwelingen's shrinkage: the share of the fit that noise alone would have given is taken back.
        overall = dot(rows, rate) / max(rows.sum(), 1)
        fit = dot(rows, (rate - overall) ** 2) / max(overall * (1 - overall), _LEAST_CHANCE)
        taken = (overall - chance) * min(1.0, _parameters(model) / max(fit, 1.0))
        chance, doubt = chance + taken, taken / 3
        if not overall:  # It fits every training row, which says nothing of new ones.
            doubt = doubt + min(1.0, _parameters(model) / trained) / 3
    # Half a row keeps a group that had no event from being certain to have none.
    smooth = (rate * rows + 0.5) / (rows + 1)
    # The version has an error of its own, besides that of the rows which validated it.
    error = smooth * (1 - smooth) / (rows + 1) * (1 + min(1.0, rows.sum() / trained))
    chance = np.clip(chance, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return Expected(chance, chance * (1 - chance), group, error, doubt, rows, basis)


def _best(metrics: Scores, key: str) -> tuple[str, Any]:
    for basis in ("validation", "out_of_bag", "training"):
        if found := (metrics.get(basis) or {}).get(key):
            return basis, found
    return "none", None


def _columns(bands: list[Scores], *keys: str) -> list[Array]:
    return [np.array([each.get(key) or 0 for each in bands], np.float64) for key in keys]


def _rows_trained(model: Model, metrics: Scores) -> float:
    return max(1.0, float((metrics.get("training") or {}).get("rows") or model.trees[0].samples[0]))


def _parameters(model: Model) -> float:
    splits = sum(tree.n_leaves - 1 for tree in model.trees)
    return _PARAMETERS_PER_SPLIT * splits / (1 if model.points else len(model.trees))
