"""Outcome rates per group among served decisions, with the groups that the training made."""

from collections import Counter
from dataclasses import replace
from typing import Any

from whytree.core.measure.fairness import Grouping, group_rates
from whytree.service.base.errors import conflict
from whytree.service.context import Service
from whytree.service.decisions.search import Search, all_decisions
from whytree.service.registry.facts import Facts, recipe_and_facts
from whytree.service.registry.lookup import find_version
from whytree.service.storage.db import now


def served_group_rates(service: Service, search: Search, *, overrides: bool) -> dict[str, Any]:
    assert search.model is not None and search.version is not None
    version = find_version(service.db, search.caller, "read", search.model, search.version)
    recipe, facts = recipe_and_facts(service.db, version)
    if not facts.get("audit_groupings") or not facts["classes"]:
        raise conflict(
            f"Version {version.number} of {version.model!r} has no outcome rates to audit. "
            "Train a classifier with `audit`, and send those columns with each prediction."
        )
    search = replace(search, version=str(version.number), until=min(search.until or now(), now()))
    # Every decision has to be unpacked, which predictions in this process must not wait for.
    counted = service.in_child(_count, search, facts, recipe["adverse"], overrides, pool="engine")
    return {"model": version.model, "version": version.number, "adverse": recipe["adverse"], **counted}


def _count(
    service: Service, search: Search, facts: Facts, adverse: str | None, overrides: bool
) -> dict[str, Any]:
    groupings = [Grouping.from_json(each) for each in facts["audit_groupings"]]
    # Starting from zeros keeps the training's order of groups, and a class that nobody has had yet.
    zeros = dict.fromkeys(facts["classes"], 0)
    counts = {each.column: {group: Counter(zeros) for group in each.groups} for each in groupings}
    not_sent = dict.fromkeys(counts, 0)
    total = 0
    for found in all_decisions(service.db, search):
        total += len(found)
        for decision in found:
            final, features = decision["final_outcome"], decision["features"]
            outcome = final if overrides and final is not None else decision["prediction"]
            for grouping in groupings:
                if grouping.column in features:
                    counts[grouping.column][grouping.group_of(features[grouping.column])][outcome] += 1
                else:
                    not_sent[grouping.column] += 1
    rates = {column: group_rates(groups, adverse) for column, groups in counts.items()}
    return {"decisions": total, "audit": rates, "not_sent": not_sent}
