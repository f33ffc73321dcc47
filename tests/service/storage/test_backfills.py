"""Release 0.1.0's decisions get their standing and folded reference, on either kind of database."""

import uuid
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from alembic import command

from whytree.service.storage.db import Database
from whytree.service.storage.migrate import _config

pytestmark = pytest.mark.database

DAY = datetime(2020, 1, 1, tzinfo=UTC)
REVIEWED, DECIDED, NOTIFIED, ACTION, CLASS = 1, 2, 4, 8, 32
# The class, the action, what followed in order, and the standing that it comes to.
HISTORIES = [
    ("bad", None, [], 0),
    ("o'k", "accept", [], CLASS + ACTION),
    ("bad", "refer", [("reviews", None)], 2 * ACTION + REVIEWED),
    ("bad", "refuse", [("notices", "bad"), ("reviews", "bad")], 3 * ACTION + NOTIFIED + DECIDED + REVIEWED),
    ("bad", None, [("notices", "bad"), ("reviews", "o'k"), ("reviews", None)], CLASS + DECIDED + REVIEWED),
    ("bad", None, [("reviews", "o'k"), ("notices", "o'k")], CLASS + NOTIFIED + DECIDED + REVIEWED),
]
FOLDED = {"plain": None, None: None, "App 17 ": "app17", "Straße": "strasse", "Ａ１": "a1", "7": None}


def filler(column):
    if column.foreign_keys:
        return 1
    kind = dict if isinstance(column.type, sa.JSON) else column.type.python_type
    unique = uuid.uuid4()
    return {datetime: DAY, uuid.UUID: unique, bytes: unique.bytes, str: unique.hex[:8]}.get(kind) or kind()


def test_earlier_decisions_are_filled_in(tmp_path, request):
    url = f"sqlite:///{tmp_path}/old.db"
    if request.config.getoption("postgres"):
        url = request.getfixturevalue("postgres").new_database()
    database, config, old = Database(url), _config(), sa.MetaData()
    with database.write() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0004")
        old.reflect(connection)

        def add(name, **given):
            """With whatever the table needs besides, and a first row of each table that it refers to."""
            table = old.tables[name]
            needed = [
                each
                for each in table.c
                if not (each.nullable or each.name in given or each is table.autoincrement_column)
            ]
            for parent in (key.column.table for each in needed for key in each.foreign_keys):
                if not connection.execute(parent.select()).first():
                    add(parent.name)
            connection.execute(table.insert().values({each.name: filler(each) for each in needed} | given))

        add("versions", number=1, facts={"classes": ["bad", "o'k"]})
        add("versions", number=2, facts={"classes": []})
        for serial, (history, reference) in enumerate(zip(HISTORIES, FOLDED, strict=True), 1):
            predicted, action, events, _ = history
            given = {"predicted_class": predicted, "action": action, "reference": reference}
            add("decisions", **given)
            for days, (name, outcome) in enumerate(events):
                add(name, decision_serial=serial, outcome=outcome, created_at=DAY + timedelta(days))
        add("decisions", version_id=2)
        command.upgrade(config, "head")
        filled = connection.execute(
            sa.text("SELECT standing, folded_reference FROM decisions ORDER BY serial")
        )
        expected = zip((each[-1] for each in HISTORIES), FOLDED.values(), strict=True)
        assert list(map(tuple, filled)) == [*expected, (0, None)]
    database.engine.dispose()
