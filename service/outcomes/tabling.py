"""The decisions that have true outcomes, as a table like the one that the model was trained on.

It is built in a child process.
"""

import hashlib
import math
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from whytree.core.learn.by_date import DECISION_DATE, DECISION_DATE_ADDED
from whytree.core.problems import Caveat, InputError, listing
from whytree.core.table.dates import days_of, parse_date
from whytree.core.table.numbers import format_number, parse_number
from whytree.core.table.table import Column, Table
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.service.base.errors import over_limit
from whytree.service.context import Service
from whytree.service.datasets.ingest import Ingested, store_table
from whytree.service.decisions.packing import packer_of
from whytree.service.decisions.record import first_id_at
from whytree.service.decisions.search import TRUE_OUTCOME
from whytree.service.decisions.standing import as_piles
from whytree.service.decisions.tables import decisions
from whytree.service.outcomes.scope import Scope
from whytree.service.outcomes.selection import selection_warnings
from whytree.service.registry.documents import load_model
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database, Row

_ROWS_PER_READ = 2000


class _Filling:
    """One column, as the requests gave it. Special codes stay, since the next version inherits them."""

    def __init__(self, feature: Feature) -> None:
        self.feature, self.unreadable, self.was_sent = feature, 0, False
        self._values = array("d")
        self._codes: dict[str | None, int] = {}

    def add(self, value: Any) -> None:
        if isinstance(value, str):
            value = value if value.strip() else None
        elif isinstance(value, dict | list):  # A column that no rule tests was never checked.
            value, self.unreadable = None, self.unreadable + 1
        self.was_sent |= value is not None
        if self.feature.type == "category":
            self._values.append(self._codes.setdefault(_text(value), len(self._codes)))
        else:
            self._values.append(math.nan if value is None else self._number(value))

    def _number(self, value: Any) -> float:
        if self.feature.type == "number" and not isinstance(value, str):
            return float(value)
        text = _text(value) or ""
        number = parse_date(text) if self.feature.type == "date" else parse_number(text)
        self.unreadable += number is None and self.feature.special_code(text) is None
        return math.nan if number is None else number

    def column(self) -> Column:
        feature, values = self.feature, np.array(self._values)
        if feature.type != "category":
            return Column(feature.name, feature.type, values)
        spellings = [
            None if text is None else text.strip() if code is None else feature.categories[code]
            for text in self._codes
            for code in [None if text is None else feature.code_of(text)]
        ]
        return Column.of_codes(feature.name, values.astype(np.intp), spellings)


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return format_number(value) if isinstance(value, float) else str(value).lower()


def store_record(service: Service, scope: Scope, dataset_id: str) -> tuple[str, Ingested]:
    """The digest of the rows, and what there is to say of them."""
    model = load_model(service.db, scope.version.id)
    with service.db.read() as connection:
        scope_versions = _alike(connection, scope, model)
        summaries = connection.scalar(sa.select(versions.c.summaries).filter_by(id=scope.version.id))
    fillings = [_Filling(each) for each in _features(model, summaries or [])]
    target = _Filling(Feature(model.target, "category" if model.classes else "number", model.classes))
    days, digest = array("d"), hashlib.sha256()
    span: list[datetime] = []
    decided, known = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
    for row, features in _decisions(service.db, scope, scope_versions):
        decided[row.version_id, row.standing] += 1
        if features is None:
            continue
        known[row.version_id, row.standing] += 1
        for each in fillings:
            each.add(features.get(each.feature.name))
        target.add(row.true_outcome)
        days.append(days_of(row.created_at))
        span = [min([row.created_at, *span]), max([row.created_at, *span])]
        digest.update(orjson.dumps([features, row.true_outcome, days[-1]]))
        if len(days) * (len(fillings) + 2) > service.settings.max_cells:
            raise over_limit("The dataset", service.settings.max_cells, "cells", "max_cells")
    if not days:
        raise InputError(
            f"No decision {scope.in_words} has a true outcome. "
            f"Send some to POST /api/v1/models/{scope.version.model}/outcomes first."
        )
    sendable = {each.name for each in model.sendable}
    kept = [each for each in fillings if each.was_sent or each.feature.name in sendable]
    columns = [each.column() for each in (*kept, target)]
    with service.db.read() as connection:
        piles = list(as_piles(connection, decided))
    warnings = selection_warnings(
        [(pile, decided[key], known[key]) for pile, key in zip(piles, decided, strict=True)]
    )
    warnings += _column_warnings(kept)
    if DECISION_DATE in sendable | {model.target}:
        message = f"The model has its own {DECISION_DATE!r}, so the day of each decision was not added."
        warnings.append(Caveat("own_decision_date", DECISION_DATE, message))
    else:
        columns.append(Column(DECISION_DATE, "date", np.array(days)))
        message = f"{DECISION_DATE!r} was added: it is the day of each decision, for validating by date."
        warnings.append(Caveat(DECISION_DATE_ADDED, DECISION_DATE, message))
    if len(scope_versions) < len(scope.classes):
        message = f"The decisions of versions that do not predict {model.target!r} alike were left out."
        warnings.append(Caveat("other_target", model.target, message))
    source = {"model": scope.version.model, "versions": sorted({version for version, _ in known})}
    source |= {"since": span[0].isoformat(), "until": (span[1] + timedelta(microseconds=1)).isoformat()}
    stored = store_table(service, dataset_id, Table(columns), {}, warnings)
    return digest.hexdigest(), replace(stored, drawn_from=source)


def _alike(connection: sa.Connection, scope: Scope, model: Model) -> list[int]:
    """The versions whose outcomes mean what this one's do."""
    query = sa.select(*versions.c["id", "settings"]).where(versions.c.id.in_(scope.classes))
    return [
        row.id
        for row in connection.execute(query.order_by(versions.c.number))
        if row.settings["target"] == model.target and bool(scope.classes[row.id]) == bool(model.classes)
    ]


def _features(model: Model, summaries: list[dict[str, Any]]) -> list[Feature]:
    """In training's order, with the columns that it had and did not learn from."""
    types = {each["name"]: each["type"] for each in summaries}
    others = set(model.schema.other_columns) - {model.target, DECISION_DATE, *model.judgement.derived}
    features = {name: Feature(name, types.get(name, "category")) for name in sorted(others)}
    features |= {each.name: each for each in model.sendable}
    return [features[name] for name in dict.fromkeys([*types, *features]) if name in features]


def _decisions(
    db: Database, scope: Scope, version_ids: list[int]
) -> Iterator[tuple[Row, dict[str, Any] | None]]:
    """Each decision, with what was asked if it has a true outcome. No read stays open for long."""
    columns = decisions.c["id", "version_id", "standing", "created_at", "packed"]
    query = sa.select(*columns, TRUE_OUTCOME.label("true_outcome")).order_by(decisions.c.id)
    if scope.until:
        query = query.where(decisions.c.id < first_id_at(scope.until))
    for version_id in version_ids:
        start = decisions.c.id >= first_id_at(scope.since) if scope.since else sa.true()
        while True:
            with db.read() as connection:
                page = query.where(decisions.c.version_id == version_id, start).limit(_ROWS_PER_READ)
                if not (rows := connection.execute(page).all()):
                    break
                packer = packer_of(connection, version_id)
            for row in rows:
                yield row, None if row.true_outcome is None else packer.unpack(row.packed)[0]
            start = decisions.c.id > rows[-1].id


def _column_warnings(fillings: list[_Filling]) -> list[Caveat]:
    found = []
    if unsent := [each.feature.name for each in fillings if not each.was_sent]:
        message = f"No request gave {listing(unsent)}, so the next version cannot learn from that."
        found.append(Caveat("never_sent", unsent[0], message))
    for each in fillings:
        if each.unreadable:
            name, kind = each.feature.name, each.feature.type
            message = f"In {each.unreadable:,} of the requests, {name!r} was no {kind}. It is missing there."
            found.append(Caveat("unreadable_values", name, message))
    return found
