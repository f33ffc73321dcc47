"""What a version's decisions are held against. It runs in a child.

A version that learnt from approved cases alone is unlike the whole of its traffic from the first day.
So it is held against recorded decisions, the refused among them, and not against its training rows.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from whytree.core.measure.stability import LEAST_ROWS
from whytree.core.problems import InputError
from whytree.core.tree.binding import Binder
from whytree.core.tree.model import Model
from whytree.service.datasets.tables import datasets, deleted_datasets
from whytree.service.decisions.packing import packer_of
from whytree.service.decisions.sampling import Window
from whytree.service.decisions.tables import decisions
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database, Row
from whytree.service.training.fitting import OF_SELECTION

_FIRST_DECISIONS = 1000


class Baseline(NamedTuple):
    kind: str  # `training`, `record` or `first_decisions`
    text: str
    requests: list[dict[str, Any]] | None = None

    def to_json(self) -> dict[str, Any]:
        examined = None if self.requests is None else len(self.requests)
        return {"kind": self.kind, "text": self.text, "examined": examined}


TRAINING = Baseline("training", "its training rows")


def baseline_of(db: Database, version_id: int, model: Model, facts: Mapping[str, Any], most: int) -> Baseline:
    """For a version that has decisions. `most` is the size of a sample."""
    if not any(each["code"] in OF_SELECTION for each in facts["warnings"]):
        return TRAINING
    if source := _drawn_from(db, version_id):
        since, until = (datetime.fromisoformat(source[end]).astimezone(UTC) for end in ("since", "until"))
        requests = _answerable(model, _sampled(db, source["versions"], since, until, most))
        if len(requests) >= LEAST_ROWS:
            text = f"all the decisions of {source['model']!r} from {since.date()} to {until.date()}"
            return Baseline("record", text, requests)
    # Those decisions were purged, or the version came from another service.
    first = sa.select(decisions.c.packed).filter_by(version_id=version_id).order_by(decisions.c.id)
    with db.read() as connection:
        rows = list(connection.execute(first.limit(min(most, _FIRST_DECISIONS))))
    requests = list(_requests(db, version_id, rows))
    return Baseline("first_decisions", f"its own first {len(requests):,} decisions on record", requests)


def _drawn_from(db: Database, version_id: int) -> Any:
    with db.read() as connection:
        dataset_id = connection.scalar(sa.select(versions.c.dataset_id).filter_by(id=version_id))
        found = [
            connection.scalar(sa.select(table.c.drawn_from).filter_by(id=dataset_id))
            for table in (datasets, deleted_datasets)
        ]
    return found[0] or found[1]


def _sampled(
    db: Database, version_ids: list[int], since: datetime, until: datetime, most: int
) -> Iterator[dict[str, Any]]:
    """Each version gives its share."""
    windows = {each: Window(db, each, since, until) for each in version_ids}
    total = sum(window.size for window in windows.values())
    for version_id, window in windows.items():
        if window.size:
            rows = list(islice(window.decisions(), round(most * window.size / total)))
            yield from _requests(db, version_id, rows)


def _requests(db: Database, version_id: int, rows: list[Row]) -> Iterator[dict[str, Any]]:
    with db.read() as connection:
        packer = packer_of(connection, version_id)
    return (packer.unpack(row.packed)[0] for row in rows)


def _answerable(model: Model, requests: Iterator[dict[str, Any]]) -> list[dict[str, Any]]:
    """A request that this version would refuse could not be among its decisions either."""
    binder, kept = Binder(model), []
    for request in requests:
        with suppress(InputError):
            binder.bind(request)
            kept.append(request)
    return kept
