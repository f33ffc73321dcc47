"""The share of decisions that each band, action and policy rule takes. It runs in a child."""

from collections.abc import Mapping, Sequence
from typing import Any

from whytree.core.tree.judgement import ACTIONS
from whytree.core.tree.model import Model


def judgement_shares(
    model: Model, sent: Sequence[Mapping[str, Any]], at_training: Mapping[str, Any]
) -> dict[str, Any] | None:
    """Worked out again from the requests, as an answer with no explanation names no rule."""
    from whytree.core.compare.answers import Answers, Requests

    if not model.judgement.has_actions:
        return None
    made = Answers(model, Requests([""] * len(sent), sent, [None] * len(sent))).decisions
    assert made
    bands, policy = model.judgement.bands, model.judgement.policy
    taken = {
        "bands": {band.name: made.bands == at for at, band in enumerate(bands)},
        "actions": {action: made.actions == at for at, action in enumerate(ACTIONS)},
        "policy": {rule.name: fires for rule, fires in zip(policy, made.fired, strict=True)},
    }
    shares = {}
    for part, rows in taken.items():
        key = "action" if part == "actions" else "name"
        before = {each.get(key): each.get("share") for each in at_training.get(part) or ()}
        shares[part] = [
            {"name": name, "training": before.get(name), "observed": float(is_in.mean())}
            for name, is_in in rows.items()
        ]
    return shares
