"""Outcome rates per group among served decisions, with the groups that the training made."""

from collections import Counter
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from whytree.core.learn.audit import Grouping, group_rates
from whytree.service.context import Service
from whytree.service.db import Database, now
from whytree.service.decisions.search import Search, all_decisions
from whytree.service.errors import conflict
from whytree.service.registry.lookup import resolve
from whytree.service.registry.tables import versions
from whytree.service.settings import Settings


def audit_served(service: Service, search: Search, *, overrides: bool) -> dict[str, Any]:
    assert search.model is not None and search.version is not None
    with service.db.read() as connection:
        version = resolve(connection, search.model, search.version)
        query = sa.select(versions.c.settings, versions.c.facts).where(versions.c.id == version.id)
        declared, learned = connection.execute(query).one()
    facts = learned | {"adverse": declared["adverse"]}
    if not facts.get("audit_groupings") or not facts["classes"]:
        raise conflict(
            f"Version {version.number} of {version.model!r} has no outcome rates to audit. "
            "Train a classifier with `audit`, and send those columns with each prediction."
        )
    search = replace(search, version=str(version.number), until=min(search.until or now(), now()))
    # Every decision has to be unpacked, which predictions in this process must not wait for.
    with service.engine_children.borrow() as child:
        counted = child.call(_count, service.settings, search, facts, overrides)
    return {"model": version.model, "version": version.number, "adverse": facts["adverse"], **counted}


def _count(settings: Settings, search: Search, facts: dict[str, Any], overrides: bool) -> dict[str, Any]:
    groupings = [Grouping.from_json(each) for each in facts["audit_groupings"]]
    # Starting from zeros keeps the training's order of groups, and a class that nobody has had yet.
    zeros = dict.fromkeys(facts["classes"], 0)
    counts = {each.column: {group: Counter(zeros) for group in each.groups} for each in groupings}
    not_sent = dict.fromkeys(counts, 0)
    total = 0
    db = Database(settings.database)
    try:
        for found in all_decisions(db, search):
            total += len(found)
            for decision in found:
                final, features = decision["final_outcome"], decision["features"]
                outcome = final if overrides and final is not None else decision["prediction"]
                for grouping in groupings:
                    if grouping.column in features:
                        counts[grouping.column][grouping.group_of(features[grouping.column])][outcome] += 1
                    else:
                        not_sent[grouping.column] += 1
    finally:
        db.engine.dispose()
    rates = {column: group_rates(groups, facts["adverse"]) for column, groups in counts.items()}
    return {"decisions": total, "audit": rates, "not_sent": not_sent}
