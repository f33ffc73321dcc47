"""A model against answers that were already given."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whytree.core.compare.answers import Answers, Requests
from whytree.core.compare.comparison import EXAMPLES, outcomes_of, refusals
from whytree.core.compare.flips import Outcomes, describe_flips
from whytree.core.table.table import Array, Column
from whytree.core.tree.judgement import ACTIONS
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature

_SHOWN = ("version", "prediction", "band", "action", "probabilities", "warnings", "explanation")


def challenge(
    model: Model, requests: Requests, given: Sequence[dict[str, Any]], examples: int = EXAMPLES
) -> dict[str, Any]:
    """`given` holds each request's answer, from models with this one's target and task."""
    answers, predictions = Answers(model, requests), [answer["prediction"] for answer in given]
    column = Column.of_texts("", predictions) if model.classes else Column.of_numbers("", predictions)
    actions = np.array([ACTIONS.index(each["action"]) if "action" in each else -1 for each in given], int)
    adverse = next((each["prediction"] for each in given if each.get("action") == "refuse"), None)
    old = Outcomes(column.categories, column.values, adverse, actions if (actions >= 0).any() else None)
    new, counted = outcomes_of(answers), ~answers.refused

    def example(row: int) -> dict[str, Any]:
        return {
            "decision_id": requests.ids[row],
            "features": requests.features[row],
            "from": {name: given[row][name] for name in _SHOWN if name in given[row]},
            "to": answers.explained(row),
        }

    flips = describe_flips(old, new, counted, example, examples)
    return {
        "flips": flips | {"refused": int(answers.refused.sum())},
        "metrics": {"from": _scores(old, requests, counted), "to": _scores(new, requests, counted)},
        "limits": [each.to_json() for each in refusals(answers, "challenging")],
    }


def _scores(outcomes: Outcomes, requests: Requests, counted: Array) -> dict[str, Any] | None:
    """Only what needs no probabilities, as the answers given may be of several versions' classes."""
    truths = {row: truth for row, truth in enumerate(requests.outcomes) if truth is not None and counted[row]}
    if not truths:
        return None
    predicted = outcomes.values[list(truths)]
    if outcomes.classes:
        true = map(Feature("", "category", outcomes.classes).code_of, truths.values())
        right = [code == truth for code, truth in zip(predicted.tolist(), true, strict=True)]
        return {"rows": len(right), "accuracy": float(np.mean(right))}
    errors = predicted - np.array(list(map(float, truths.values())))
    return {"rows": len(errors), "rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(abs(errors).mean())}
