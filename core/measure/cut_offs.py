"""What is asked of the adverse class's probability: does it rank, is it true, and where to cut."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from whytree.core.table.table import Array

_BANDS = 10
_MOST_CUT_OFFS = 50


def cut_off_scores(risk: Array, is_bad: Array, is_approved: Array, weight: Array) -> dict[str, Any]:
    levels, level = np.unique(risk, return_inverse=True)
    bad, good = np.bincount(level, weight * is_bad), np.bincount(level, weight * ~is_bad)
    ks = None
    if bad.any() and good.any():
        ks = float(np.abs(np.cumsum(bad) / bad.sum() - np.cumsum(good) / good.sum()).max())
    approved = weight * is_approved
    return {
        "ks": ks,
        "approval_rate": _share(approved.sum(), weight.sum()),
        "bad_rate": _share((approved * is_bad).sum(), approved.sum()),
        "calibration": _calibration(levels, np.bincount(level), bad, bad + good),
        "cutoffs": _cut_offs(levels, bad, bad + good),
    }


def bad_share(scores: Mapping[str, Any]) -> float | None:
    """The adverse class's share of all the rows behind stored scores. None if they do not tell."""
    accuracy, approved, bad_rate = (scores.get(key) for key in ("accuracy", "approval_rate", "bad_rate"))
    is_binary = len(scores.get("roc") or ()) == 1  # Two classes share one curve.
    if is_binary and None not in (accuracy, approved, bad_rate):
        return max(0.0, scores["accuracy"] - scores["approval_rate"] * (1.0 - 2 * scores["bad_rate"]))
    # These ignore weights.
    bands = [(each.get("rows"), each.get("observed")) for each in scores.get("calibration") or ()]
    if any(None in each for each in bands):
        return None
    return _share(sum(rows * observed for rows, observed in bands), sum(rows for rows, _ in bands))


def _calibration(levels: Array, rows: Array, bad: Array, total: Array) -> list[dict[str, Any]]:
    """Bands of about equal weight, as a rare class would fill only the first of equal width."""
    starts = _even_starts(total, _BANDS).tolist()
    bands = [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(levels)], strict=True)]
    return [
        {
            "low": float(levels[band][0]),
            "high": float(levels[band][-1]),
            "rows": int(rows[band].sum()),
            "predicted": float(np.average(levels[band], weights=total[band])),
            "observed": _share(bad[band].sum(), total[band].sum()),
        }
        for band in bands
    ]


def _cut_offs(levels: Array, bad: Array, total: Array) -> list[dict[str, Any]]:
    """As with `threshold`, a row whose probability reaches the cut-off is refused."""
    bad_below, below = np.append(0.0, np.cumsum(bad)), np.append(0.0, np.cumsum(total))
    return [
        {
            "threshold": float(levels[start]),
            "approval_rate": _share(below[start], below[-1]),
            "bad_rate": _share(bad_below[start], below[start]),
        }
        for start in _even_starts(total, _MOST_CUT_OFFS)
        if levels[start] > 0
    ]


def _even_starts(weights: Array, most: int) -> Array:
    """Where each of `most` runs of about equal weight starts. If there are no more items, each is a run."""
    if len(weights) <= most:
        return np.arange(len(weights))
    run = np.minimum((np.cumsum(weights) - weights / 2) / weights.sum() * most, most - 1).astype(np.int64)
    return np.flatnonzero(np.diff(run, prepend=-1))


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
