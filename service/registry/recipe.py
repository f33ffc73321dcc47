"""A training's settings: the JSON kept with its job and its version, and what the engine makes of it."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Literal, NotRequired, TypedDict, cast, get_args

from whytree.core.learn.by_date import DECISION_DATE_ADDED
from whytree.core.learn.named_columns import JUDGEMENT_KEYS
from whytree.core.learn.params import MONOTONE_ALGORITHMS, scale_of
from whytree.core.learn.request import TrainingRequest, validation_of
from whytree.core.problems import Caveat, InputError, listing
from whytree.core.tree.declarations import Declared
from whytree.core.tree.directions import AS_MONOTONE
from whytree.core.tree.judgement import Judgement
from whytree.core.tree.model import Task
from whytree.core.tree.points import SCALE_RANGES
from whytree.core.tree.score_bands import are_in_points, cut_off_below
from whytree.service.storage.db import Row

# As said, never as inferred. Release 0.1.0 stored {} for nothing said, so a request's {} is "off".
KeptMonotone = dict[str, str] | Literal["auto", "off"]


class Recipe(TypedDict):
    dataset: str | None  # None for an imported version.
    target: str
    algorithm: str
    task: Task | None
    params: dict[str, Any]
    search: dict[str, Any] | None
    search_metric: NotRequired[str | None]
    validation: NotRequired[dict[str, Any] | None]  # Absent for the default, and None for no validation.
    keep: list[str]
    weight: str | None
    ignore: list[str]
    categorical: list[str]
    audit: list[str]
    audit_cuts: NotRequired[dict[str, list[Any]] | None]
    features: dict[str, dict[str, Any]]
    monotone: KeptMonotone  # Also in `params`; here it outlives an algorithm that cannot obey it.
    adverse: str | None
    threshold: float | None
    derived: NotRequired[dict[str, str]]  # These four are absent when they are empty.
    policy: NotRequired[list[dict[str, Any]]]
    bands: NotRequired[list[dict[str, Any]]]
    derived_later: NotRequired[list[str]]  # The formulas that a revision added, so no tree was offered them.
    outcome_words: NotRequired[dict[str, Any] | None]
    inherited: list[str]  # The settings that were taken from the version before.


_NamingColumns = Literal["ignore", "categorical", "audit", "features", "monotone"]

_NAMING_COLUMNS: tuple[_NamingColumns, ...] = get_args(_NamingColumns)
_INHERITABLE = (*_NAMING_COLUMNS, "adverse", "threshold", "outcome_words", "audit_cuts", *JUDGEMENT_KEYS)


def inherit(asked: Mapping[str, Any], previous: Recipe | None) -> Recipe:
    """Fills in from the model's latest version, so that a column shut out does not slip back in."""
    before: Mapping[str, Any] = previous if previous and previous["target"] == asked["target"] else {}
    if "monotone" in asked["params"] or "monotone" in (asked["search"] or ()):
        asked = {**asked, "monotone": kept_monotone(asked["params"].get("monotone"))}
    taken = {name: before[name] for name in _INHERITABLE if name not in asked and before.get(name)}
    if asked.get("adverse", taken.get("adverse")) is None or asked.get("bands"):
        taken.pop("threshold", None)  # Clearing the class clears its cut-off, and new bands replace it.
    if cuts := taken.pop("audit_cuts", None):  # A column that is no longer audited leaves its cuts behind.
        audited = asked.get("audit", taken.get("audit")) or ()
        if kept := {name: each for name, each in cuts.items() if name in audited}:
            taken["audit_cuts"] = kept
    if are_in_points(taken.get("bands", ())):
        if _threshold_follows_bands(before):
            taken.pop("threshold", None)
        if asked["algorithm"] == "scorecard":  # Or the same scores would come to mean other odds in silence.
            scale = {name: each for name, each in before["params"].items() if name in SCALE_RANGES}
            asked = {**asked, "params": scale | asked["params"]}
    recipe = {"adverse": None, "threshold": None, **asked, **taken, "inherited": list(taken)}
    for name in _NAMING_COLUMNS:
        recipe[name] = recipe.get(name) or ({} if name in ("features", "monotone") else [])
    return cast(Recipe, recipe)


def _threshold_follows_bands(recipe: Mapping[str, Any]) -> bool:
    """Whether bands in points set it, so that it has to move with the scale."""
    bands, odds = recipe["bands"], scale_of("scorecard", recipe["params"])
    accepted = [each["from_score"] for each in bands if each["action"] == "accept"]
    if bands[-1]["action"] == "refuse":
        return True
    return bool(odds and accepted and recipe["threshold"] == cut_off_below(odds, accepted[-1], "bands"))


def keep_judgement(recipe: Recipe, judgement: Judgement) -> None:
    """As it was checked, so that two spellings of one rule do not differ."""
    settings = cast(dict[str, Any], recipe)
    for key in JUDGEMENT_KEYS:
        settings.pop(key, None)
    settings.update(json.loads(json.dumps(judgement.to_json())))


def keep_special_codes(recipe: Recipe, declared: Mapping[str, Declared]) -> None:
    """A table's markers of a missing value become codes, which the recipe has to list as the model does."""
    for name, each in declared.items():
        if each.special:
            codes = each.special if any(each.special.values()) else list(each.special)
            recipe["features"][name] = {**recipe["features"].get(name, {}), "special": codes}


def kept_monotone(param: object) -> KeptMonotone:
    """The parameter may be yet to be checked. One that is bad is refused from `params`."""
    if isinstance(param, Mapping):
        return {name: AS_MONOTONE.get(str(way), "free") for name, way in param.items()} or "off"
    return "auto" if param == "auto" else {}


def monotone_param(recipe: Recipe, columns: Collection[str]) -> dict[str, str] | str | None:
    """The recipe's `monotone` as a training takes it. Naming only absent columns turns nothing off."""
    kept = recipe["monotone"]
    if isinstance(kept, str):
        return {} if kept == "off" else kept
    return {name: kept[name] for name in _named(recipe, "monotone", columns)} or None


def _names_in(recipe: Recipe, setting: _NamingColumns) -> list[str]:
    return [] if isinstance(recipe[setting], str) else list(recipe[setting])


def _named(recipe: Recipe, setting: _NamingColumns, columns: Collection[str]) -> list[str]:
    # An inherited name may be absent from this table. It stays in the recipe, for the next one.
    is_own = setting not in recipe["inherited"]
    return [name for name in _names_in(recipe, setting) if is_own or _is_there(recipe, name, columns)]


def _is_there(recipe: Recipe, name: str, columns: Collection[str]) -> bool:
    return name in columns or name in (recipe.get("derived") or ())


def check_threshold_fits(recipe: Recipe, previous: Recipe | None) -> None:
    """A cut-off, a band or a rule that was chosen for one class says nothing about another."""
    for key in ("bands", "policy"):
        if previous and key in recipe["inherited"] and previous["adverse"] != recipe["adverse"]:
            raise InputError(
                f"`{key}` was written for {previous['adverse']!r}, not for {recipe['adverse']!r}.", key
            )
    if previous and "threshold" in recipe["inherited"] and previous["adverse"] != recipe["adverse"]:
        raise InputError(
            f"{previous['threshold']} was the cut-off for {previous['adverse']!r}, "
            f"not for {recipe['adverse']!r}.",
            "threshold",
        )


def blame_inheritance(error: InputError, recipe: Recipe) -> InputError:
    """Says so if the setting at fault is one that the request never gave."""
    setting = (error.field or "").removeprefix("params.").partition(".")[0]
    if setting == "threshold" and setting not in recipe["inherited"] and "band" in error.message:
        setting = "bands"
    if setting not in recipe["inherited"]:
        return error
    return InputError(
        f"{error.message} `{setting}` was inherited from the model's latest version: "
        "give your own, or null to clear it.",
        error.field,
    )


def inheritance_warnings(recipe: Recipe, columns: Collection[str]) -> list[Caveat]:
    found = []
    for setting in _NAMING_COLUMNS:
        absent = [name for name in _names_in(recipe, setting) if not _is_there(recipe, name, columns)]
        if absent and setting in recipe["inherited"]:
            message = (
                f"The inherited `{setting}` names {listing(absent)}, which this table lacks. "
                f"If a column was renamed, give `{setting}` again with its new name."
            )
            found.append(Caveat("inherited_column_absent", absent[0], message))
    kept = recipe["monotone"]
    bound = [] if isinstance(kept, str) else [name for name, way in kept.items() if way != "free"]
    if (bound or kept == "auto") and recipe["algorithm"] not in MONOTONE_ALGORITHMS:
        message = (
            f"The version before was monotone in {listing(bound) if bound else 'its numbers'}, and this one "
            f"is not. For that, the algorithm must be one of {listing(MONOTONE_ALGORITHMS)}."
        )
        found.append(Caveat("not_monotone", None, message))
    return found


def validation_dataset(recipe: Recipe) -> str | None:
    return (recipe.get("validation") or {}).get("dataset")


def prune_dataset(recipe: Recipe) -> str | None:
    dataset_id: str | None = recipe["params"].get("prune_dataset")
    return dataset_id


def as_stored(request: TrainingRequest, dataset: Row) -> TrainingRequest:
    """With what the dataset knows of how its rows came to be."""
    is_dated = any(each["code"] == DECISION_DATE_ADDED for each in dataset.warnings)
    return replace(request, missing=dataset.read_as.get("missing") or (), has_decision_date=is_dated)


def to_request(recipe: Recipe, columns: Collection[str], *, is_new: bool = False) -> TrainingRequest:
    """A recipe that `is_new` is yet to be checked, so nothing that it asks for is passed over."""
    metric = recipe.get("search_metric")
    if not is_new and (not recipe["search"] or (metric == "ks" and recipe["adverse"] is None)):
        metric = None  # A revision took away what it applied to.
    params = recipe["params"]
    if "monotone" in recipe["inherited"] and recipe["algorithm"] in MONOTONE_ALGORITHMS:
        params = {**params, "monotone": monotone_param(recipe, columns)}
    cuts = recipe.get("audit_cuts") or {}
    if not is_new or "audit_cuts" in recipe["inherited"]:
        cuts = {name: each for name, each in cuts.items() if name in columns}
    return TrainingRequest(
        target=recipe["target"],
        algorithm=recipe["algorithm"],
        task=recipe["task"],
        params=params,
        ignore=[*_named(recipe, "ignore", columns), *recipe.get("derived_later", ())],
        categorical=_named(recipe, "categorical", columns),
        weight=recipe["weight"],
        validation=validation_of(recipe.get("validation", {})),
        keep=recipe["keep"],
        search=recipe["search"],
        search_metric=metric,
        adverse=recipe["adverse"],
        threshold=recipe["threshold"],
        features={name: recipe["features"][name] for name in _named(recipe, "features", columns)},
        audit=_named(recipe, "audit", columns),
        audit_cuts=cuts or None,
        derived=recipe.get("derived"),
        policy=recipe.get("policy"),
        bands=recipe.get("bands"),
        outcome_words=recipe.get("outcome_words"),
    )
