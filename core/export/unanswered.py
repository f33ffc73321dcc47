"""The rows that PMML and ONNX leave without an answer, because the service blends several leaves for them."""

import numpy as np

from whytree.core.problems import InputError, unknown
from whytree.core.tree.model import Model
from whytree.core.tree.tree import BLEND

NO_ANSWER = "no_answer"


def check_blending(model: Model, format: str, blend: str | None) -> bool:
    """Whether a row that the service answers may get none. The caller must have asked for that."""
    if blend not in (None, NO_ANSWER):
        raise unknown("choice for `blend`", blend, [NO_ANSWER], "blend")
    blends = any(
        not np.isin(tree.feature[tree.missing_branch == BLEND], model.required).all() for tree in model.trees
    )
    if blends and blend is None:
        raise InputError(
            f"This model blends its branches when a value is missing, which the {format} export cannot do. "
            f"Give `blend={NO_ANSWER}` to leave such rows without an answer, or train with `cart`.",
            "blend",
        )
    return blends
