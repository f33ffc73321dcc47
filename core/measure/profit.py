"""Profit by cut-off, from scores that are already stored."""

from collections.abc import Mapping
from typing import Any

from whytree.core.measure.cut_offs import bad_share
from whytree.core.problems import InputError

_LARGEST_STAKE = 1e15


def check_stakes(gain: float, loss: float) -> None:
    for name, amount, meaning in (("gain", gain, "a good case earns"), ("loss", loss, "a bad case costs")):
        if not 0 < amount <= _LARGEST_STAKE:
            message = f"`{name}` is what {meaning}. Give an amount above 0, and up to {_LARGEST_STAKE:g}."
            raise InputError(message, name)


def profits(scores: Mapping[str, Any], threshold: float | None, gain: float, loss: float) -> dict[str, Any]:
    """Per applicant, of whom a refused one earns nothing. Empty if `scores` has no cut-offs."""

    def step(cut_off: float | None, rates: Mapping[str, Any]) -> dict[str, Any]:
        approved, bad = rates["approval_rate"], rates["bad_rate"]
        profit = approved * (gain - (bad or 0.0) * (gain + loss)) + 0.0
        return {"threshold": cut_off, "approval_rate": approved, "bad_rate": bad, "profit": profit}

    def is_whole(rates: Mapping[str, Any]) -> bool:
        # An import's figures are somebody's word, and may have any shape.
        approved, bad = rates.get("approval_rate"), rates.get("bad_rate", -1)
        return (
            approved is not None and 0 <= approved <= 1 and (not approved if bad is None else 0 <= bad <= 1)
        )

    table = scores.get("cutoffs")
    if not table or not all(is_whole(each) and each.get("threshold") is not None for each in table):
        return {}
    steps = [step(each["threshold"], each) for each in table]
    if is_whole(everyone := {"approval_rate": 1.0, "bad_rate": bad_share(scores)}):
        steps.append(step(None, everyone))
    return {
        "break_even": gain / (gain + loss),
        "cutoffs": steps,
        "best": max(steps, key=lambda each: each["profit"]),
        "current": step(threshold, scores) if is_whole(scores) else None,
    }
