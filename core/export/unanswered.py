"""The rows that an export leaves without an answer: those outside a valid range, and blended ones."""

import math

import numpy as np

from whytree.core.problems import InputError, unknown
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Bound
from whytree.core.tree.tree import BLEND, Tree

NO_ANSWER = "no_answer"
BLEND_TERMS = (
    " Nor does a row that meets a test of a value that it lacks, where whytree would blend the branches."
)


def range_of(model: Model, index: int) -> tuple[Bound | None, ...]:
    """The least and the greatest valid value. An end that is open is None."""
    bound = model.schema.features[index].bound
    return tuple(None if math.isinf(end) else bound(end) for end in model.valid_ranges[index])


def checked_only(model: Model) -> list[str]:
    """The columns that have a valid range, and that a request may leave out as nothing else uses them."""
    return [model.schema.features[index].name for index in model.valid_ranges if index not in model.used]


def check_blending(model: Model, format: str, blend: str | None) -> bool:
    """Whether a row that the service answers may get none. The caller must have asked for that."""
    if blend not in (None, NO_ANSWER):
        raise unknown("choice for `blend`", blend, [NO_ANSWER], "blend")
    blends = any(
        _can_blend(model, tree, node)
        for tree in model.trees
        for node in np.flatnonzero(tree.missing_branch == BLEND).tolist()
    )
    if blends and blend is None:
        raise InputError(
            f"This model blends its branches when a value is missing, which the {format} export cannot do. "
            f"Give `blend={NO_ANSWER}` to leave such rows without an answer, or train with `cart`.",
            "blend",
        )
    return blends


def _can_blend(model: Model, tree: Tree, node: int) -> bool:
    """A required value is never missing, but it may be a category that has no branch here."""
    index = int(tree.feature[node])
    categories = model.schema.features[index].categories
    return index not in model.required or len(tree.routes(node)) < len(categories)
