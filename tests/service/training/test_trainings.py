import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.servers import Server, new_name, ok, problem
from whytree.service.storage.dataset_files import DatasetFiles

pytestmark = pytest.mark.database


def test_a_training_can_be_waited_for(server, loans, loan):
    body = {"model": new_name(), "dataset": loans, "target": "decision"}
    response = server.api.post("/trainings?wait=60", json=body)
    job = ok(response, 202)
    assert (job["state"], job["progress"], job["version"], job["error"]) == ("succeeded", 1, 1, None)
    assert response.headers["Location"] == f"/api/v1/trainings/{job['id']}"
    assert job in server.all_items("/trainings")
    assert "succeeded" in problem(server.api.post(f"/trainings/{job['id']}/cancel"), 409)


def test_waiting_gives_up_when_the_time_is_over(cramped, loan_csv):
    job = ok(cramped.submit(cramped.upload(loan_csv)), 202)
    assert ok(cramped.api.get(f"/trainings/{job['id']}?wait=0.1"))["state"] == "queued"
    assert "wait" in problem(cramped.api.get(f"/trainings/{job['id']}?wait=61"), 422)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "decison"}, "'decision'"),
        ({"params": {"max_dept": 3}}, "max_depth"),
        ({"params": {"max_depth": -1}}, "max_depth"),
        ({"params": []}, "params"),
        ({"algorithm": "oak"}, "cart"),
        ({"task": "regression"}, "number"),
        ({"ignore": ["height"]}, "height"),
        ({"ignore": "age"}, "ignore"),
        ({"ignored": ["age"]}, "ignored"),
        ({"validation": {"folds": 1}}, "folds"),
        ({"validation": {"folds": 2, "holdout": 0.5}}, "exactly one"),
        ({"validation": {"dataset": "nowhere"}}, "nowhere"),
        ({"model": "a/b"}, "slash"),
        ({"model": ".hidden"}, "dot"),
        ({"model": "x" * 65}, "64"),
        ({"model": "two\nlines"}, "control"),
    ],
)
def test_a_bad_training_is_refused_at_once_and_queues_nothing(server, loans, fields, cause):
    before = server.stored()
    assert cause in problem(server.submit(loans, **fields), 422)
    assert server.stored() == before


def test_a_dataset_that_cannot_serve_is_refused(server, loans):
    assert "nowhere" in problem(server.submit("nowhere"), 422)
    assert "training dataset" in problem(server.submit(loans, validation={"dataset": loans}), 422)
    narrow = server.upload(b"age,decision\n30,approve\n")
    assert "owns_house" in problem(server.submit(loans, validation={"dataset": narrow}), 422)


def test_each_kind_of_validation_reaches_the_engine(server, loans, loan_csv):
    header, *rows = loan_csv.splitlines()
    other = server.upload(b"\n".join([header, *rows[:7]]))
    assert server.train(loans, validation=None)["metrics"]["validation"] is None
    for validation, n_scored in [({"folds": 3}, 36), ({"holdout": 0.25}, 9), ({"dataset": other}, 7)]:
        confusion = server.train(loans, validation=validation)["metrics"]["validation"]["confusion"]
        assert sum(map(sum, confusion)) == n_scored


def test_a_failed_training_says_why_and_makes_no_model(server):
    numbers = server.upload(b"x,decision\n1,a\n2,b\n3,a\n")
    words = server.upload(b"x,decision\nlow,a\nhigh,b\n")
    job = server.finish(ok(server.submit(numbers, validation={"dataset": words}), 202))
    assert (job["state"], job["version"]) == ("failed", None)
    assert "'x'" in job["error"]
    problem(server.api.get(f"/models/{job['model']}"), 404)


def test_a_training_whose_file_is_gone_fails_with_the_reason(server, loan_csv):
    dataset = server.upload(loan_csv)
    DatasetFiles(server.settings).remove(dataset)
    assert "Upload it again" in server.finish(ok(server.submit(dataset), 202))["error"]


@pytest.mark.parametrize("name", ["a\0b", "长" * 700], ids=["NUL", "long"])
def test_a_class_that_could_not_be_recorded_fails_the_training(server, name):
    rows = [{"x": 1, "decision": name}, {"x": 2, "decision": "b"}]
    job = server.finish(ok(server.submit(server.upload(json.dumps(rows).encode())), 202))
    assert "Rename it" in job["error"]


def test_a_trainings_warnings_reach_the_job_and_the_version(server):
    version = server.train(server.upload(b"x,decision\n1,a\n2,a\n3,\n"))
    assert version["warnings"]
    assert server.job({"id": version["training"]})["warnings"] == version["warnings"]


def test_eight_trainings_of_a_new_model_at_once_are_versions_one_to_eight(server, loans):
    model = new_name()
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: ok(server.submit(loans, model=model), 202), range(8)))
    assert sorted(server.finish(job)["version"] for job in jobs) == list(range(1, 9))
    assert ok(server.api.get(f"/models/{model}"))["aliases"] == {"production": 1}


@pytest.mark.slow
def test_cancelling_stops_running_and_queued_jobs_and_the_worker_goes_on(tmp_path, loan_csv):
    with Server(tmp_path / "home") as server:
        loans = server.upload(loan_csv)
        with server.holds.on("trainings"):
            running, queued = (ok(server.submit(loans), 202) for _ in range(2))
            server.underway(running)
            for job in (queued, running, running):
                assert ok(server.api.post(f"/trainings/{job['id']}/cancel"))["state"] == "cancelled"
            # The first job is still held, so the worker reaches this one only by stopping that.
            following = ok(server.submit(loans), 202)
            server.underway(following)
        assert server.finish(following)["state"] == "succeeded"
        for job in (queued, running):
            assert server.job(job)["state"] == "cancelled"
            problem(server.api.get(f"/models/{job['model']}"), 404)
        assert server.count("rule_sets") == server.count("versions WHERE rule_set_id IS NOT NULL")
        assert server.count("documents") == server.count("versions")
        assert "Traceback" not in server.output


def test_a_column_that_was_shut_out_does_not_slip_back_in(server, loans):
    model = server.train(loans, ignore=["owns_house"])["model"]
    without_it = server.train(server.upload(b"age,decision\n20,reject\n50,approve\n"), model=model)
    with_it_again = server.train(loans, model=model)
    for version in (without_it, with_it_again):
        assert (version["inherited"], version["ignore"]) == (["ignore"], ["owns_house"])
    assert "owns_house" not in with_it_again["inputs"]
    own = server.train(loans, model=model, ignore=[])
    assert own["inherited"] == []
    assert "owns_house" in own["inputs"]


def test_another_target_inherits_nothing(server, loans):
    model = server.train(loans, ignore=["age"])["model"]
    assert server.train(loans, "education", model=model)["ignore"] == []
