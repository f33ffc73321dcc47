"""How many rows each band, policy rule and action takes, and how many of those went bad."""

from typing import Any

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.deciding import decided
from whytree.core.tree.judgement import ACTIONS
from whytree.core.tree.model import Model


def action_scores(
    model: Model, answers: Array, is_bad: Array, weight: Array, fired: Array | None
) -> dict[str, Any]:
    """`fired` is per rule and row. Without it, a model with rules gets only `bands`."""

    def figures(is_in: Array) -> dict[str, Any]:
        total = weight[is_in].sum()
        bad_rate = float(weight[is_in & is_bad].sum() / total) if total else None
        return {"rows": int(is_in.sum()), "share": float(total / weight.sum()), "bad_rate": bad_rate}

    bands, policy = model.judgement.bands, model.judgement.policy
    made = decided(model, answers, np.zeros((len(policy), len(answers)), bool) if fired is None else fired)
    found = {"bands": [each.to_json() | figures(made.bands == at) for at, each in enumerate(bands)]}
    if fired is not None or not policy:
        found["policy"] = [
            {"name": rule.name, "action": rule.action, **figures(fires)}
            for rule, fires in zip(policy, made.fired, strict=True)
        ]
        found["actions"] = [
            {"action": each, **figures(made.actions == at)} for at, each in enumerate(ACTIONS)
        ]
    return {name: each for name, each in found.items() if each}
