"""The stored files that hold a person's row, or may. An erasure cannot change them, so it names them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.datasets.tables import datasets
from whytree.service.decisions.tables import decisions, keyed_requests, outcomes, removals
from whytree.service.registry.tables import models
from whytree.service.scoring.tables import scoring_parts, scorings

_MOST_NAMED = 10


class Copy(NamedTuple):
    kind: str  # `dataset` or `scoring`
    id: str
    certain: bool


def copies_of(
    connection: sa.Connection, caller: Caller, wanted: sa.ColumnElement[bool]
) -> list[dict[str, Any]]:
    """Ask before the `wanted` decisions go, as they are what tells. The certain copies come first."""
    from_record = {each.id: each for each in _from_the_record(connection, caller, wanted)}
    found = [*from_record.values(), *_of_scorings(connection, caller, wanted, from_record)]
    certain = {each.id for each in found if each.certain}
    once = dict.fromkeys(each._replace(certain=each.id in certain) for each in found)
    return [each._asdict() for each in sorted(once, key=lambda each: not each.certain)]


def copies_in_words(copies: list[dict[str, Any]]) -> list[str]:
    def named(certain: bool) -> str:
        names = [f"{each['kind']} {each['id']}" for each in copies if each["certain"] == certain]
        return ", ".join(names[:_MOST_NAMED]) + (", …" if len(names) > _MOST_NAMED else "")

    said = []
    if holding := named(certain=True):
        said.append(f"These stored files still hold this person's row: {holding}.")
    if doubtful := named(certain=False):
        said.append(f"These have rows that no reference leads to, and may hold this person: {doubtful}.")
    if copies:
        said.append(
            "An erasure changes no stored file. `copies` lists them all: delete each with "
            "DELETE /api/v1/datasets/ID?force=true or DELETE /api/v1/scorings/ID."
        )
    return said


def _from_the_record(
    connection: sa.Connection, caller: Caller, wanted: sa.ColumnElement[bool]
) -> Iterator[Copy]:
    made = sa.select(*datasets.c["id", "created_at", "drawn_from"]).where(datasets.c.drawn_from.is_not(None))
    seen = set(connection.scalars(sa.select(models.c.name).where(caller.seen(models.c.name))))
    for dataset_id, made_at, source in connection.execute(made.order_by(datasets.c.serial)).all():
        if caller.models is not None and source["model"] not in seen:
            continue
        since, until = (datetime.fromisoformat(source[end]) for end in ("since", "until"))
        # No index serves `+ 0`, so the planner goes by the reference.
        in_scope = (decisions.c.version_id + 0).in_(source["versions"]), decisions.c.created_at >= since
        drawn = sa.select(outcomes.c.serial).join_from(decisions, outcomes).where(wanted, *in_scope)
        drawn = drawn.where(decisions.c.created_at < until, outcomes.c.created_at <= made_at)
        purged = sa.select(removals.c.serial).join_from(removals, models).filter_by(name=source["model"])
        if connection.execute(drawn.limit(1)).first():
            yield Copy("dataset", dataset_id, True)
        # A purge may have taken the decision that would have told.
        elif connection.execute(purged.where(removals.c.created_at > made_at).limit(1)).first():
            yield Copy("dataset", dataset_id, False)


def _of_scorings(
    connection: sa.Connection, caller: Caller, wanted: sa.ColumnElement[bool], from_record: dict[str, Copy]
) -> Iterator[Copy]:
    keys = sa.select(keyed_requests.c.key_digest).join_from(decisions, keyed_requests).where(wanted)
    own = set(connection.scalars(keys.distinct()))
    purges = sa.select(models.c.name, removals.c.created_at).join_from(removals, models)
    last_purge = {row.name: row.created_at for row in connection.execute(purges.order_by(removals.c.serial))}
    refused = sa.exists().where(scoring_parts.c.scoring_id == scorings.c.id, scoring_parts.c.refused > 0)
    jobs = sa.select(scorings, refused.label("refused"), datasets.c.id.label("stored"), datasets.c.drawn_from)
    jobs = jobs.outerjoin(datasets, datasets.c.id == scorings.c.dataset).where(caller.seen(scorings.c.model))
    for job in connection.execute(jobs.order_by(scorings.c.serial)):
        source = from_record.get(job.dataset)
        certain = job.key_digest in own or bool(source and source.certain)
        if job.drawn_from:
            is_possible = source is not None
        else:
            # Only where every row is on record under its reference does the record show who is absent.
            was_purged = last_purge.get(job.model, job.created_at) > job.created_at
            is_possible = not job.reference_column or job.state != "succeeded" or job.refused or was_purged
        if certain or is_possible:
            if job.state not in ("failed", "cancelled"):
                yield Copy("scoring", job.id, certain)
            if job.stored:
                yield Copy("dataset", job.dataset, certain)
