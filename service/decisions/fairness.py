"""Outcome rates per group among served decisions, with the groups that the training made."""

from collections import Counter
from datetime import datetime
from itertools import islice
from typing import Any

from whytree.core.measure.fairness import Grouping, group_rates
from whytree.service.base.errors import conflict
from whytree.service.context import Service
from whytree.service.decisions.packing import packer_of
from whytree.service.decisions.record import FINAL_OUTCOME
from whytree.service.decisions.sampling import Window
from whytree.service.decisions.search import Search
from whytree.service.decisions.tables import decisions
from whytree.service.registry.facts import Facts, recipe_and_facts
from whytree.service.registry.lookup import find_version
from whytree.service.storage.db import now

MOST_COUNTED = 50_000


def served_group_rates(service: Service, search: Search, *, overrides: bool) -> dict[str, Any]:
    assert search.model is not None and search.version is not None
    version = find_version(service.db, search.caller, "read", search.model, search.version)
    recipe, facts = recipe_and_facts(service.db, version)
    if not facts.get("audit_groupings") or not facts["classes"]:
        raise conflict(
            f"Version {version.number} of {version.model!r} has no outcome rates to audit. "
            "Train a classifier with `audit`, and send those columns with each prediction."
        )
    period = search.since, min(search.until or now(), now())
    # Every decision has to be unpacked, which predictions in this process must not wait for.
    counted = service.in_child(_count, version.id, period, facts, recipe["adverse"], overrides, pool="engine")
    return {"model": version.model, "version": version.number, "adverse": recipe["adverse"], **counted}


def _count(
    service: Service,
    version_id: int,
    period: tuple[datetime | None, datetime],
    facts: Facts,
    adverse: str | None,
    overrides: bool,
) -> dict[str, Any]:
    groupings = [Grouping.from_json(each) for each in facts["audit_groupings"]]
    # Starting from zeros keeps the training's order of groups, and a class that nobody has had yet.
    zeros = dict.fromkeys(facts["classes"], 0)
    counts = {each.column: {group: Counter(zeros) for group in each.groups} for each in groupings}
    not_sent = dict.fromkeys(counts, 0)
    total, awaiting, window = 0, 0, Window(service.db, version_id, *period)
    if window.size:  # A version has no packer before its first decision.
        with service.db.read() as connection:
            packer = packer_of(connection, version_id)
    for row in islice(
        window.decisions(FINAL_OUTCOME.label("final_outcome"), decisions.c.action), MOST_COUNTED
    ):
        total += 1
        outcome = row.final_outcome if overrides and row.final_outcome is not None else row.predicted_class
        # A referred applicant was given what a person decided, and never the prediction.
        if row.action == "refer" and (outcome := row.final_outcome) is None:
            awaiting += 1
            continue
        features, _ = packer.unpack(row.packed)
        for grouping in groupings:
            if grouping.column in features:
                counts[grouping.column][grouping.group_of(features[grouping.column])][outcome] += 1
            else:
                not_sent[grouping.column] += 1
    is_sampled = window.size > MOST_COUNTED
    return {
        "decisions": total - awaiting,
        "awaiting_review": awaiting,
        "sampled": is_sampled,
        "decisions_in_period": window.size if is_sampled else total,
        "audit": {column: group_rates(groups, adverse) for column, groups in counts.items()},
        "not_sent": not_sent,
    }
