"""What each cut-off would have earned on a version's held-out rows."""

from typing import Any

from whytree.core.measure.profit import check_stakes, profits
from whytree.core.tree.points import SCALE_RANGES, Odds
from whytree.service.access.caller import Caller
from whytree.service.base.errors import Problem
from whytree.service.registry.catalog import show_version
from whytree.service.registry.lookup import find_version
from whytree.service.storage.db import Database

_MODEL_ALONE = (
    "This is the {} alone at its cut-off. It leaves out the policy rules, and does not know what a person "
    "decides in a referred case, so the version as a whole may earn more or less."
)


def profit_by_cut_off(
    db: Database, caller: Caller, model: str, ref: str, gain: float, loss: float
) -> dict[str, Any]:
    """`{model, version, gain, loss, rows, measured, break_even, cutoffs, best, current}`.

    `best`, `current` and each of `cutoffs` is `{threshold, approval_rate, bad_rate, profit}`, with the
    profit per applicant. In `cutoffs` and `best`, a `threshold` of None approves everyone. `current` is
    None if the version's own rates are not known, and has a `note` if rules or referrals make it differ
    from what the version does. A scorecard's also have `from_score`, the lowest score that is approved.
    A 409 says why a version has no such figures.
    """
    found = find_version(db, caller, "read", model, ref)
    check_stakes(gain, loss)
    version = show_version(db, caller, found.model, str(found.number))
    if version["adverse"] is None:
        raise Problem(409, "Profit needs to know which class is bad. Revise this version with `adverse`.")
    for part, measured in version["measured"].items():
        scores = version["metrics"][part]
        if measured["held_out"] and (figures := profits(scores, version["threshold"], gain, loss)):
            refers = any(each["action"] == "refer" for each in version.get("bands") or ())
            if figures["current"] and (refers or version.get("policy")):
                figures["current"]["note"] = _MODEL_ALONE.format(
                    "scorecard" if "scorecard" in version else "tree"
                )
            if scale := version.get("scorecard"):
                _add_scores(figures, Odds(0, *(scale[name] for name in SCALE_RANGES)))
            asked = {"model": found.model, "version": found.number, "gain": gain, "loss": loss}
            return {**asked, "rows": scores.get("rows"), "measured": measured, **figures}
    raise Problem(
        409,
        "This version has no table of cut-offs from held-out rows, and profit on the rows that it learnt "
        "from would flatter it. Train it with `adverse`, and with folds, a holdout or other rows to score.",
    )


def _add_scores(figures: dict[str, Any], odds: Odds) -> None:
    for step in filter(None, (*figures["cutoffs"], figures["current"])):  # `best` is one of `cutoffs`.
        threshold = step["threshold"]
        step["from_score"] = odds.highest_score_at(threshold) + 1 if threshold else None
