"""A model's directions as its owner reads them: which were used, which were inferred, and what each means."""

from collections.abc import Collection, Mapping
from typing import Any

from whytree.core.languages.documents import IN_ENGLISH, Phrases
from whytree.core.tree.directions import AS_MONOTONE, SIGN_OF_ADVICE, SIGNS, Directions
from whytree.core.tree.model import Model


def named_ways(monotone: object) -> dict[str, str]:
    """The features that a valid `monotone` names, each with `increasing`, `decreasing` or `free`."""
    return {name: AS_MONOTONE[way] for name, way in monotone.items()} if isinstance(monotone, Mapping) else {}


def used_ways(model: Model, params: Mapping[str, Any]) -> dict[str, str]:
    """A model of release 0.1.0 has no directions of its own, and obeys what its parameters named."""
    if model.directions == Directions():
        return named_ways(params.get("monotone"))
    return dict(model.directions.ways)


def inferred_ways(model: Model, params: Mapping[str, Any]) -> list[str]:
    """Of a model that was just trained, the features whose way neither `monotone` nor a `direction` gave."""
    named = named_ways(params.get("monotone"))

    def is_declared(name: str, way: str) -> bool:
        direction = model.declared_of(model.schema.index_of[name]).direction
        return name in named or (direction is not None and SIGN_OF_ADVICE[direction] == SIGNS[way])

    return [name for name, way in model.directions.ways.items() if not is_declared(name, way)]


def way_in_words(name: str, way: str, adverse: str | None, target: str, say: Phrases = IN_ENGLISH) -> str:
    if way == "free":
        return say("{name} may count either way", name=name)
    if adverse is None:
        rising, falling = (
            "higher {name} raises the predicted {target}",
            "higher {name} lowers the predicted {target}",
        )
    else:
        rising, falling = (
            "higher {name} makes {adverse!r} more likely",
            "higher {name} makes {adverse!r} less likely",
        )
    return say(rising if way == "increasing" else falling, name=name, adverse=adverse, target=target)


def directions_in_words(
    model: Model, ways: Mapping[str, str], inferred: Collection[str], say: Phrases = IN_ENGLISH
) -> list[dict[str, Any]]:
    """Only of the features that the trees test, since no other has a say."""
    names = [model.schema.features[index].name for index in model.tested]
    return [
        {
            "feature": name,
            "way": ways[name],
            "inferred": name in inferred,
            "text": way_in_words(name, ways[name], model.adverse, model.target, say)
            + (say("; inferred") if name in inferred else ""),
        }
        for name in names
        if name in ways
    ]
