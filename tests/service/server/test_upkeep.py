"""Migrating, backing up and restoring."""

import os
import re
import sqlite3
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.service.servers import REFUSED, WHYTREE, Server, environment, eventually, ok
from whytree.core.problems import InputError
from whytree.service.cli import main
from whytree.service.server import backup
from whytree.service.server.startup import prepare_storage, prepare_to_serve
from whytree.service.settings import Settings
from whytree.service.storage.db import Database

EMBEDDED = {"database_url": "", "storage_url": ""}
OPERATIONS = Path(__file__).resolve().parents[3] / "docs" / "operations.md"


def whytree(home, *arguments, **settings):
    return CliRunner().invoke(main, list(map(str, arguments)), env=environment(home, **EMBEDDED | settings))


def fill(own, server, loan, loan_csv):
    """Gives a server with no worker a model, and returns the id of a dataset."""
    document = server.api.get(f"/models/{loan}/versions/1/export", params={"format": "json"}).content
    ok(own.api.post("/models/loan/versions", content=document), 201)
    return own.upload(loan_csv)


def check_restored(restored, dataset, answers):
    assert len(restored.all_items(f"/datasets/{dataset}/rows")) == 36
    for answer in answers:
        assert ok(restored.api.get(f"/decisions/{answer['decision_id']}")).items() >= answer.items()
    assert ok(restored.api.post(f"/decisions/{answers[0]['decision_id']}/replay"))["identical"]
    ok(restored.predict("loan", REFUSED, version=1))
    ok(restored.submit(dataset), 202)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.slow
def test_processes_migrate_together_and_none_runs_on_a_newer_schema(tmp_path, request, kind):
    url = request.getfixturevalue("postgres").new_database() if kind == "postgresql" else ""
    variables = environment(tmp_path, database_url=url, storage_url="")

    def run(*command):
        return subprocess.run([WHYTREE, *command], env=variables, capture_output=True, text=True, timeout=120)

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: run("db", "upgrade"), range(3)))
    assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * 3
    settings = Settings.from_environment(variables)
    with Database(settings.database).write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match=r"9999.*newer release"):
        prepare_to_serve(settings)


@pytest.mark.slow
def test_a_backup_under_load_restores_every_earlier_answer(tmp_path, server, loan, loan_csv):
    answers, done, file = [], threading.Event(), tmp_path / "backup.zip"

    def keep_asking():
        while not done.is_set():
            answers.append(ok(live.predict("loan", REFUSED, version=1)))

    with ThreadPoolExecutor(1) as pool, Server(tmp_path / "live", "--no-worker", **EMBEDDED) as live:
        dataset = fill(live, server, loan, loan_csv)
        asking = pool.submit(keep_asking)
        earlier = eventually(lambda: len(answers) > 10 and answers.copy(), 30)
        assert whytree(live.home, "backup", file).exit_code == 0
        done.set()
        asking.result()
        assert "exists already" in whytree(live.home, "backup", file).output
        assert "not empty" in whytree(live.home, "restore", file).output
        next(live.home.glob("files/datasets/*")).unlink()
        lacking = whytree(live.home, "backup", tmp_path / "lacking.zip")
        assert lacking.exit_code == 1 and dataset in lacking.stderr
        assert "whytree.db" in zipfile.ZipFile(tmp_path / "lacking.zip").namelist()
    assert whytree(tmp_path / "new", "restore", file).exit_code == 0
    assert {path.stat().st_mode & 0o777 for path in (file, tmp_path / "new" / "whytree.db")} == {0o600}
    with Server(tmp_path / "new", "--no-worker", **EMBEDDED) as restored:
        check_restored(restored, dataset, earlier)


def test_what_is_no_sound_backup_is_refused_and_leaves_nothing(tmp_path):
    settings, good, bad = Settings(home=tmp_path / "old"), tmp_path / "good", tmp_path / "bad"
    prepare_storage(settings)
    backup.back_up(settings, good)

    def refusal():
        result = whytree(tmp_path / "new", "restore", bad)
        assert (result.exit_code, list((tmp_path / "new").iterdir())) == (1, [])
        return result.output

    whole = good.read_bytes()
    for content in (b"", b"a,b\n", whole[:-50], whole[:500] + bytes(50) + whole[550:]):
        bad.write_bytes(content)
        assert "damaged" in refusal()
    for name in ("notes.txt", "../outside"):
        with zipfile.ZipFile(bad, "w") as archive:
            archive.writestr("whytree.db", "")
            archive.writestr(name, "")
            archive.writestr("whytree-backup.json", f'{{"format": 1, "members": ["whytree.db", "{name}"]}}')
        assert "a file that no backup has" in refusal()
    bad.unlink()
    with closing(sqlite3.connect(settings.home / "whytree.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    backup.back_up(settings, bad)
    assert "newer release" in refusal()
    assert "no database" in whytree(tmp_path / "new", "backup", tmp_path / "x").output
    assert "pg_dump" in whytree(tmp_path, "backup", tmp_path / "x", database_url="postgresql:///x").output


def documented_procedure():
    section = OPERATIONS.read_text().partition("\n## Backup\n")[2].partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def test_the_documented_procedure_for_postgresql_works(tmp_path, postgres, server, loan, loan_csv):
    dump, load = documented_procedure()
    old, new = ({"database_url": postgres.new_database(), "storage_url": tmp_path / name} for name in "ab")

    def run(script, home, settings):
        path = os.pathsep.join([str(postgres.programs), str(Path(WHYTREE).parent), os.environ["PATH"]])
        variables = environment(home, **settings) | {"PATH": path, "BACKUP": str(tmp_path / "backup")}
        subprocess.run(["sh", "-c", script], env=variables, check=True, timeout=120)

    with Server(tmp_path / "live", "--no-worker", **old) as live:
        dataset = fill(live, server, loan, loan_csv)
        answer = ok(live.predict("loan", REFUSED, version=1))
        run(dump, live.home, old)
    run(load, tmp_path / "new", new)
    with Server(tmp_path / "new", "--no-worker", **new) as restored:
        check_restored(restored, dataset, [answer])


@pytest.mark.parametrize("unset", [{}, {"WHYTREE_STORAGE_URL": ""}])
def test_the_documented_dump_copies_nothing_without_a_folder_of_datasets(tmp_path, unset):
    dump, _ = documented_procedure()
    harmless = "cp() { echo copied; }; pg_dump() { :; }\n"
    variables = {"PATH": os.environ["PATH"], "BACKUP": str(tmp_path / "backup"), **unset}
    result = subprocess.run(["sh", "-c", harmless + dump], env=variables, capture_output=True, text=True)
    assert result.returncode and not result.stdout
    assert "WHYTREE_STORAGE_URL" in result.stderr
