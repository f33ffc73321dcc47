"""A training's settings: the JSON kept with its job and its version, and what the engine makes of it."""

from collections.abc import Collection
from typing import Any, Literal

from whytree.core.learn.request import Folds, Holdout, OtherTable, TrainingRequest, Validation

Recipe = dict[str, Any]

_INHERITABLE = ("ignore", "categorical")


def inherit(asked: Recipe, previous: Recipe | None) -> Recipe:
    """Fills in from the model's latest version, so that a column shut out does not slip back in."""
    if previous is None or previous["target"] != asked["target"]:
        previous = {}
    taken = {name: previous[name] for name in _INHERITABLE if name not in asked and previous.get(name)}
    return {"ignore": [], "categorical": [], **asked, **taken, "inherited": list(taken)}


def validation_dataset(recipe: Recipe) -> str | None:
    return (recipe.get("validation") or {}).get("dataset")


def prune_dataset(recipe: Recipe) -> str | None:
    dataset_id: str | None = recipe["params"].get("prune_dataset")
    return dataset_id


def to_request(recipe: Recipe, columns: Collection[str]) -> TrainingRequest:
    def named(setting: str) -> list[str]:
        # An inherited name may be absent from this table. It stays in the recipe, for the next one.
        is_own = setting not in recipe["inherited"]
        return [name for name in recipe[setting] if is_own or name in columns]

    return TrainingRequest(
        target=recipe["target"],
        algorithm=recipe["algorithm"],
        task=recipe["task"],
        params=recipe["params"],
        ignore=named("ignore"),
        categorical=named("categorical"),
        weight=recipe["weight"],
        validation=_validation(recipe),
        keep=recipe["keep"],
        search=recipe["search"],
    )


def _validation(recipe: Recipe) -> Validation | Literal["default"]:
    match recipe.get("validation", "default"):
        case None:
            return None
        case {"folds": count}:
            return Folds(count)
        case {"holdout": share}:
            return Holdout(share)
        case {"dataset": _}:
            return OtherTable()
        case _:
            return "default"
