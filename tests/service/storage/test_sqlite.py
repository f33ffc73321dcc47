"""No checkpoint may race a writer, so both need the turn."""

import fcntl

import pytest
import sqlalchemy as sa
from dbos import DBOS

from whytree.service.storage.db import Database
from whytree.service.storage.direct_sql import Append, Lookup
from whytree.service.storage.migrate import upgrade

NOTES = sa.Table("notes", sa.MetaData(), sa.Column("note", sa.Text))


@pytest.fixture
def db(tmp_path):
    db = Database(f"sqlite:///{tmp_path}/db")
    NOTES.create(db.engine)
    db.engine.dispose()
    yield db
    db.engine.dispose()


def is_turn_taken(folder):
    with (folder / "db-turn").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_every_write_and_checkpoint_has_the_turn_and_no_read_has(db, tmp_path):
    seen = set()

    def note(statement):
        seen.add((statement.partition("(")[0].split(" notes")[0], is_turn_taken(tmp_path)))

    sa.event.listen(db.engine, "connect", lambda connection, _: connection.set_trace_callback(note))
    with db.engine.begin() as connection:  # As the job queue writes.
        connection.execute(NOTES.delete())
    db.append(Append(NOTES, ["note"]), [("x",)])
    db.checkpoint()
    assert db.scrub()
    with db.read() as connection:
        connection.execute(NOTES.select()).all()
    for statement in ("DELETE FROM", "COMMIT", "INSERT INTO", "PRAGMA wal_checkpoint"):
        assert {taken for each, taken in seen if each == statement} == {True}, statement
    assert ("SELECT", False) in seen


def test_the_turn_ends_with_a_connection_that_fails(db, tmp_path):
    with db.engine.connect() as connection:
        connection.execute(NOTES.delete())
        connection.invalidate()
    assert not is_turn_taken(tmp_path)


def test_the_job_queue_migrates_in_turn(tmp_path, monkeypatch):
    had_turn = []
    monkeypatch.setattr(DBOS, "migrate", lambda _: had_turn.append(is_turn_taken(tmp_path)))
    upgrade(f"sqlite:///{tmp_path}/db")
    assert had_turn == [True]


def test_commits_reach_the_disk_on_macos_too(db):
    with db.read() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


def test_an_expected_row_comes_with_the_lookup_before_and_is_used_once(db):
    one, count = Lookup(sa.select(sa.literal(1))), Lookup(sa.select(sa.func.count()).select_from(NOTES))
    db.expect((count, {}))
    assert db.first(one) == (1,)
    db.append(Append(NOTES, ["note"]), [("x",)])
    assert [db.first(count), db.first(count)] == [(0,), (1,)]
