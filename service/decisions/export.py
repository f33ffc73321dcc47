"""A search's decisions as CSV, written while they are read."""

import csv
import io
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from whytree.service.base.spreadsheets import cell_text, inert, reason_codes
from whytree.service.context import Service
from whytree.service.decisions.search import Search, list_decisions
from whytree.service.registry.lookup import resolve
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database, now

_FIELDS = (
    *("decision_id", "created_at", "model", "version", "reference"),
    *("prediction", "final_outcome", "true_outcome"),
)
_WORKED_OUT = ("rule_id", "explanation", "reasons", "probabilities", "warnings", "reviews", "features")
# These come last, so that a reader who counts columns finds the others where they were.
_JUDGED = ("score", "band", "action", "policy")
_STANDING = ("reason_codes", "standing_outcome", "review_reasons")
_ROWS_HERE, _ROWS_IN_CHILD = 200, 5000


def export_csv(service: Service, search: Search) -> Iterator[bytes]:
    """Ends at the moment that it was asked for, however fast new decisions arrive."""
    with service.db.read() as connection:
        search = replace(search, until=min(search.until or now(), now()))
        if search.model is not None and search.version is not None:  # An alias may move meanwhile.
            search = replace(search, version=str(resolve(connection, search.model, search.version).number))
    inputs = _inputs(service.db, search)

    def chunks() -> Iterator[bytes]:
        with service.budget.place():
            rows, cursor = _some_rows(service, search, inputs, None, _ROWS_HERE)
            yield b""
            names = [*_FIELDS, *_WORKED_OUT, *(f"feature_{name}" for name in inputs), *_JUDGED, *_STANDING]
            # Without the byte order mark, Excel does not read UTF-8.
            yield _lines([names]).encode("utf-8-sig") + rows
            while cursor is not None:
                rows, cursor = service.in_child(_some_rows, search, inputs, cursor, _ROWS_IN_CHILD)
                yield rows

    next(started := chunks())  # So that a refusal comes before the answer has begun.
    return started


def _some_rows(
    service: Service, search: Search, inputs: list[str], after: uuid.UUID | None, most: int
) -> tuple[bytes, uuid.UUID | None]:
    found = list_decisions(service.db, search, limit=most, cursor=after)
    rows = _lines(_row(decision, inputs) for decision in found["items"]).encode()
    return rows, found["next"] and uuid.UUID(found["next"])


def _inputs(db: Database, search: Search) -> list[str]:
    """What the searched model tests gets columns of its own."""
    with db.read() as connection:
        ids = search.version_ids(connection) or []
        # Whole, because PostgreSQL cannot look inside JSON that has a NUL anywhere.
        query = sa.select(versions.c.facts).where(versions.c.id.in_(ids)).order_by(versions.c.id)
        return list(dict.fromkeys(name for facts in connection.scalars(query) for name in facts["inputs"]))


def _row(decision: dict[str, Any], inputs: list[str]) -> list[Any]:
    explanation = decision["explanation"] or {}
    rulings = [review for review in decision["reviews"] if review["outcome"] is not None]
    return [
        *(decision[name] for name in _FIELDS),
        explanation.get("rule_id"),
        explanation.get("text"),
        "\n".join(reason["text"] for reason in explanation.get("reasons") or ()),
        decision["probabilities"],
        "; ".join(f"{each['code']}: {each['feature']}" for each in decision["warnings"]),
        decision["reviews"] or None,
        decision["features"],
        *(decision["features"].get(name) for name in inputs),
        decision.get("score"),
        decision.get("band"),
        decision.get("action"),
        "\n".join(rule["name"] for rule in explanation.get("policy") or ()),
        reason_codes(explanation),
        decision["standing_outcome"],
        "\n".join(rulings[-1]["reasons"]) if rulings else "",
    ]


def _lines(rows: Iterable[list[Any]]) -> str:
    output = io.StringIO()
    csv.writer(output).writerows(inert(map(cell_text, row)) for row in rows)
    return output.getvalue()
