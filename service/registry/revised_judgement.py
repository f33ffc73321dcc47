"""Gives a revised version its formulas, policy rules, bands and ranges, and the columns that they name."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from whytree.core.learn.named_columns import JUDGEMENT_KEYS, check_named, described, trait_warnings
from whytree.core.problems import Caveat, InputError
from whytree.core.table.table import Column, Table
from whytree.core.tree.amending import with_judgement, without_features
from whytree.core.tree.declaring import declare
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.service.registry.provenance import Provenance
from whytree.service.registry.recipe import Recipe, keep_judgement, keep_special_codes


def rejudged(
    old: Model,
    source: Provenance,
    recipe: Recipe,
    changes: Collection[str],
    rows: Callable[[], Table | None],
    markers: Sequence[str],
) -> tuple[Model, list[Caveat]]:
    """The model as `recipe` now has it, which is changed to agree. `rows` gives those of the training."""
    from whytree.core.learn.preparation import with_markers

    before, known = old.judgement.derived, old.schema.index_of
    types = {each["name"]: each["type"] for each in source["columns"]}

    def read(name: str) -> Column:
        if (table := rows()) is None:
            raise InputError(
                f"The tree was not offered {name!r}, and what it holds is unknown without the version's "
                "dataset. Upload the table, and train again."
            )
        return table[name]

    def feature_of(name: str) -> Feature:
        if name in known:
            return old.schema.features[known[name]]
        kind = "category" if name in recipe["categorical"] else types.get(name) or read(name).type
        return described(name, kind, recipe["features"], markers, read)

    columns = [name for name in (*known, *old.schema.other_columns) if name not in before]
    named = check_named(recipe, columns, feature_of, old.points.odds if old.points else None)
    now = named.judgement.derived
    gone = before.keys() - now.keys()
    unoffered = {*recipe["ignore"], *recipe["audit"], recipe["weight"], *recipe.get("derived_later", ())}
    model = with_judgement(replace(old, declared={}), named)
    tested = {old.schema.features[index].name for index in old.tested}
    unnamed = {name for name in known if name in unoffered} - named.features.keys() - tested
    model = without_features(model, gone | unnamed)
    others = {*model.schema.other_columns, *(unnamed - gone)}
    if unnamed:
        in_order = dict.fromkeys(
            name for name in (*types, *old.schema.other_columns, *known) if name in others
        )
        model = replace(model, schema=replace(model.schema, other_columns=tuple(in_order)))
    _forget(recipe, source, gone, keeps_features="features" in changes)
    new = declare(
        recipe["adverse"],
        named.threshold,
        recipe["features"],
        classes=old.classes,
        types={each.name: each.type for each in model.schema.features},
        left_out={*others, *source["settings"]["features"]} - gone,
        outcome_words=recipe.get("outcome_words"),
    )
    added = [name for name in named.features if name not in known and name not in now]
    declared = with_markers(new.declared, added, markers)
    if markers:
        keep_special_codes(recipe, {name: declared[name] for name in added if name in declared})
    model = replace(
        model,
        adverse=new.adverse,
        threshold=new.threshold,
        declared=declared,
        outcome_words=new.outcome_words,
    )
    _check_fits_class(old, model, changes)
    recipe["adverse"], recipe["threshold"] = new.adverse, new.threshold
    keep_judgement(recipe, named.judgement)
    if later := [name for name in now if name not in before or name in recipe.get("derived_later", ())]:
        recipe["derived_later"] = later
    else:
        recipe.pop("derived_later", None)
    offered = [name for name in model.schema.index_of if name not in {*unoffered, *added, *later}]
    warnings = [*trait_warnings(named, offered, recipe["audit"], new.warnings), *named.warnings]
    is_judged = any(key in changes for key in JUDGEMENT_KEYS) or added
    return _summed_up(model, old, rows() if is_judged else None), warnings


def _check_fits_class(old: Model, new: Model, changes: Collection[str]) -> None:
    if new.adverse == old.adverse:
        return
    for key in ("bands", "policy"):
        if getattr(new.judgement, key) and key not in changes:
            raise InputError(
                f"`{key}` was written for {old.adverse!r}, not for {new.adverse!r}. Give it too, or null to "
                "clear it.",
                key,
            )
    if new.threshold is not None and "threshold" not in changes and not new.judgement.bands:
        raise InputError(
            f"{old.threshold} was the cut-off for {old.adverse!r}, not for {new.adverse!r}. "
            "Give a `threshold` too, or null to clear it.",
            "threshold",
        )


def _forget(recipe: Recipe, source: Provenance, gone: Collection[str], *, keeps_features: bool) -> None:
    """No setting may go on naming a formula that was taken away."""

    def without(names: Any) -> Any:
        if isinstance(names, Mapping):
            return {name: each for name, each in names.items() if name not in gone}
        return [name for name in names if name not in gone] if isinstance(names, list) else names

    settings = cast(dict[str, Any], recipe)
    for key in ("ignore", "keep", "monotone", *(() if keeps_features else ("features",))):
        settings[key] = without(settings[key])
    for holder in (recipe, source["facts"]):
        if ways := holder["params"].get("monotone"):
            holder["params"] = {**holder["params"], "monotone": without(ways) or None}


def _summed_up(model: Model, old: Model, table: Table | None) -> Model:
    """With the range of each new feature, and the spreads from which changes are suggested."""
    if table is None:
        return model
    from whytree.core.learn.ranking import rank_features
    from whytree.core.learn.spreads import spreads_of
    from whytree.core.tree.scoring import columns_for

    features, formulas = list(model.schema.features), model.judgement.derived
    changed = {name for name in formulas if formulas[name] != old.judgement.derived.get(name)}
    stale = {
        index
        for index, each in enumerate(features)
        if each.name not in old.schema.index_of
        or any(features[used].name in changed for used in model.behind([index]))
    }
    wanted = sorted(stale | {each for each in model.used if features[each].name not in model.spreads})
    if not wanted:
        return model
    columns = columns_for(model, table, wanted)
    ranked = rank_features([columns[index] for index in wanted], None)
    for index, seen in zip(wanted, ranked.features, strict=True):
        if index in stale:
            features[index] = replace(features[index], low=seen.low, high=seen.high)
    spreads = spreads_of(ranked, {features[index].name for index in model.used}) if model.classes else {}
    schema = replace(model.schema, features=tuple(features))
    return replace(model, schema=schema, spreads={**model.spreads, **spreads})
