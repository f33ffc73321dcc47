"""From many rows' probabilities and fired rules to their bands, actions and outcomes. It loads no kernel."""

from dataclasses import dataclass

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.judgement import ACTIONS
from whytree.core.tree.model import Model


@dataclass(frozen=True, eq=False)
class Decisions:
    """Of a classification, per row. `answers` are the trees' own probabilities."""

    answers: Array
    outcomes: Array  # an index into the classes
    bands: Array  # an index into the bands, or -1
    actions: Array  # an index into ACTIONS
    fired: Array  # per rule and row


def decided(model: Model, answers: Array, fired: Array) -> Decisions:
    judgement, outcomes, adverse = model.judgement, model.choose(answers), model.adverse_index
    bands, actions = np.full(len(answers), -1), np.where(outcomes == adverse, ACTIONS.index("refuse"), 0)
    if judgement.bands:
        starts = [each.start for each in judgement.bands]
        bands = np.maximum(np.searchsorted(starts, answers[:, adverse], "right") - 1, 0)
        actions = np.array([ACTIONS.index(each.action) for each in judgement.bands])[bands]
    for rule, fires in zip(judgement.policy, fired, strict=True):
        actions = np.where(fires, np.maximum(actions, ACTIONS.index(rule.action)), actions)
    if judgement.policy and adverse is not None:
        outcomes = np.where(actions == ACTIONS.index("refuse"), adverse, outcomes)
    return Decisions(answers, outcomes, bands, actions, fired)
