import os

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import whytree.service.app  # noqa: F401 (declares every table)
from whytree.core.problems import InputError
from whytree.service.access.keys import identify
from whytree.service.server.startup import prepare_storage, prepare_to_serve
from whytree.service.settings import Settings
from whytree.service.storage.db import Database, metadata


def test_the_migrations_make_the_tables_that_the_code_declares(tmp_path):
    settings = Settings(home=tmp_path)
    prepare_storage(settings)
    with Database(settings.database).read() as connection:
        ours = {"include_name": lambda name, kind, _: kind != "table" or name in metadata.tables}
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL


def test_the_first_start_makes_a_private_key_and_later_ones_keep_it(tmp_path):
    settings = Settings(home=tmp_path / "home")
    first, second = prepare_to_serve(settings), prepare_to_serve(settings)
    assert (first.is_new, second.is_new, second.secret) == (True, False, first.secret)
    assert (first.file.stat().st_mode & 0o777, settings.home.stat().st_mode & 0o777) == (0o600, 0o700)
    assert identify(Database(settings.database), first.secret).name == "admin"
    assert all(first.secret.encode() not in file.read_bytes() for file in settings.home.glob("whytree.db*"))


def test_a_new_admin_key_ends_the_old_one(tmp_path):
    prepare_to_serve(Settings(home=tmp_path, admin_key="old"))
    prepare_to_serve(Settings(home=tmp_path, admin_key="new"))
    db = Database(Settings(home=tmp_path).database)
    assert identify(db, "old") is None
    assert identify(db, "new") is not None


def test_a_generated_key_that_was_replaced_never_comes_back(tmp_path):
    plain = Settings(home=tmp_path)
    generated = prepare_to_serve(plain)
    prepare_to_serve(Settings(home=tmp_path, admin_key=generated.secret))
    assert generated.file.exists()
    prepare_to_serve(Settings(home=tmp_path, admin_key="a-replacement"))
    assert prepare_to_serve(plain).is_new
    assert identify(Database(plain.database), generated.secret) is None


def test_a_short_admin_key_gets_a_warning(tmp_path, caplog):
    prepare_to_serve(Settings(home=tmp_path))
    assert "guess" not in caplog.text
    prepare_to_serve(Settings(home=tmp_path, admin_key="1234"))
    assert "guess" in caplog.text and "1234" not in caplog.messages[-1]


def test_only_old_leftovers_of_uploads_are_cleared(tmp_path):
    settings = Settings(home=tmp_path)
    old, arriving = settings.folder("uploads") / "old", settings.folder("uploads") / "arriving"
    old.touch()
    arriving.touch()
    os.utime(old, (0, 0))
    prepare_storage(settings)
    assert (old.exists(), arriving.exists()) == (False, True)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("WHYTREE_MAX_COLUMNS", "many"),
        ("WHYTREE_MAX_BODY_BYTES", "0"),
        ("WHYTREE_ADMIN_KEY", "two words"),
        ("WHYTREE_DATABASE_URL", "mysql://db"),
        ("WHYTREE_DATABASE_URL", "sqlite"),
        ("WHYTREE_DATABASE_URL", "sqlite:///{tmp}/no/such/folder/db"),
        ("WHYTREE_DATABASE_URL", "sqlite:///{tmp}/a-file"),
        ("WHYTREE_DATABASE_URL", "postgresql://me:secret@127.0.0.1:port/db"),
        ("WHYTREE_STORAGE_URL", "pigeon://loft"),
        ("WHYTREE_HOME", "{tmp}/a-file/home"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, variable, value):
    (tmp_path / "a-file").write_text("Neither a folder nor a database.")
    variables = {"WHYTREE_HOME": str(tmp_path), variable: value.format(tmp=tmp_path)}
    with pytest.raises(InputError, match=variable):
        prepare_to_serve(Settings.from_environment(variables))
