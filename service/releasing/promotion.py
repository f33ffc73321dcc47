"""Promoting a version to an alias, once nothing speaks against it."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError, listing
from whytree.service.access.caller import Caller
from whytree.service.base.errors import FieldError, Problem
from whytree.service.base.names import check_alias
from whytree.service.comparing.flips import flip_share
from whytree.service.comparing.recent import recent_features
from whytree.service.context import Service
from whytree.service.registry.aliases import (
    Expectation,
    Expected,
    check_can_take_alias,
    check_expectation,
    describe_move,
    move_alias,
)
from whytree.service.registry.facts import Facts, recipe_and_facts
from whytree.service.registry.lookup import VersionRef, aliases_of, find_model, resolve_now
from whytree.service.registry.recipe import Recipe
from whytree.service.releasing.gates import Gate, gate_of
from whytree.service.releasing.protection import require_second_person
from whytree.service.releasing.scores import unmet_conditions
from whytree.service.releasing.wording import forbidden_statements
from whytree.service.storage.db import Database

RECENT_REQUESTS = 1000
_MOST_FEATURES_NAMED = 20


def promote(
    service: Service,
    caller: Caller,
    model: str,
    alias: str,
    *,
    version: str,
    note: str | None = None,
    expected_version: Expected = Expectation.ANY,
    force: bool = False,
) -> dict[str, Any]:
    """The checks are slow, so they run with no lock, and again if the alias or its gate changed meanwhile."""
    caller.require("promote", model)
    db, alias = service.db, check_alias(alias)
    target = resolve_now(db, model, version)

    def standing(connection: sa.Connection, model_id: int) -> tuple[int | None, Gate]:
        current = aliases_of(connection, model_id).get(alias)
        check_expectation(alias, current, expected_version)
        check_can_take_alias(connection, target)
        if current != target.number:
            require_second_person(connection, caller.key_id, target)
        return current, gate_of(connection, model_id, alias)

    while True:
        with db.read() as connection:
            previous, gate = standing(connection, find_model(connection, model).id)
        if previous == target.number:
            return describe_move(target, alias, previous)
        if not force and (reasons := _objections(service, caller.key_id, target, previous, gate)):
            why = " ".join(reason for _, reason in reasons)
            detail = f"Version {target.number} was not promoted to {alias!r}. {why}"
            raise Problem(409, f'{detail} To promote it anyway, send "force": true.', reasons)
        with db.write() as connection:
            model_id = find_model(connection, model, lock=True).id
            if standing(connection, model_id) == (previous, gate):
                move_alias(connection, caller.key_id, model_id, alias, target, previous, note, forced=force)
                return describe_move(target, alias, previous)


def _objections(
    service: Service, key_id: int, target: VersionRef, previous: int | None, gate: Gate
) -> list[FieldError]:
    """Every reason not to replace version `previous` by `target`, each after the check that found it."""
    db = service.db
    recipe, facts = recipe_and_facts(db, target)
    present = recipe_and_facts(db, resolve_now(db, target.model, str(previous))) if previous else None
    needed_already = present[1]["inputs"] if present else []
    reasons: list[FieldError] = [
        ("inputs", reason) for reason in _unsent_inputs(db, target.model, facts["inputs"], needed_already)
    ]
    if present:
        reasons += _other_answers(recipe, facts, *present)
    reasons += unmet_conditions(service, key_id, gate, target, {**recipe, **facts})
    if reason := _too_many_flips(service, gate, target, previous):
        reasons.append(("max_flip_share", reason))
    reasons += [("forbid_flags", each) for each in forbidden_statements(service, target, gate.forbid_flags)]
    return reasons


def _other_answers(recipe: Recipe, facts: Facts, old_recipe: Recipe, old: Facts) -> Iterator[FieldError]:
    """Callers act on what an answer says, so they must know of a new kind of answer beforehand."""
    if recipe["target"] != old_recipe["target"]:
        yield "target", f"It predicts {recipe['target']!r}, and callers now get {old_recipe['target']!r}."
    if set(facts["classes"]) != set(old["classes"]):
        new, present = (listing(each["classes"]) if each["classes"] else "numbers" for each in (facts, old))
        yield "classes", f"It answers with {new}, and callers now get {present}."


def _unsent_inputs(db: Database, model: str, inputs: list[str], needed_already: list[str]) -> Iterator[str]:
    # Callers of the alias cannot be leaving out what its present version needs.
    new = [name for name in inputs if name not in needed_already]
    requests = recent_features(db, model, RECENT_REQUESTS) if new else []
    lacking = [(name, count) for name in new if (count := sum(name not in sent for sent in requests))]
    for name, count in lacking[:_MOST_FEATURES_NAMED]:
        yield (
            f"It needs {name!r}, which {count:,} of the last {len(requests):,} requests did not send, "
            "so such requests would fail."
        )
    if more := len(lacking[_MOST_FEATURES_NAMED:]):
        yield f"Recent requests lack {more:,} more of its features."


def _too_many_flips(service: Service, gate: Gate, target: VersionRef, previous: int | None) -> str | None:
    if gate.max_flip_share is None or previous is None:
        return None
    rows = "recent decisions" if gate.dataset is None else f"rows of the dataset {gate.dataset}"
    try:
        count, total = flip_share(service, target.model, str(previous), str(target.number), gate.dataset)
    except (InputError, Problem) as error:
        if isinstance(error, Problem) and error.status >= 500:
            raise
        return f"The gate limits flips, which could not be counted on {rows}: {error}"
    if total == 0:
        return f"The gate limits flips, and there are no {rows} that both versions can answer."
    if count / total > gate.max_flip_share:
        return (
            f"It changes version {previous}'s outcome on {count:,} of {total:,} {rows}, "
            f"and the gate allows a share of at most {gate.max_flip_share}."
        )
    return None
