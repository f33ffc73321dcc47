"""Two models side by side, as far as that has meaning. `limits` says where it stops."""

from typing import Any

import numpy as np

from whytree.core.compare.answers import Answers, Rows, features_of
from whytree.core.compare.declarations import declaration_changes
from whytree.core.compare.flips import Outcomes, describe_flips, flipped
from whytree.core.compare.judgements import judgement_changes, redefined
from whytree.core.compare.metrics import scores_of, truth_in
from whytree.core.compare.regions import disagreements
from whytree.core.compare.rules import line_changes, rule_changes
from whytree.core.compare.space import Space
from whytree.core.explain.wording import wording_for
from whytree.core.problems import Caveat, InputError, listing
from whytree.core.table.table import Array, Table
from whytree.core.tree.model import Model
from whytree.core.tree.tree import BLEND

LISTED = 10
EXAMPLES = 4


def compare(
    old: Model, new: Model, rows: Rows, *, limit: int = LISTED, examples: int = EXAMPLES, lang: str = "en"
) -> dict[str, Any]:
    before, after = Answers(old, rows), Answers(new, rows)
    counted = ~(before.refused | after.refused)
    space = Space(old, new) if old.is_one_tree and new.is_one_tree else None
    limits = [*refusals(before, "`from`"), *refusals(after, "`to`")]
    result: dict[str, Any] = {
        "rules": rule_changes(space, limit, wording_for(lang)) if space else None,
        "metrics": _metrics(before, after, rows, counted, limits),
        "inputs": input_changes(old, new),
        "declarations": declaration_changes(old, new),
        "judgement": judgement_changes(old, new, lang),
        "flips": None,
        "regions": None,
    }
    if old.points and new.points:
        result["rules"] = line_changes(Space(old, new), limit, wording_for(lang))
        limits += _limits_of_cards(old, new)
    elif old.points or new.points:
        message = (
            "Only one version is a scorecard, whose lines add up. "
            "They cannot be matched with rules, and there are no regions."
        )
        limits.append(Caveat("one_scorecard", None, message))
    elif space is None:
        limits.append(
            Caveat("forest", None, "A forest answers by many trees: it has no rules or regions here.")
        )
    if mismatch := different_question(old, new):
        limits.append(mismatch)
    else:
        limits += different_classes(old.classes, new.classes)
        result["flips"] = _flips(before, after, rows, counted, examples, lang)
        result["regions"] = _regions(space, before, after, counted, limit, limits, lang) if space else None
    for part in ("rules", "regions"):
        if result[part] and not result[part]["complete"]:
            message = f"Not all the {part} are listed. A higher `limit` may give more."
            limits.append(Caveat(f"{part}_cut", None, message))
    return result | {"limits": [each.to_json() for each in limits]}


def _limits_of_cards(old: Model, new: Model) -> list[Caveat]:
    found = [Caveat("scorecards", None, "A scorecard's lines add up, so there are no regions.")]
    if _scale(old) != _scale(new):
        message = "The scorecards have different scales, so the same points mean something else in each."
        found.append(Caveat("different_scales", None, message))
    for name in redefined(old, new):
        message = f"The versions work out {name!r} differently, so lines that read alike may take other rows."
        found.append(Caveat("different_formulas", name, message))
    return found


def _scale(model: Model) -> tuple[object, ...] | None:
    odds = model.points.odds if model.points else None
    if odds is None:
        return None
    return (model.classes[odds.against], odds.base_score, odds.base_odds, odds.points_to_double)


def count_flips(old: Model, new: Model, rows: Rows) -> tuple[int, int]:
    """How many rows flip, and how many both models answer."""
    if mismatch := different_question(old, new):
        raise InputError(mismatch.message, "version")
    before, after = Answers(old, rows), Answers(new, rows)
    counted = ~(before.refused | after.refused)
    return len(flipped(outcomes_of(before), outcomes_of(after), counted)), int(counted.sum())


def input_changes(old: Model, new: Model) -> dict[str, Any]:
    before = {feature.name: feature for feature in old.schema.features}
    after = {feature.name: feature for feature in new.schema.features}
    old_inputs, new_inputs = set(old.inputs), set(new.inputs)
    required = {old.schema.features[index].name for index in old.required}
    return {
        "added": [name for name in new.inputs if name not in old_inputs],
        "removed": [name for name in old.inputs if name not in new_inputs],
        "newly_required": [
            name for index in new.required if (name := new.schema.features[index].name) not in required
        ],
        "retyped": [
            {"feature": name, "from": before[name].type, "to": feature.type}
            for name, feature in after.items()
            if name in before and name not in new.judgement.derived and before[name].type != feature.type
        ],
    }


def different_question(old: Model, new: Model) -> Caveat | None:
    if old.target != new.target:
        code, fact = "different_targets", f"One version predicts {old.target!r} and the other {new.target!r}"
    elif old.task != new.task:
        code, fact = "different_tasks", f"One version is a {old.task} and the other a {new.task}"
    else:
        return None
    return Caveat(code, None, f"{fact}, so their answers cannot be compared: there are no flips or regions.")


def different_classes(old: tuple[str, ...], new: tuple[str, ...]) -> list[Caveat]:
    unshared = sorted({*old} ^ {*new})
    message = (
        f"Only one side can answer {listing(unshared)}. Classes are matched by name, so each such answer "
        "is a flip, and scores are over different classes."
    )
    return [Caveat("different_classes", None, message)] if unshared else []


def refusals(answers: Answers, which: str) -> list[Caveat]:
    message = (
        f"The {which} version would refuse {int(answers.refused.sum()):,} of the rows, which are left out. "
        f"For example: {answers.refusal}"
    )
    return [Caveat("refused_rows", None, message)] if answers.refusal else []


def outcomes_of(answers: Answers) -> Outcomes:
    model, decisions = answers.model, answers.decisions
    return Outcomes(
        model.classes, answers.predictions, model.adverse, decisions.actions if decisions else None
    )


def _metrics(
    before: Answers, after: Answers, rows: Rows, counted: Array, limits: list[Caveat]
) -> dict[str, Any]:
    metrics: dict[str, Any] = {"from": None, "to": None}
    # A recorded outcome does not say which target it is of.
    if isinstance(rows, Table) or not different_question(before.model, after.model):
        for side, answers in (("from", before), ("to", after)):
            metrics[side] = scores_of(answers, truth_in(rows, answers.model.target), counted)
    if any(metrics.values()) and (before.model.judgement.policy or after.model.judgement.policy):
        message = "The metrics are of the trees' answers, before any policy rule."
        limits.append(Caveat("metrics_of_trees", None, message))
    if None in metrics.values():
        message = "Metrics need true outcomes. Give a `dataset` with the target, or attach them to decisions."
        limits.append(Caveat("no_outcomes", None, message))
    return metrics


def _flips(
    before: Answers, after: Answers, rows: Rows, counted: Array, examples: int, lang: str
) -> dict[str, Any]:
    names = list(dict.fromkeys(before.model.inputs + after.model.inputs))

    def example(row: int) -> dict[str, Any]:
        where: dict[str, Any] = (
            {"row": row + 1} if isinstance(rows, Table) else {"decision_id": rows.ids[row]}
        )
        sides = {"from": before.explained(row, lang), "to": after.explained(row, lang)}
        return where | {"features": features_of(rows, row, names)} | sides

    flips = describe_flips(outcomes_of(before), outcomes_of(after), counted, example, examples)
    return flips | {"refused": int((~counted).sum())}


def _regions(
    space: Space, before: Answers, after: Answers, counted: Array, limit: int, limits: list[Caveat], lang: str
) -> dict[str, Any] | None:
    if not before.model.classes:
        limits.append(Caveat("regression", None, "A regression has differences, and no regions."))
        return None
    for name in space.retyped:
        message = f"The versions test {name!r} as different types, so no regions can be drawn."
        limits.append(Caveat("different_types", name, message))
    for name in (reworked := redefined(before.model, after.model)):
        message = (
            f"The versions work out {name!r} differently, so no regions can be drawn, "
            "and rules that read alike may take other rows."
        )
        limits.append(Caveat("different_formulas", name, message))
    if space.retyped or reworked:
        return None
    if before.decisions or after.decisions:
        message = (
            "The regions and their rows are of the trees alone. Policy rules and referrals show in the flips."
        )
        limits.append(Caveat("regions_of_trees", None, message))
    if space.old.tree.blends or space.new.tree.blends:
        message = "A row that blends several rules may flip, but the regions do not speak for it."
        limits.append(Caveat("blends", None, message))
    old, new = (Outcomes(each.model.classes, each.by_trees) for each in (before, after))
    rows = flipped(old, new, counted)
    leaves = np.stack((before.leaves(rows), after.leaves(rows)))
    old_leaves, new_leaves = leaves[:, (leaves != BLEND).all(axis=0)]
    return disagreements(space, old_leaves, new_leaves, limit, wording=wording_for(lang))
