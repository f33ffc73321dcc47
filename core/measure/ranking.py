"""AUC and KS on cases with outcomes, each with its interval and with what was expected of those cases."""

import math
from typing import Any

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.table.table import Array

Z_95 = 1.959964
_LEAST_OF_EACH = 5


def ranking(risk: Array, is_bad: Array, expected: Array) -> dict[str, Any]:
    """`expected` is each case's chance of going bad if the model is as good as it was."""
    level = np.unique(risk, return_inverse=True)[1]
    rows, bad = np.bincount(level), np.bincount(level, is_bad)
    good, due = rows - bad, np.bincount(level, expected)
    if min(bad.sum(), good.sum()) < _LEAST_OF_EACH:
        return {"auc": None, "ks": None}
    auc, variance = _auc(bad, good)
    ks, spread = _ks(bad, good)
    return {
        "auc": _figure(auc, variance, _auc(due, rows - due)[0]),
        "ks": _figure(ks, spread, _ks(due, rows - due)[0]),
    }


def _auc(bad: Array, good: Array) -> tuple[float, float]:
    """With DeLong's variance."""
    of_bad, of_good = bad / bad.sum(), good / good.sum()
    beats, beaten = np.cumsum(of_good) - of_good / 2, 1 - np.cumsum(of_bad) + of_bad / 2
    auc = float(dot(of_bad, beats))
    variance = dot(of_bad, (beats - auc) ** 2) / bad.sum() + dot(of_good, (beaten - auc) ** 2) / good.sum()
    return auc, float(variance)


def _ks(bad: Array, good: Array) -> tuple[float, float]:
    """With the variance of the two shares where they are furthest apart."""
    of_bad, of_good = np.cumsum(bad) / bad.sum(), np.cumsum(good) / good.sum()
    at = int(np.abs(of_bad - of_good).argmax())
    variance = of_bad[at] * (1 - of_bad[at]) / bad.sum() + of_good[at] * (1 - of_good[at]) / good.sum()
    return float(abs(of_bad[at] - of_good[at])), max(0.0, float(variance))


def _figure(value: float, variance: float, expected: float) -> dict[str, float]:
    reach = Z_95 * math.sqrt(variance)
    low, high = max(0.0, value - reach), min(1.0, value + reach)
    return {"observed": value, "low": low, "high": high, "expected": expected}
