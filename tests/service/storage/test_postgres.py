"""PostgreSQL as it is really run: few connections, a pooler, a hang and a failover."""

import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg
import pytest
import sqlalchemy as sa

from tests.service.servers import REFUSED, Server, eventually, ok, problem
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import Postgres
from whytree.core.problems import InputError
from whytree.service.base.line import Line, current_line
from whytree.service.base.outages import outage_of
from whytree.service.storage import postgres as backend
from whytree.service.storage import postgres_connection
from whytree.service.storage.db import Database
from whytree.service.storage.direct_sql import Append, Lookup
from whytree.service.storage.locks import alone
from whytree.service.storage.migrate import upgrade
from whytree.service.storage.postgres_url import connection_parameters

SETTINGS = ("synchronous_commit", "lock_timeout", "idle_in_transaction_session_timeout")
IN_FORCE = " || ' ' || ".join(f"current_setting('{name}')" for name in SETTINGS)
NOTES = sa.table("notes", sa.column("settings"))
ADD_NOTE = Append(sa.Table("notes", sa.MetaData(), sa.Column("note", sa.Text)), ["note"])
ECHO = Lookup(sa.select(sa.cast(sa.bindparam("text"), sa.Text)))


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def with_notes(postgres):
    url = postgres.new_database()
    sql(url, f"CREATE TABLE notes (note text, settings text DEFAULT {IN_FORCE})")
    return url


def sessions(url):
    others = "datname = current_database() AND application_name = 'whytree'"
    return sql(url, f"SELECT count(*) FROM pg_stat_activity WHERE {others}")[0][0]


@contextmanager
def opened(url, *size):
    db = Database(url, *size)
    try:
        yield db
    finally:
        db.engine.dispose()


def write_note(db):
    with db.write() as connection:
        db.append(ADD_NOTE, [("in a transaction",)], connection)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgres://me:p%40ss@db/d", {"user": "me", "password": "p@ss", "host": "db", "dbname": "d"}),
        ("postgresql://a:1,b:2/d", {"host": "a,b", "port": "1,2", "target_session_attrs": "read-write"}),
        ("postgresql://a,b/d?target_session_attrs=primary", {"target_session_attrs": "primary"}),
        ("postgresql://[::1]:1,[::2]:2/d", {"host": "::1,::2", "port": "1,2"}),
        ("postgresql:///d?host=a,b&port=5", {"host": "a,b", "port": "5"}),
        ("postgresql://%2Frun%2Fpg/d", {"host": "/run/pg"}),
        ("postgresql:///d?host=/run/pg&connect_timeout=9", {"host": "/run/pg", "connect_timeout": "9"}),
        ("postgresql+psycopg://me:5%/x@/d?host=a:1&host=b:2", {"password": "5%/x", "port": "1,2"}),
    ],
)
def test_a_url_may_have_any_of_libpqs_forms(url, expected):
    assert connection_parameters(url).items() >= expected.items()


def test_a_wrong_url_is_refused_without_its_password():
    with pytest.raises(InputError) as refusal:
        Database("postgres://me:secret@127.0.0.1:port/d")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("has_pooler", [False, True])
@pytest.mark.parametrize(("default", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_commits_are_durable_and_have_timeouts(postgres, has_pooler, default, used):
    url = with_notes(postgres)
    sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = {default}")
    with ExitStack() as stack:
        reached = stack.enter_context(pgbouncer(postgres, url)) if has_pooler else url
        db = stack.enter_context(opened(reached))
        with alone(db, "noting"):
            for _ in range(8):  # Past the count at which the driver would prepare a statement.
                db.append(ADD_NOTE, [("alone",)])
                write_note(db)
                assert db.first(ECHO, text="好") == ("好",)
        assert sql(reached, f"SELECT {IN_FORCE}") == [(f"{default} 0 0",)], "others' sessions were changed"
    assert sql(url, "SELECT settings, count(*) FROM notes GROUP BY 1") == [(f"{used} 10s 1min", 16)]


def test_a_write_left_open_ends_and_those_behind_it_are_told_of_an_outage(postgres):
    url = with_notes(postgres)
    with opened(f"{url}?options=-c%20lock_timeout%3D20") as db, psycopg.connect(url) as vanished:
        vanished.execute("LOCK TABLE notes")
        with pytest.raises(sa.exc.DBAPIError) as waited:
            write_note(db)
        assert outage_of(waited.value)
    with opened(f"{url}?options=-c%20idle_in_transaction_session_timeout%3D200") as db:
        with pytest.raises(sa.exc.DBAPIError) as idled, db.write() as connection:
            connection.exec_driver_sql("LOCK TABLE notes")
            sql(url, "SELECT FROM notes")
        assert outage_of(idled.value)
        write_note(db)


def test_many_callers_share_few_connections_which_are_given_back(postgres, monkeypatch):
    url = with_notes(postgres)

    def call(number):
        assert db.first(ECHO, text=str(number % 5)) == (str(number % 5),)
        db.append(ADD_NOTE, [("alone",)])
        write_note(db)

    with opened(url, 1) as db, ThreadPoolExecutor(32) as threads:
        list(threads.map(call, range(100)))
        assert sessions(url) <= 3
        with db.read():
            assert db.first(ECHO, text="beside a full pool")
        monkeypatch.setattr(backend, "IDLE_SECONDS", 0)
        eventually(lambda: sessions(url) == 0, 30)
        call(0)


def test_a_nul_is_refused_and_never_cuts_a_value_short(postgres):
    with opened(postgres.url()) as db, pytest.raises(sa.exc.DataError):
        db.first(ECHO, text="production\0x")


def test_a_lookup_shares_no_query_that_began_before_it(postgres, monkeypatch):
    url, has_read, may_return = with_notes(postgres), threading.Event(), threading.Event()
    count = Lookup(sa.select(sa.func.count()).select_from(NOTES))
    fetch = postgres_connection.PostgresConnection.fetch

    def slowly(connection, statement):
        rows = fetch(connection, statement)
        has_read.set()
        may_return.wait()
        return rows

    monkeypatch.setattr(postgres_connection.PostgresConnection, "fetch", slowly)
    with opened(url) as db, ThreadPoolExecutor(2) as threads:
        early = threads.submit(db.first, count)
        has_read.wait()
        write_note(db)
        late = threads.submit(db.first, count)
        eventually(lambda: len(db.backend._lookups._line) == 2)
        may_return.set()
        assert (early.result(), late.result()) == ((0,), (1,))


@pytest.mark.slow
def test_a_hung_server_is_an_outage_and_a_long_query_is_not(monkeypatch):
    monkeypatch.setattr(backend, "SILENCE_SECONDS", 0.1)
    with Postgres() as postgres, opened(with_notes(postgres)) as db, ThreadPoolExecutor(24) as threads:
        work = [
            lambda: db.first(ECHO, text="x"),
            lambda: db.append(ADD_NOTE, [("x",)]),
            lambda: write_note(db),
        ]
        with db.read() as connection:
            connection.exec_driver_sql("SELECT pg_sleep(0.8)")
        for each in work:
            each()
        with postgres.frozen():
            for call in [threads.submit(each) for each in work * 8]:
                assert outage_of(call.exception(60))
        eventually(lambda: not any(threads.submit(each).exception() for each in work), 30)


def test_it_migrates_through_a_socket_folder():
    with Postgres(unix_socket_directories="/tmp") as postgres:
        upgrade(f"postgres://whytree@%2Ftmp:{postgres.port}/postgres")
        assert postgres.sql("SELECT count(*) FROM dbos.workflow_status") == [(0,)]


@pytest.mark.slow
def test_a_server_starts_predicts_and_trains_through_pgbouncer(postgres, tmp_path, loan_csv):
    upgrade(url := postgres.new_database())
    with (
        pgbouncer(postgres, url) as pooled,
        Server(tmp_path / "home", database_url=pooled, storage_url="", database_pool_size=2) as server,
    ):
        model = server.train(server.upload(loan_csv))["model"]
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda _: ok(server.predict(model, REFUSED)), range(40)))
        assert sql(url, "SELECT count(*) FROM decisions") == [(40,)]


@pytest.mark.slow
def test_all_goes_on_after_a_failover(tmp_path, loan_csv):
    with Postgres() as primary, primary.standby(synchronous=True) as standby:
        url = primary.new_database().replace(
            f":{primary.port}/", f":{primary.port},127.0.0.1:{standby.port}/"
        )
        # With `any`, connections go to the standby while it is still read-only, as behind one address.
        url = url.replace("postgresql:", "postgres:") + "?target_session_attrs=any"
        with Server(tmp_path / "home", database_url=url, storage_url="") as server:
            loans = server.upload(loan_csv)
            model = server.train(loans)["model"]
            before = ok(server.predict(model, REFUSED))
            primary.stop("immediate")
            assert "read-only" in problem(server.predict(model, REFUSED), 503)
            batch = {"rows": [{"features": REFUSED}] * 20_000}
            assert "read-only" in problem(server.api.post(f"/models/{model}/predict/batch", json=batch), 503)
            problem(server.submit(loans), 503)
            standby.promote()
            ok(server.predict(model, REFUSED))
            ok(server.api.get(f"/decisions/{before['decision_id']}"))
            server.train(loans)


def test_connections_that_were_opened_read_only_are_dropped(postgres):
    url = with_notes(postgres)
    change = f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only = "
    postgres.sql(change + "on")
    with opened(url) as db:
        for write in (lambda: write_note(db), lambda: db.append(ADD_NOTE, [("x",)])):
            with pytest.raises(sa.exc.DBAPIError) as refused:
                write()
            assert "read-only" in outage_of(refused.value)
        postgres.sql(change + "off")
        write_note(db)
        db.append(ADD_NOTE, [("x",)])


def test_other_requests_leave_a_connection_to_predictions(postgres, monkeypatch):
    monkeypatch.setattr("whytree.service.storage.db.LOCK_WAIT_SECONDS", 0.1)
    other = Line()
    other.gives_way = True
    with opened(with_notes(postgres), 3) as db, ExitStack() as held:
        token = current_line.set(other)
        try:
            held.enter_context(db.read())
            held.enter_context(db.write())
            with pytest.raises(TimeoutError):
                held.enter_context(db.read())
        finally:
            current_line.reset(token)
        write_note(db)


def test_one_who_waits_to_be_alone_holds_up_no_index(postgres):
    url = with_notes(postgres)
    # Under this level, a transaction that is left open keeps its snapshot, which the index would wait for.
    name = url.rpartition("/")[2]
    sql(url, f"ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'")
    with opened(url) as db, ThreadPoolExecutor(1) as threads, psycopg.connect(url, autocommit=True) as first:
        first.execute("SELECT pg_advisory_lock(%s)", [zlib.crc32(b"whytree task")])

        def wait():
            with alone(db, "task"):
                pass

        waiting = threads.submit(wait)
        eventually(lambda: sessions(url))
        first.execute("SET statement_timeout = '30s'")
        first.execute("CREATE INDEX CONCURRENTLY ON notes (note)")
        first.close()
        waiting.result()


def test_nothing_is_read_from_a_primary_that_has_stepped_down(monkeypatch):
    monkeypatch.setattr(postgres_connection, "_READ_ONLY_LIFE_SECONDS", 0)
    port = sa.select(sa.func.inet_server_port())
    with (
        Postgres() as old,
        Postgres() as new,
        opened(old.url().replace(f":{old.port}/", f":{old.port},127.0.0.1:{new.port}/")) as db,
    ):

        def asked():
            with db.read() as connection:
                return connection.scalar(port), db.first(Lookup(port))[0]

        assert asked() == (old.port, old.port)
        old.sql("ALTER SYSTEM SET default_transaction_read_only = on")
        old.sql("SELECT pg_reload_conf()")
        eventually(lambda: sql(old.url(), "SHOW default_transaction_read_only") == [("on",)])
        assert asked() == (new.port, new.port)
