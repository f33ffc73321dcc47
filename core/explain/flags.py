"""Why a reviewer might not sign a statement. The codes are public, and gates store them."""

from collections.abc import Iterator
from typing import NamedTuple

from whytree.core.explain.sentences import in_language
from whytree.core.languages import CATALOGUES
from whytree.core.tree.directions import least_leaf_rows
from whytree.core.tree.model import Model
from whytree.core.tree.protected import protected_trait

_MANY_VALUES = 12


class Flag(NamedTuple):
    meaning: str  # It follows "statements that".
    cure: str


# Gravest first.
FLAGS = {
    "against_direction": Flag(
        "go against a feature's direction, or count having answered against the applicant",
        "Train with `auto` and `adverse`, or give `monotone`.",
    ),
    "protected_trait": Flag("name a protected trait", "Name the column in `audit`, and train again."),
    "thin_leaf": Flag("rest on a leaf of few rows", "Raise `min_samples_leaf`, and train again."),
    "many_values": Flag(
        f"name a category of over {_MANY_VALUES} values",
        "Give it an `order`, group its values, or leave it out.",
    ),
    "no_label": Flag("call a feature by its column's name", "Give it a `label` in `features`."),
}


def thin_below(model: Model) -> int:
    """A leaf with fewer real rows than this is thin."""
    return least_leaf_rows(round(model.trees[0].samples[0]))


def flags_of_feature(model: Model, index: int) -> Iterator[str]:
    """Those that every statement about the feature has."""
    feature, declared = model.schema.features[index], model.declared_of(index)
    if any(map(protected_trait, (feature.name, *(in_language(declared.label, each) for each in CATALOGUES)))):
        yield "protected_trait"
    if len(feature.categories) > _MANY_VALUES and not declared.order:
        yield "many_values"
