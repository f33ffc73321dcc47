"""A real `whytree serve`, and short ways to talk to it."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg

from whytree.service.settings import Settings
from whytree.service.storage.dataset_files import DatasetFiles

KEY = "a-key-for-tests"
WHYTREE = str(Path(sys.executable).with_name("whytree"))
HOLDING = Path(__file__).parents[1] / "support" / "holding"
REFUSED = {"owns_house": "no", "monthly_income": 4200}


def eventually(check, seconds=180):
    """The first true result of `check`. The wait allows for compiling the kernels on a busy machine."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.03)
    return result


def backends_of(home, *, ready=False):
    """The settings that say where this home's data is. conftest.py replaces this for --postgres, where
    `ready` gives a new home the copy of a migrated database in place of an empty one."""
    return {}


def environment(home, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WHYTREE_")}
    settings = {"home": home, "admin_key": KEY, **backends_of(home), **settings}
    return inherited | {f"WHYTREE_{name.upper()}": str(value) for name, value in settings.items()}


def new_name():
    return f"m{uuid.uuid4().hex[:8]}"


def problem(response, status):
    """The detail of a refusal, which must have the one error shape."""
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"] == "application/problem+json"
    body = response.json()
    assert set(body) == {"status", "title", "detail", "code", "values", "errors"}
    assert body["status"] == status
    return body["detail"]


def refusal(response, status):
    """The same at any path: a protocol's refusal must have that protocol's shape."""
    fields = {"v2": ["error"], "mlflow": ["error_code", "message"]}.get(response.url.path.split("/")[1])
    if fields is None:
        return problem(response, status)
    assert response.status_code == status, response.text
    assert (response.headers["Content-Type"], list(response.json())) == ("application/json", fields)
    return response.json()[fields[-1]]


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


class Holds:
    """Holds up work for as long as a test needs it unfinished. Homes in one folder share their holds."""

    def __init__(self, home):
        self.folder = home.with_name("holds")
        self.folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def on(self, work):
        """`work` is "trainings" or, on a real server, "uploads"."""
        (self.folder / f"{work}.reached").unlink(missing_ok=True)
        (self.folder / work).touch()
        try:
            yield
        finally:
            (self.folder / work).unlink()

    def is_on(self, work):
        return (self.folder / work).exists()

    def was_reached(self, work):
        return (self.folder / f"{work}.reached").exists()


class Process:
    """A whytree command in a process group of its own."""

    def __init__(self, home, *arguments, **settings):
        self.home, self.holds = home, Holds(home)
        self._environment = environment(home, **settings)
        path = filter(None, [str(HOLDING), os.environ.get("PYTHONPATH")])
        self._environment |= {"PYTHONPATH": os.pathsep.join(path), "TEST_HOLDS": str(self.holds.folder)}
        self._log = home.with_name(f"{new_name()}.log")
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [WHYTREE, *arguments],
                env=self._environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def settings(self):
        return Settings.from_environment(self._environment)

    @property
    def output(self):
        return self._log.read_text()

    def members(self):
        """The command lines of the group's living processes, by process id."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                state, _, group = (folder / "stat").read_text().rpartition(")")[2].split()[:3]
                if int(group) == self.process.pid and state != "Z":
                    found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
        return found

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        eventually(lambda: not self.members())


class Calls:
    """Short ways to talk to a server, real or inline."""

    @staticmethod
    def api_at(url, **options):
        headers = {"Authorization": f"Bearer {KEY}"}
        return httpx.Client(
            base_url=f"{url}/api/v1", headers=headers, timeout=120, trust_env=False, **options
        )

    def upload(self, content, **options):
        return ok(self.api.post("/datasets", params=options, content=content), 201)["id"]

    def submit(self, dataset, target="decision", **fields):
        body = {"model": new_name(), "dataset": dataset, "target": target, "algorithm": "cart", **fields}
        return self.api.post("/trainings", json=body)

    def job(self, job):
        return ok(self.api.get(f"/trainings/{job['id']}"))

    def finish(self, job):
        def ended():
            latest = ok(self.api.get(f"/trainings/{job['id']}", params={"wait": 10}))
            return latest["finished_at"] and latest

        return eventually(ended)

    def underway(self, job):
        """Waits until a real worker is growing the tree. Call it while trainings are held."""
        eventually(lambda: self.job(job)["progress"] > 0)
        assert self.job(job)["state"] == "running"

    def train(self, dataset, target="decision", **fields):
        """The new version."""
        job = self.finish(ok(self.submit(dataset, target, **fields), 202))
        assert job["state"] == "succeeded", (job, self.output)
        return ok(self.api.get(f"/models/{job['model']}/versions/{job['version']}"))

    def predict(self, model, features, reference=None, **options):
        body = {"features": features, "reference": reference}
        return self.api.post(f"/models/{model}/predict", params=options, json=body)

    def all_items(self, path, limit=1000, **options):
        items, options = [], {"limit": limit, **options}
        while True:
            page = ok(self.api.get(path, params=options))
            items += page["items"]
            if page["next"] is None:
                return items
            options["cursor"] = page["next"]

    def sql(self, statement, *parameters):
        """Parameters are marked with `?` on both databases."""
        url = self.settings.database
        if url.startswith("sqlite"):
            connection = sqlite3.connect(url.removeprefix("sqlite:///"), timeout=30)
        else:
            connection, statement = psycopg.connect(url), statement.replace("%", "%%").replace("?", "%s")
        with closing(connection), connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def count(self, table):
        return self.sql(f"SELECT count(*) FROM {table}")[0][0]

    def stored(self):
        """All that a refused request must leave as it was."""
        filesystem, path = DatasetFiles(self.settings).locate("any")
        files = {*filesystem.find(path.rpartition("/")[0]), *(self.home / "uploads").iterdir()}
        tables = ("datasets", "trainings", "models", "versions", "rule_sets", "aliases", "decisions")
        return files, [self.count(table) for table in tables]


class Server(Process, Calls):
    def __init__(self, home, *flags, **settings):
        super().__init__(home, "serve", "--port", "0", "--workers", "2", *flags, **settings)
        try:
            self.url = eventually(self._announced_url)[1]
        except BaseException:
            self.kill()
            raise
        self.api = self.api_at(self.url)

    def _announced_url(self):
        assert self.process.poll() is None, self.output
        return re.search(r"serving at (\S+)", self.output)
