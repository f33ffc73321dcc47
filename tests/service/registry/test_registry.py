import unicodedata
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.service.servers import REFUSED, ok, problem
from whytree.core.explain.memory import most_bytes
from whytree.core.tree.document import digest, loads
from whytree.service.registry.loading import VersionCache

pytestmark = pytest.mark.database


@pytest.fixture
def twice(server, loans):
    """A model with two versions."""
    return server.train(loans, model=server.train(loans)["model"], params={"max_depth": 1})["model"]


def move(server, model, alias="production", **body):
    return server.api.put(f"/models/{model}/aliases/{alias}", json=body)


def test_a_version_says_what_it_is(server, loan, loans):
    version = ok(server.api.get(f"/models/{loan}/versions/1"))
    assert (version["algorithm"], version["task"], version["dataset"]) == ("cart", "classification", loans)
    assert (version["leaves"], version["nodes"], version["depth"]) == (3, 5, 2)
    assert set(version["inputs"]) == {"owns_house", "monthly_income"}
    assert sum(version["importances"].values()) == pytest.approx(1)
    assert version["metrics"]["training"]["accuracy"] == 1
    for ref in ("latest", "production"):
        assert ok(server.api.get(f"/models/{loan}/versions/{ref}")) == version
    assert server.all_items(f"/models/{loan}/versions") == [version]
    assert ok(server.api.get(f"/models/{loan}")) in server.all_items("/models")


def test_a_large_tree_its_rules_and_its_exports_agree(server, noise_csv):
    version = server.train(server.upload(noise_csv), validation=None)
    path = f"/models/{version['model']}/versions/1"
    nodes = ok(server.api.get(f"{path}/tree"))["nodes"]
    rules = server.all_items(f"{path}/rules")
    assert len(rules) == version["leaves"] > 2000
    assert [rule["id"] for rule in rules] == [node["id"] for node in nodes if not node["children"]]
    assert digest(loads(server.api.get(f"{path}/export?format=json").content)) == version["sha256"]


def test_exports_are_files_named_after_the_version(server, loan):
    path = f"/models/{loan}/versions/production/export"
    text = server.api.get(path, params={"format": "text"})
    assert "monthly_income <= 5000" in text.text
    assert text.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert f"{loan}-1.txt" in text.headers["Content-Disposition"]
    assert "json" in problem(server.api.get(path, params={"format": "pickle"}), 422)


@pytest.mark.parametrize("ref", ["2", "0", "staging", "9" * 30, "²"])
def test_an_unknown_version_lists_the_choices(server, loan, ref):
    assert "'production'" in problem(server.api.get(f"/models/{loan}/versions/{ref}"), 404)


def test_a_name_in_any_script_and_either_normal_form_is_one_model(server, loans):
    name = 'größe "贷款"'
    assert server.train(loans, model=unicodedata.normalize("NFD", name))["model"] == name
    assert ok(server.predict(unicodedata.normalize("NFD", name), REFUSED))["model"] == name
    assert server.api.get(f"/models/{name}/versions/1/export").status_code == 200


def test_a_later_version_waits_and_every_process_serves_it_once_promoted(server, twice):
    def served():
        with ThreadPoolExecutor(6) as pool:
            return set(pool.map(lambda _: ok(server.predict(twice, REFUSED))["version"], range(12)))

    assert served() == {1}
    assert ok(move(server, twice, version="latest", note="simpler"))["previous_version"] == 1
    assert served() == {2}
    assert ok(server.predict(twice, REFUSED, version=1))["version"] == 1


def test_of_moves_that_expect_the_same_version_one_wins(server, twice):
    with ThreadPoolExecutor(6) as pool:
        moves = pool.map(lambda _: move(server, twice, version=2, expected_version=1), range(6))
        assert sorted(response.status_code for response in moves) == [200] + [409] * 5
    ok(move(server, twice, "staging", version=1, expected_version=None))
    assert "version 1" in problem(move(server, twice, "staging", version=2, expected_version=None), 409)


def test_a_bad_move_changes_nothing(server, loan):
    for alias in ("12", "latest", ".dot", "x" * 65):
        problem(move(server, loan, alias, version=1), 422)
    for version in (None, True, 1.5, [1]):
        assert "version" in problem(move(server, loan, "staging", version=version), 422)
    problem(move(server, loan, "staging", version=7), 404)
    assert ok(server.api.get(f"/models/{loan}"))["aliases"] == {"production": 1}


def with_room_for(versions, service, version_id):
    room = int(versions * most_bytes(VersionCache(service).explainer(version_id).model))
    service.settings = replace(service.settings, model_cache_bytes=room)
    return VersionCache(service)


def test_the_cache_drops_the_least_recently_used_version(server, service, loans):
    jobs = [server.train(loans)["training"] for _ in range(3)]
    a, b, c = (server.sql("SELECT id FROM versions WHERE training_id = ?", job)[0][0] for job in jobs)
    cache = with_room_for(2, service, a)
    first, second = cache.explainer(a), cache.explainer(b)
    assert cache.explainer(a) is first
    cache.explainer(c)
    assert cache.explainer(a) is first
    assert cache.explainer(b) is not second


@pytest.mark.parametrize("room", [1.5, 0.5])
def test_a_version_is_given_room_to_grow_and_the_last_is_never_dropped(server, service, loans, room):
    jobs = [server.train(loans)["training"] for _ in range(2)]
    a, b = (server.sql("SELECT id FROM versions WHERE training_id = ?", job)[0][0] for job in jobs)
    cache = with_room_for(room, service, a)
    idle = weakref.ref(cache.explainer(a))
    assert idle() is not None
    busy = cache.explainer(b)
    busy.encoded(REFUSED)
    assert cache.explainer(b) is busy and idle() is None
