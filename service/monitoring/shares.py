"""The share of decisions that each band, action and policy rule takes. It runs in a child."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from whytree.core.tree.judgement import ACTIONS

if TYPE_CHECKING:
    from whytree.core.compare.answers import Answers


def judgement_shares(answers: "Answers", at_training: Mapping[str, Any]) -> dict[str, Any] | None:
    """Worked out again from the requests, as an answer with no explanation names no rule."""
    model, made = answers.model, answers.decisions
    if made is None:
        return None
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


def held_against(shares: Mapping[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    """With the shares among earlier requests in place of training's."""
    return {
        part: [
            now | {"training": before["observed"]} for now, before in zip(items, earlier[part], strict=True)
        ]
        for part, items in shares.items()
    }
