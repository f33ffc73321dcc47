"""What was stored with a release opens whole in every later one."""

import csv
import io
import json
import math
import sqlite3
from contextlib import closing

import orjson
import pytest

from tests.releases.following_up import result_of
from tests.releases.release import (
    EMBEDDED,
    HERE,
    RELEASES,
    known_part,
    migration_hashes,
    read,
    restore_home,
    rights,
    unworded,
)
from tests.service.inline import InlineServer
from tests.service.servers import Server, ok
from whytree.core.explain.explainer import Explainer
from whytree.core.tree.document import loads


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    home = tmp_path_factory.mktemp("upgraded") / "home"
    restore_home(release, home)
    with InlineServer(home, worker=False, **EMBEDDED) as server:
        yield server


def test_a_released_migration_is_unedited(release):
    assert read(release, "migrations").items() <= migration_hashes().items(), (
        "Add a migration instead. If this version is not released yet, run `python -m tests.releases.freeze`."
    )


def with_reasons_unworded(rules):
    """A rule's reasons are not stored. They are worded when asked for, as a new answer's are."""
    items = [
        each | {"reasons": unworded(each["reasons"])} if "reasons" in each else each
        for each in rules["items"]
    ]
    return rules | {"items": items}


def test_everything_reads_as_it_did(release, upgraded):
    for path, then in read(release, "reads").items():
        now = known_part(ok(upgraded.api.get(path)), then)
        if path.endswith("/rules"):
            assert with_reasons_unworded(now) == with_reasons_unworded(then), path
        else:
            assert now == then, path


def test_old_decisions_are_in_the_desks_lists(upgraded):
    every = upgraded.all_items("/decisions")

    def listed(**options):
        return upgraded.all_items("/decisions", **options)

    def has_letter(decision):
        letters = upgraded.all_items(f"/decisions/{decision['decision_id']}/notices")
        return any(not letter["superseded"] for letter in letters)

    assert listed(reviewed=True) == [each for each in every if each["reviews"]] != []
    assert listed(notified=True) == list(filter(has_letter, every))
    for outcome in {each["standing_outcome"] for each in every if each["probabilities"]} - {None}:
        assert listed(outcome=outcome) == [each for each in every if each["standing_outcome"] == outcome]
    for reference in {each["reference"] for each in every} - {None}:
        assert listed(find=f" {reference.swapcase()}") == listed(reference=reference)


def test_an_old_letter_that_no_review_followed_counts_as_current(tmp_path):
    """Release 0.1.0 did not store whether a letter was superseded, so the upgrade works it out."""
    restore_home(HERE / "0.1.0", home := tmp_path / "home")
    with closing(sqlite3.connect(home / "whytree.db")) as connection, connection:
        connection.execute("DELETE FROM reviews")
        [(with_letters,)] = connection.execute("SELECT count(DISTINCT decision_serial) FROM notices")
    with InlineServer(home, worker=False, **EMBEDDED) as server:
        assert len(server.all_items("/decisions", notified=True)) == with_letters > 0


def test_every_key_may_do_what_it_could(release, upgraded):
    for secret, then in read(release, "keys").items():
        assert rights(upgraded, secret).items() >= then.items()


def test_every_decision_replays_identically(release, upgraded):
    decisions = [each["decision_id"] for each in upgraded.all_items("/decisions")]
    assert set(decisions) > set(read(release, "decisions"))
    for decision in decisions:
        assert ok(upgraded.api.post(f"/decisions/{decision}/replay"))["differences"] == []


def test_every_answer_reads_back_byte_for_byte(release, upgraded):
    for decision, sent in read(release, "decisions").items():
        stored = ok(upgraded.api.get(f"/decisions/{decision}"))
        answer = {name: stored[name] for name in json.loads(sent)}
        assert orjson.dumps(answer, option=orjson.OPT_APPEND_NEWLINE).decode() == sent


def test_a_retry_gets_its_first_answer(release, upgraded):
    before = upgraded.count("decisions")
    for key, first in read(release, "retries").items():
        again = upgraded.api.post(first["path"], json=first["body"], headers={"Idempotency-Key": key})
        assert again.text == first["answer"]
    assert upgraded.count("decisions") == before


@pytest.mark.slow
def test_a_queued_job_runs_on_the_stored_dataset(release, tmp_path):
    """By a real worker, which has to find the job in the queue's own tables."""
    job = read(release, "queued")
    assert job["state"] == "queued"
    restore_home(release, tmp_path / "home")
    with Server(tmp_path / "home", **EMBEDDED) as server:
        assert server.finish(job)["state"] == "succeeded"
        if release.name != "0.1.0":
            scorings = read(release, "scorings")
            assert scorings["queued"]["state"] == "queued"
            assert_same_cells(result_of(server, scorings["queued"]), scorings["result"])


def assert_same_cells(now, then):
    """A new result may have more columns, and be worded anew."""
    now, then = (list(csv.DictReader(io.StringIO(each))) for each in (now, then))
    for row in then:
        for worded in ("explanation", "reasons", "warnings"):
            row.pop(worded, None)
    assert known_part(now, then) == then != []


def test_a_finished_scoring_gives_the_result_that_it_did(release, upgraded):
    if release.name == "0.1.0":
        assert upgraded.all_items("/scorings") == []  # It had none.
        return
    scorings = read(release, "scorings")
    assert result_of(upgraded, scorings["finished"]) == scorings["result"]


def with_base_to_rounding(answer):
    """Release 0.1.0 summed the contributions' `base` with BLAS, so its last bit was the processor's own."""
    if contributions := answer["explanation"].get("contributions"):
        contributions["base"] = pytest.approx(
            contributions["base"], rel=0, abs=math.ulp(contributions["base"])
        )
    return answer


def test_models_answer_as_they_did_from_a_document_an_import_and_the_database(release, upgraded):
    for model, cases in read(release, "answers").items():
        document = (release / "models" / f"{model}.json").read_bytes()
        explainer = Explainer(loads(document))
        ok(upgraded.api.post(f"/models/imported-{model}/versions", content=document), 201)
        for row, recorded in cases:
            then = with_base_to_rounding(recorded) if release.name == "0.1.0" else recorded
            served = (
                ok(upgraded.predict(name, row, version=1, explain="full", record=False))
                for name in (model, f"imported-{model}")
            )
            for now in (orjson.loads(orjson.dumps(explainer.answer(row, explain="full"))), *served):
                assert unworded(known_part(now, then)) == unworded(then), model
