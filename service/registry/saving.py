"""Storing a new version: first its rules and its document, then the row that makes it exist."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import sqlalchemy as sa

from whytree.core.explain.rules import rules as rules_of
from whytree.core.explain.rules import with_layers
from whytree.core.tree.document import digest, dumps
from whytree.core.tree.model import Model
from whytree.service.access.audit_log import log_change
from whytree.service.access.claims import Claim
from whytree.service.access.keys import may_now
from whytree.service.base.names import PRODUCTION
from whytree.service.registry.aliases import move_alias
from whytree.service.registry.documents import write_document
from whytree.service.registry.facts import Facts, Origin, facts_of
from whytree.service.registry.lookup import VersionRef
from whytree.service.registry.provenance import Provenance
from whytree.service.registry.recipe import Recipe
from whytree.service.registry.tables import documents, models, rule_sets, rules, versions
from whytree.service.storage.db import Database, now, upsert
from whytree.service.training.tables import UNFINISHED, trainings

# SQLite has one writer, and predictions must get a turn while a large tree is being stored.
_RULES_PER_COMMIT = 100
_MOST_STORED_TESTS_PER_RULE = 200
_MOST_LEAVES_WITH_LAYERS = 1000


@dataclass(frozen=True)
class NewVersion:
    """The columns of `versions` that its maker decides."""

    key_id: int
    training_id: str | None
    dataset_id: str | None
    rule_set_id: int | None
    document_id: int
    sha256: str
    settings: Recipe
    facts: Facts
    summaries: list[dict[str, Any]]


def write_rule_set(db: Database, model: Model, training_id: str | None) -> int | None:
    """None for a model whose rules are derived when they are asked for."""
    if not _has_storable_rules(model):
        return None
    with db.write() as connection:
        insert = rule_sets.insert().values(training_id=training_id).returning(rule_sets.c.id)
        rule_set_id: int = connection.execute(insert).scalar_one()
    rows = ({"rule_set_id": rule_set_id, "leaf_id": rule["id"], "rule": rule} for rule in _rule_set(model))
    while batch := list(islice(rows, _RULES_PER_COMMIT)):
        with db.write() as connection:
            connection.execute(rules.insert(), batch)
        db.checkpoint()
    return rule_set_id


def _rule_set(model: Model) -> Iterator[dict[str, Any]]:
    """A large tree's rules get their layers when they are asked for."""
    is_small = model.trees[0].n_leaves <= _MOST_LEAVES_WITH_LAYERS
    return with_layers(model, rules_of(model)) if is_small else rules_of(model)


def _has_storable_rules(model: Model) -> bool:
    """A forest's are too many. Those of a deep tree over many features grow with the square of its depth."""
    if model.points:
        return True
    if len(model.trees) > 1:
        return False
    [tree] = model.trees
    tests_per_rule = min(float(tree.depth[tree.is_leaf].mean()), len(model.tested))
    return tests_per_rule <= _MOST_STORED_TESTS_PER_RULE


def discard_unused(db: Database, training_id: str) -> None:
    """Clears what a training's broken attempts wrote, once it has ended: until then a worker may be at it."""
    with db.write() as connection:
        if connection.scalar(sa.select(trainings.c.state).where(trainings.c.id == training_id)) in UNFINISHED:
            return
        for table, used in ((rule_sets, versions.c.rule_set_id), (documents, versions.c.document_id)):
            is_used = sa.exists().where(used == table.c.id)
            connection.execute(table.delete().where(table.c.training_id == training_id, ~is_used))


def add_version(connection: sa.Connection, model: str, version: NewVersion) -> int:
    """Gives the version its number. A model's first goes to production, if its key may promote."""
    model_id, number = connection.execute(
        upsert(connection, models)
        .values(name=model, last_number=1, created_at=now())
        .on_conflict_do_update(index_elements=["name"], set_={"last_number": models.c.last_number + 1})
        .returning(models.c.id, models.c.last_number)
    ).one()
    origin, makers = version.facts.get("origin"), {version.key_id}
    if origin and origin["how"] != "import":
        source = sa.select(versions.c.makers).filter_by(model_id=model_id, number=origin["version"])
        makers.update(connection.scalar(source) or ())
    insert = versions.insert().values(
        model_id=model_id, number=number, created_at=now(), makers=sorted(makers), **vars(version)
    )
    saved = VersionRef(connection.execute(insert.returning(versions.c.id)).scalar_one(), model, number)
    made = {"version": number, "how": origin["how"] if origin else "training", "sha256": version.sha256}
    if origin and origin["how"] == "edit":
        last = version.facts["edits"][-1]
        made |= {"from": last["version"], "changes": last["changes"], "why": last["note"]}
    log_change(connection, version.key_id, "version.create", model, **made)
    if number == 1 and may_now(connection, version.key_id, "promote", model):
        move_alias(connection, version.key_id, model_id, PRODUCTION, saved, None, "The first version.")
    return saved.number


def save_untrained(
    db: Database,
    key_id: int,
    name: str,
    model: Model,
    how: Literal["import", "revision", "edit"],
    source: Provenance,
    claim: Claim,
) -> int:
    """Store a model with the settings and facts of the version that it was made from."""
    origin = Origin(
        how=how,
        model=source["model"],
        version=source["version"],
        created_at=source["created_at"],
        data=source["data"],
    )
    rule_set_id = document_id = None
    try:
        rule_set_id = write_rule_set(db, model, None)
        document_id = write_document(db, dumps(model), None)
        version = NewVersion(
            key_id=key_id,
            training_id=None,
            dataset_id=source["settings"]["dataset"],
            rule_set_id=rule_set_id,
            document_id=document_id,
            sha256=digest(model),
            settings=source["settings"],
            facts={**facts_of(model, source["facts"]), "origin": origin},
            summaries=source["columns"],
        )
        with db.write() as connection:
            number = add_version(connection, name, version)
            claim.take(connection, number)
            return number
    except Exception:
        with db.write() as connection:
            connection.execute(rule_sets.delete().where(rule_sets.c.id == rule_set_id))
            connection.execute(documents.delete().where(documents.c.id == document_id))
        raise
