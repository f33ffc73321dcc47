"""A new version with the same trees, and another cut-off or other words."""

from dataclasses import replace
from typing import Any, cast

from whytree.core.measure.metrics import METRICS
from whytree.core.problems import Caveat, InputError, listing
from whytree.core.tree.declaring import declare
from whytree.core.tree.model import Model
from whytree.service.access.caller import Caller
from whytree.service.context import Service
from whytree.service.registry.catalog import show_version
from whytree.service.registry.documents import load_model
from whytree.service.registry.facts import Learned
from whytree.service.registry.lookup import VersionRef, resolve_now
from whytree.service.registry.provenance import provenance_of
from whytree.service.registry.recipe import Recipe, to_request
from whytree.service.registry.saving import save_untrained
from whytree.service.storage.dataset_files import DatasetFiles

_RENEWED_WARNINGS = ("one_class", "one_answer", "never_adverse", "unused_declaration", "protected_trait")
_OPPOSITE = {"increasing": "decreasing", "decreasing": "increasing"}


def revise(service: Service, caller: Caller, name: str, ref: str, changes: dict[str, Any]) -> dict[str, Any]:
    """`changes` has any of `adverse`, `threshold` and `features`. Each replaces the old one whole."""
    caller.require("train", name)
    if not changes:
        raise InputError("There is nothing to revise. Give `threshold`, `features` or `adverse`.")
    version = resolve_now(service.db, name, ref)
    number = service.in_child(_revise, caller.key_id, version, changes, pool="engine")
    return show_version(service.db, caller, version.model, str(number))


def _revise(service: Service, key_id: int, version: VersionRef, changes: dict[str, Any]) -> int:
    """Runs in a child, because it loads the engine."""
    old, source = load_model(service.db, version.id), provenance_of(service.db, version)
    model, recipe, warnings = _redeclared(old, source["settings"], changes)
    from whytree.core.learn.training import answer_warnings

    facts = source["facts"]
    warnings += answer_warnings(model)
    outdated = set(_RENEWED_WARNINGS)
    if (model.adverse, model.threshold) != (old.adverse, old.threshold):
        outdated.add("metrics_dropped")
        if model.adverse != old.adverse:
            warnings += _restate_monotone(facts, recipe, model)
        warnings += _renew_figures(service.files, facts, recipe, old, model)
    kept = [each for each in facts["warnings"] if each["code"] not in outdated]
    facts["warnings"] = kept + [each.to_json() for each in warnings]
    return save_untrained(
        service.db, key_id, version.model, model, "revision", {**source, "settings": recipe}
    )


def _redeclared(old: Model, settings: Recipe, changes: dict[str, Any]) -> tuple[Model, Recipe, list[Caveat]]:
    inherited = [each for each in settings["inherited"] if each not in changes]
    recipe = cast(Recipe, {**settings, **changes, "inherited": inherited})
    recipe["features"] = recipe["features"] or {}
    if recipe["adverse"] is None and "threshold" not in changes:
        recipe["threshold"] = None  # Clearing the class clears its cut-off.
    new = declare(
        recipe["adverse"],
        recipe["threshold"],
        recipe["features"],
        classes=old.classes,
        types={each.name: each.type for each in old.schema.features},
        left_out={*old.schema.other_columns, *settings["features"]},
    )
    if new.adverse != old.adverse and new.threshold is not None and "threshold" not in changes:
        raise InputError(
            f"{old.threshold} was the cut-off for {old.adverse!r}, not for {new.adverse!r}. "
            "Give a `threshold` too, or null to clear it.",
            "threshold",
        )
    model = replace(old, adverse=new.adverse, threshold=new.threshold, declared=new.declared)
    return model, {**recipe, "adverse": new.adverse, "threshold": new.threshold}, list(new.warnings)


def _restate_monotone(facts: Learned, recipe: Recipe, model: Model) -> list[Caveat]:
    """`monotone` is said of the adverse class. Of the other of two, the opposite holds; else nothing does."""
    can_turn = model.adverse is not None and len(model.classes) == 2

    def turned(ways: dict[str, str]) -> dict[str, str]:
        return {name: _OPPOSITE[way] for name, way in ways.items() if can_turn}

    promised = facts["params"].get("monotone") or {}
    recipe["monotone"] = turned(recipe["monotone"] or promised)
    if recipe["search"] and "monotone" in recipe["search"]:
        recipe["search"] = {key: each for key, each in recipe["search"].items() if key != "monotone"} or None
        facts["search"] = None
    if not promised:
        return []
    for holder in (facts, recipe):
        holder["params"] = {**holder["params"], "monotone": turned(promised) or None}
    message = (
        f"`monotone` in {listing(promised)} was said of the former adverse class, and was dropped. "
        "Give it again in the next training."
    )
    return [] if can_turn else [Caveat("not_monotone", None, message)]


def _renew_figures(
    files: DatasetFiles, facts: Learned, recipe: Recipe, old: Model, model: Model
) -> list[Caveat]:
    """Changes `facts` so that nothing in them speaks of the old cut-off, and says what was lost."""
    from whytree.core.learn.rescoring import rescore

    by_cut_off = {name for name, each in METRICS.items() if each.by_cut_off}
    gone = {name for name, each in METRICS.items() if each.by_adverse_class and model.adverse != old.adverse}
    metrics = facts["metrics"] = {
        part: scores
        and {key: None if key in by_cut_off else scores[key] for key in scores if key not in gone}
        for part, scores in facts["metrics"].items()
    }
    facts["audit_rates"] = {}
    if facts.get("readability", {}).get("metric") in by_cut_off:
        del facts["readability"]
    lost = [f"`{part}`" for part, scores in metrics.items() if scores]
    try:
        table = files.read(recipe["dataset"]) if recipe["dataset"] else None
    except FileNotFoundError:
        table = None
    if table is not None:
        # What is declared has no say in which rows are used.
        request = replace(to_request(recipe, set(table.names)), features={})
        metrics["training"], groups = rescore(table, request, model)
        facts["audit_groupings"], facts["audit_rates"] = groups["audit_groupings"], groups["audit_rates"]
        lost.remove("`training`")
    if not lost:
        return []
    also = " So were the group rates." if table is None and recipe["audit"] else ""
    message = (
        f"The metrics of {' and '.join(lost)} that depend on the cut-off or the adverse class were dropped."
        f"{also} Evaluate this version on a dataset for new metrics."
    )
    return [Caveat("metrics_dropped", None, message)]
