"""Clears the rules and documents that a killed import or revision wrote, and no version came to use."""

import logging
import time
from typing import NoReturn

import sqlalchemy as sa

from whytree.service.registry.tables import documents, rule_sets, versions
from whytree.service.storage.db import Database

log = logging.getLogger(__name__)

_USED_BY = {rule_sets: versions.c.rule_set_id, documents: versions.c.document_id}
_MARGIN_SECONDS = 60

Unused = set[tuple[sa.Table, int]]


def keep_sweeping(db: Database, longest_work_seconds: int) -> NoReturn:
    """What is unused in two rounds has outlived any work that could be writing it, by no machine's clock."""
    unused: Unused = set()
    while True:
        try:
            unused = sweep(db, unused)
        except Exception:
            log.warning("Sweeping broken imports failed, and will be tried again", exc_info=True)
        time.sleep(longest_work_seconds + _MARGIN_SECONDS)


def sweep(db: Database, unused_before: Unused) -> Unused:
    """Deletes those that are still unused, and gives the ones that are unused now."""
    for table, row_id in unused_before:
        with db.write() as connection:
            connection.execute(table.delete().where(table.c.id == row_id, _is_unused(table)))
    with db.read() as connection:
        return {
            (table, row_id)
            for table in _USED_BY
            for row_id in connection.scalars(sa.select(table.c.id).where(_is_unused(table)))
        }


def _is_unused(table: sa.Table) -> sa.ColumnElement[bool]:
    """A training clears its own."""
    return table.c.training_id.is_(None) & ~sa.exists().where(_USED_BY[table] == table.c.id)
