"""A new version with the same trees, and other words, cut-off, formulas, policy rules or bands."""

from dataclasses import replace
from functools import cache
from typing import Any, cast

import sqlalchemy as sa

from whytree.core.learn.by_date import DECISION_DATE
from whytree.core.learn.named_columns import JUDGEMENT_KEYS
from whytree.core.measure.metrics import ACTION_TABLES, METRICS
from whytree.core.problems import Caveat, InputError
from whytree.core.table.table import Table
from whytree.core.tree.declarations import UNDECLARED
from whytree.core.tree.model import Model
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.base.names import normal
from whytree.service.context import Service
from whytree.service.datasets.tables import datasets
from whytree.service.registry.catalog import show_version
from whytree.service.registry.documents import load_model
from whytree.service.registry.facts import Learned, Scores
from whytree.service.registry.lookup import VersionRef, resolve_now
from whytree.service.registry.provenance import provenance_of
from whytree.service.registry.recipe import Recipe, prune_dataset, to_request, validation_dataset
from whytree.service.registry.revised_directions import restate_directions
from whytree.service.registry.revised_judgement import rejudged
from whytree.service.registry.saving import save_untrained
from whytree.service.registry.statements import shares_on_dataset
from whytree.service.storage.dataset_files import DatasetFiles

_RENEWED_WARNINGS = (
    "one_class",
    "one_answer",
    "never_adverse",
    "unused_declaration",
    "protected_trait",
    "looks_ordered",
    "direction_contradicted",
    "audit_reaches_tree",
    "rule_names_unseen_value",
    "range_removed",
)
_SECONDS_TO_REGROW = 20  # The caller is waiting.
_GROWN_WITH = ("special", "order")  # The tree depends on these, so new words cannot take them away.


def revise(
    service: Service,
    caller: Caller,
    name: str,
    ref: str,
    changes: dict[str, Any],
    idempotency_key: str | None = None,
) -> dict[str, Any]:
    """`changes` has any of `adverse`, `threshold`, `features`, `outcome_words` and the judgement's keys.

    Each replaces the old one whole.
    """
    caller.require("train", name)
    if not changes:
        raise InputError(
            "There is nothing to revise. Give `threshold`, `features`, `outcome_words`, `adverse`, "
            "`derived`, `policy` or `bands`."
        )
    claim = Claim(caller.key_id, idempotency_key, ["revision", normal(name)], [ref, changes])

    def make() -> int:
        version = resolve_now(service.db, name, ref)
        return service.in_child(_revise, caller.key_id, version, changes, claim, pool="engine")

    return show_version(service.db, caller, name, str(claim.once(service.db, make)))


def _revise(service: Service, key_id: int, version: VersionRef, changes: dict[str, Any], claim: Claim) -> int:
    """Runs in a child, because it loads the engine."""
    old, source = load_model(service.db, version.id), provenance_of(service.db, version)
    recipe = _merged(source["settings"], changes)
    from whytree.core.learn.judgement_warnings import OF_THE_MODEL, OF_THE_ROWS, row_warnings
    from whytree.core.learn.preparation import with_target
    from whytree.core.learn.statement_warnings import FLAG_WARNINGS, flag_warnings
    from whytree.core.learn.training import answer_warnings

    @cache
    def rows() -> Table | None:
        table = _read(service.files, recipe, recipe["dataset"])
        return None if table is None else with_target(table, old.target)

    model, warnings = rejudged(old, source, recipe, changes, rows, _markers(service, recipe))
    facts = source["facts"]
    model, restated = restate_directions(facts, recipe, old, model)
    warnings += answer_warnings(model) + restated + _ranges_removed(old, model)
    outdated = {*_RENEWED_WARNINGS, *OF_THE_MODEL}
    if (model.judgement, model.valid_ranges) != (old.judgement, old.valid_ranges):
        outdated.update(OF_THE_ROWS)
        warnings += [] if (table := rows()) is None else row_warnings(model, table)
    if (model.adverse, model.threshold) != (old.adverse, old.threshold):
        outdated |= {"metrics_dropped", "metrics_estimated", "actions_not_measured"}
        warnings += _renew_figures(service.files, facts, recipe, old, model)
    elif _what_decides(model) != _what_decides(old):
        outdated.add("actions_not_measured")
        warnings += _renew_actions(service.files, facts, recipe, old, model)
    if facts.get("sampled_shares") is None or _what_picks_changes(model) != _what_picks_changes(old):
        facts["sampled_shares"] = shares_on_dataset(service.files, recipe, model)
    outdated.update(FLAG_WARNINGS)
    warnings += flag_warnings(model, facts["sampled_shares"])
    kept = [each for each in facts["warnings"] if each["code"] not in outdated]
    facts["warnings"] = kept + [each.to_json() for each in warnings]
    return save_untrained(
        service.db, key_id, version.model, model, "revision", {**source, "settings": recipe}, claim
    )


def _ranges_removed(old: Model, new: Model) -> list[Caveat]:
    """`features` is replaced whole, so one who sends only a label loses a range without meaning to."""
    found, gone = [], old.judgement.derived.keys() - new.judgement.derived.keys()
    for name, before in old.declared.items():
        now = new.declared.get(name, UNDECLARED)
        ends = (("min", before.min, now.min), ("max", before.max, now.max))
        lost = [f"`{key}`" for key, was, kept in ends if was is not None and kept is None]
        if lost and name not in gone:
            message = (
                f"{name!r} has lost the {' and '.join(lost)} of its valid range, so values that were refused "
                "are now decided. If this is not meant, revise again and send all of `features`."
            )
            found.append(Caveat("range_removed", name, message))
    return found


def _what_picks_changes(model: Model) -> object:
    declared = map(model.declared_of, model.used if model.judgement.policy else model.behind(model.tested))
    limits = [(each.locked, each.direction, list(each.order or ())) for each in declared]
    return model.adverse, model.threshold, limits, model.judgement, model.valid_ranges


def _what_decides(model: Model) -> object:
    judgement = model.judgement
    rules = [(each.name, each.when, each.action) for each in judgement.policy]
    return judgement.bands, rules, judgement.derived if rules else None


def _markers(service: Service, recipe: Recipe) -> list[str]:
    with service.db.read() as connection:
        read_as = connection.scalar(sa.select(datasets.c.read_as).where(datasets.c.id == recipe["dataset"]))
    return list((read_as or {}).get("missing") or ())


def _read(files: DatasetFiles, recipe: Recipe, dataset: str | None) -> Table | None:
    try:
        return files.read(dataset) if dataset and recipe["dataset"] else None
    except FileNotFoundError:
        return None


def _merged(settings: Recipe, changes: dict[str, Any]) -> Recipe:
    inherited = [each for each in settings["inherited"] if each not in changes]
    recipe = cast(Recipe, {**settings, **changes, "inherited": inherited})
    recipe["features"] = dict(recipe["features"] or {})
    for name, each in settings["features"].items():
        given = recipe["features"].get(name) or {}
        for key in _GROWN_WITH:
            if each and each.get(key) and isinstance(given, dict) and not given.get(key):
                given = recipe["features"][name] = {**given, key: each[key]}
    if (recipe["adverse"] is None or changes.get("bands")) and "threshold" not in changes:
        recipe["threshold"] = None  # Clearing the class clears its cut-off, and new bands replace it.
        recipe["inherited"] = [each for each in inherited if each != "threshold"]
    return recipe


def _renew_actions(
    files: DatasetFiles, facts: Learned, recipe: Recipe, old: Model, model: Model
) -> list[Caveat]:
    """For new bands or rules under the same cut-off, which leave the tree's own metrics as they are."""
    if model.judgement.policy or old.judgement.policy:
        facts["audit_rates"] = {}
    before = {part: scores for part, scores in facts["metrics"].items() if scores}
    renewed = _measured_again(files, facts, recipe, model, before)
    for part, scores in before.items():
        stale = set(ACTION_TABLES) - ({"bands"} if model.judgement.bands == old.judgement.bands else set())
        new = {key: each for key, each in renewed.get(part, {}).items() if key in ACTION_TABLES}
        facts["metrics"][part] = {key: each for key, each in scores.items() if key not in stale} | new
    return _unmeasured(model, [part for part in before if part not in renewed])


def _unmeasured(model: Model, parts: list[str]) -> list[Caveat]:
    message = (
        f"The rows of {' and '.join(f'`{each}`' for each in parts)} could not be scored again, so the shares "
        "and bad rates of the new bands or rules are not known there. Evaluate this version on a dataset."
    )
    return [Caveat("actions_not_measured", None, message)] if parts and model.judgement.has_actions else []


def _renew_figures(
    files: DatasetFiles, facts: Learned, recipe: Recipe, old: Model, model: Model
) -> list[Caveat]:
    """Changes `facts` so that nothing in them speaks of the old cut-off, and says what was lost."""
    from whytree.core.learn.rescoring import read_off_cut_offs

    by_cut_off = {name for name, each in METRICS.items() if each.by_cut_off}
    gone = {name for name, each in METRICS.items() if each.by_adverse_class and model.adverse != old.adverse}
    facts["audit_rates"] = {}
    if facts.get("readability", {}).get("metric") in by_cut_off:
        del facts["readability"]
    before = {part: scores for part, scores in facts["metrics"].items() if scores}
    renewed = _measured_again(files, facts, recipe, model, before)
    lost, estimated = [], []
    for part, scores in before.items():
        rest = {
            key: None if key in by_cut_off else scores[key]
            for key in scores
            if key not in {*gone, *ACTION_TABLES}
        }
        if part in renewed:
            rest |= renewed[part]
        # An import's table of cut-offs is somebody's word, and may have any shape.
        elif recipe["dataset"] and not gone and (guess := read_off_cut_offs(scores, model)):
            rest |= guess
            estimated.append(f"`{part}`")
        else:
            lost.append(f"`{part}`")
        facts["metrics"][part] = rest
    also = " The group rates were dropped." if "training" not in renewed and recipe["audit"] else ""
    cure = f"{also} Evaluate this version on a dataset for new metrics."
    found = _unmeasured(model, [part for part in before if part not in renewed])
    if estimated:
        message = (
            f"The rows of {' and '.join(estimated)} could not be scored again, so accuracy, approval rate "
            f"and bad rate are estimates from the stored `cutoffs`, which no gate trusts.{cure}"
        )
        found.append(Caveat("metrics_estimated", None, message))
    if lost:
        message = (
            f"The metrics of {' and '.join(lost)} that depend on the cut-off or the adverse class were "
            f"dropped.{cure}"
        )
        found.append(Caveat("metrics_dropped", None, message))
    return found


def _measured_again(
    files: DatasetFiles, facts: Learned, recipe: Recipe, model: Model, before: dict[str, Scores]
) -> dict[str, Scores]:
    """The scores of each part whose rows are still stored. It also renews the group rates in `facts`."""
    from whytree.core.learn.rescoring import of_the_same_answers, rescore, scores_of_regrown
    from whytree.core.learn.training import score_table

    def read(dataset: str | None) -> Table | None:
        return _read(files, recipe, dataset)

    found: dict[str, Scores] = {}
    other = read(validation_dataset(recipe))
    if other is not None and all(name in other for name in model.inputs):
        found["validation"] = score_table(model, other, recipe["weight"])
    if (table := read(recipe["dataset"])) is None:
        return found
    # The folds must not be offered a date that the stored tree was not.
    was_left_out = all(each.name != DECISION_DATE for each in model.schema.features)
    request = replace(to_request(recipe, set(table.names)), has_decision_date=was_left_out)
    # What is declared has no say in which rows are used, but a formula may need it to be read.
    is_judged = any(recipe.get(key) for key in JUDGEMENT_KEYS)
    scores, groups = rescore(table, request if is_judged else replace(request, features={}), model)
    facts["audit_groupings"], facts["audit_rates"] = groups["audit_groupings"], groups["audit_rates"]
    found |= scores
    if wanted := before.keys() - found.keys():
        if validation_dataset(recipe):
            request = replace(request, validation=None)
        again = scores_of_regrown(table, request, read(prune_dataset(recipe)), _SECONDS_TO_REGROW)
        for part in wanted:
            if (regrown := again.get(part)) and of_the_same_answers(before[part], regrown):
                found[part] = regrown
    return found
