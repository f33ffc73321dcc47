"""Promoting a version to an alias, once nothing speaks against it."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError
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
from whytree.service.registry.facts import recipe_and_facts
from whytree.service.registry.lookup import VersionRef, aliases_of, find_model, resolve_now
from whytree.service.releasing.gates import Gate, gate_of
from whytree.service.releasing.protection import require_second_person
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
        if not force and (reasons := _objections(service, target, previous, gate)):
            why = " ".join(reason for _, reason in reasons)
            detail = f"Version {target.number} was not promoted to {alias!r}. {why}"
            raise Problem(409, f'{detail} To promote it anyway, send "force": true.', reasons)
        with db.write() as connection:
            model_id = find_model(connection, model, lock=True).id
            if standing(connection, model_id) == (previous, gate):
                move_alias(connection, caller.key_id, model_id, alias, target, previous, note, forced=force)
                return describe_move(target, alias, previous)


def _objections(service: Service, target: VersionRef, previous: int | None, gate: Gate) -> list[FieldError]:
    """Every reason not to replace version `previous` by `target`, each after the check that found it."""
    _, facts = recipe_and_facts(service.db, target)
    reasons: list[FieldError] = [
        ("inputs", reason) for reason in _unsent_inputs(service.db, target.model, facts["inputs"], previous)
    ]
    if reason := _poor_metric(gate, facts["metrics"].get("validation") or {}):
        reasons.append(("metric", reason))
    if reason := _too_many_flips(service, gate, target, previous):
        reasons.append(("max_flip_share", reason))
    return reasons


def _unsent_inputs(db: Database, model: str, inputs: list[str], previous: int | None) -> Iterator[str]:
    # Callers of the alias cannot be leaving out what its present version needs.
    needed_already = (
        recipe_and_facts(db, resolve_now(db, model, str(previous)))[1]["inputs"] if previous else []
    )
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


def _poor_metric(gate: Gate, validation: dict[str, Any]) -> str | None:
    if gate.metric is None:
        return None
    value = validation.get(gate.metric)
    if value is None:
        return f"The gate asks for a validation {gate.metric}, and this version has none."
    # In full: a rounded figure could seem to meet the bound.
    if gate.at_least is not None and value < gate.at_least:
        return f"Its validation {gate.metric} is {value}, and the gate asks for at least {gate.at_least}."
    if gate.at_most is not None and value > gate.at_most:
        return f"Its validation {gate.metric} is {value}, and the gate allows at most {gate.at_most}."
    return None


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
