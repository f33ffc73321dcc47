"""Which way each feature counts. Growth, reasons, changes and the checks on a version all read this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from whytree.core.problems import InputError, listing
from whytree.core.tree.schema import Feature

# Said of the adverse class's probability, or of the predicted number, as the feature rises.
SIGNS = {"increasing": 1, "decreasing": -1, "free": 0}
WAYS = {sign: way for way, sign in SIGNS.items()}
# `monotone` says how the answer moves, and `direction` how a person may be advised to. Each takes both words.
AS_MONOTONE = {"up": "increasing", "down": "decreasing", **{way: way for way in SIGNS}}
AS_DIRECTION = {"increasing": "up", "decreasing": "down", "up": "up", "down": "down", "free": "free"}
# Where going up is the advice, more must count against the adverse class.
SIGN_OF_ADVICE = {"up": -1, "down": 1, "free": 0}
_LEAF_ROWS = 20
_FEWEST_LEAVES = 10  # A table too small for this many such leaves gets smaller ones.


@dataclass(frozen=True)
class Directions:
    """What a model's trees obey, for every row that there could be.

    `ways` has numbers, dates and categories with a declared `order`. For other categories, `places` may give
    each code's place, from the one that counts least toward the adverse class. With `guards_blanks`, a blank
    never does better than every real value.
    """

    ways: Mapping[str, str] = field(default_factory=dict)
    places: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    guards_blanks: bool = False

    def sign_of(self, name: str) -> int:
        return 1 if name in self.places else SIGNS[self.ways.get(name, "free")]

    def turned(self) -> "Directions":
        """The same, said of the other of two classes."""
        return Directions(
            {name: WAYS[-SIGNS[way]] for name, way in self.ways.items()},
            {name: tuple(max(own) - place for place in own) for name, own in self.places.items()},
        )


def least_leaf_rows(n_rows: int) -> int:
    """What a leaf should rest on. Growth keeps to it, and a thinner leaf is flagged."""
    return min(_LEAF_ROWS, max(1, n_rows // _FEWEST_LEAVES))


def places_in_order(name: str, order: Sequence[str], categories: Sequence[str]) -> list[int]:
    """Each category's place in a declared `order`, which names them as a request may."""
    known, place_of = Feature(name, "category", tuple(categories)), {}
    for place, text in enumerate(order):
        if (code := known.code_of(text)) in place_of:
            raise InputError(
                f"`order` names {categories[code or 0]!r} twice. Keep one spelling.", f"features.{name}.order"
            )
        if code is not None:
            place_of[code] = place
    if lacking := [each for code, each in enumerate(categories) if code not in place_of]:
        raise InputError(
            f"The `order` of {name!r} misses {listing(lacking)}. Give every value its place, or name one "
            "that has none in `special`.",
            f"features.{name}.order",
        )
    return [place_of[code] for code in range(len(categories))]
