"""What a model knows of its features that decides no answer: how to speak of them, and their spread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

# One text for every language, or a text per language.
Phrase = str | Mapping[str, str]

MOST_DECIMALS = 15
LISTED_CATEGORIES = 100
# The ways in which a feature can hurt.
SIDES = ("low", "high", "missing")


class SideReason(TypedDict):
    text: Phrase | None
    code: str | None


@dataclass(frozen=True)
class Declared:
    """What a training said of one feature."""

    label: Phrase | None = None
    unit: Phrase | None = None
    reason: Phrase | None = None
    code: str | None = None
    required: bool = False
    locked: bool = False
    direction: Literal["up", "down", "free"] | None = None
    categories: Mapping[str, Phrase] | None = None  # the applicant's word for each
    special: Mapping[str, Phrase | None] | None = None  # why a code stands there; the schema holds the codes
    order: Sequence[str] | None = None  # a category's values, from low to high
    reasons: Mapping[str, SideReason] | None = None  # by side
    min: float | str | None = None  # the valid range, as a request would send its ends
    max: float | str | None = None


UNDECLARED = Declared()


@dataclass(frozen=True)
class Spread:
    """A tested feature's values in training, from which a change is chosen and priced."""

    decimals: int = 0
    quantiles: tuple[float, ...] = ()  # evenly spaced, from the least amount to the greatest
    commonest: tuple[int, ...] = ()  # category codes, commonest first; the rare ones are not listed
