"""`python -m tests.releases.freeze` records what this version stores and offers, for later ones to keep."""

import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.releases import following_up, judged
from tests.releases.own_files import record_estimators, record_notices
from tests.releases.recording import TABLE, Recording, applicants
from tests.releases.release import EMBEDDED, HERE, ROOT, dump_home, migration_hashes, write
from tests.releases.signatures import signatures
from tests.service.servers import Process, Server, ok
from whytree.core.explain.explainer import Explainer
from whytree.core.tree.document import loads
from whytree.service.demo.applicants import TARGET


def record(server, release):
    recording = Recording(server)
    dataset = server.upload(TABLE, name="made-up applicants")
    with Process(server.home, "worker", **EMBEDDED) as worker:
        models = [*recording.train(dataset), *judged.train(recording, dataset)]
        scorings = following_up.score(recording)
        worker.process.terminate()
        worker.process.wait()
    (release / "models").mkdir()
    answers = {}
    for model in models:
        recording.decide(model)
        document = server.api.get(f"/models/{model}/versions/1/export").content
        (release / "models" / f"{model}.json").write_bytes(document)
        explainer = Explainer(loads(document))
        answers[model] = [[row, explainer.answer(row, explain="full")] for row in applicants()]
    recording.follow_up()
    recording.promote()
    judged.edit(recording)
    judged.refuse_in_person(recording)
    judged.govern(recording, dataset)
    following_up.report_outcomes(recording)
    following_up.raise_alert(recording)
    write(release, "keys", recording.grant())
    scorings["queued"] = following_up.queue_scoring(recording, scorings["asked"])
    write(release, "scorings", scorings)
    paths = [*recording.paths, *(f"/decisions/{each}" for each in recording.decisions)]
    paths += [f"/datasets/{dataset}{part}" for part in ("", "/profile", "/rows?limit=5")]
    paths += [f"/trainings/{job['id']}" for job in server.all_items("/trainings")]
    write(release, "reads", {path: ok(server.api.get(path)) for path in paths})
    write(release, "decisions", recording.decisions)
    write(release, "retries", recording.retries)
    write(release, "answers", answers)
    write(release, "queued", ok(server.submit(dataset, TARGET, model="queued"), 202))
    write(release, "openapi", ok(server.api.get(f"{server.url}/openapi.json")))


def freeze(target):
    with tempfile.TemporaryDirectory() as folder:
        home, release = Path(folder, "home"), Path(folder, "release")
        release.mkdir()
        with Server(home, "--no-worker", **EMBEDDED) as server:
            record(server, release)
        dump_home(home, release)
        record_estimators(release)
        record_notices(release, Path(folder, "customised"))
        write(release, "signatures", signatures())
        write(release, "migrations", migration_hashes())
        for file in filter(Path.is_file, release.rglob("*")):
            for path in (folder, str(ROOT), sys.prefix):
                assert path.encode() not in file.read_bytes(), f"{file.name} names {path}"
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(release, target)


if __name__ == "__main__":
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    if subprocess.check_output(["git", "tag", "--list", version, f"v{version}"], cwd=ROOT):
        sys.exit(f"{version} is released, so its record stays as it is. Raise the version in pyproject.toml.")
    freeze(HERE / version)
    print(f"Wrote tests/releases/{version}.")
