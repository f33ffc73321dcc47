"""Every score says where it comes from, and a gate trusts only held-out ones that the service measured."""

import random

import pytest

from tests.service.registry.test_carrying_versions import codes, exported, path, revised
from tests.service.releasing.test_aliases import Alias, fields_of
from tests.service.servers import ok, problem

pytestmark = pytest.mark.database

SETTINGS = {"adverse": "reject", "params": {"max_depth": 3}}


def applicants(seed, count=300):
    chance = random.Random(seed)
    cells = [(chance.uniform(0, 100), chance.randrange(9999), chance.choice("ab")) for _ in range(count)]
    return [
        f"{debt:.2f},{pay},{job},{'reject' if chance.random() < debt / 100 else 'approve'}"
        for debt, pay, job in cells
    ]


def upload(server, lines):
    return server.upload("\n".join(["debt,pay,job,decision", *lines]).encode())


@pytest.fixture(scope="module")
def first(server):
    return upload(server, applicants(0))


@pytest.fixture(scope="module")
def later(server):
    return upload(server, applicants(1))


def card_page(server, version):
    return server.api.get(path(version, "/card"), params={"format": "html"}).text


def test_a_typed_in_score_passes_no_gate_and_the_gate_measures_its_own(server, first, later):
    trained = server.train(first, **SETTINGS)
    assert trained["measured"]["validation"] == {
        "by": "service", "on": "folds", "dataset": first, "held_out": True, "trusted": True
    }  # fmt: skip
    document = exported(server, trained)
    document["version"]["facts"]["metrics"]["validation"]["auc"] = 0.99
    copy = ok(server.api.post(f"/models/{trained['model']}/versions", json=document), 201)
    heir = revised(server, copy, threshold=0.4)
    alias = Alias(server, trained["model"])
    ok(alias.gate(metric="auc", at_least=0.95))
    for version in (copy, heir):
        assert version["measured"]["validation"]["by"] == "import"
        assert "came with an import" in problem(alias.put(version["version"]), 409)
        assert "came with an import" in card_page(server, version)
    ok(alias.gate(metric="auc", at_least=0.95, dataset=later))
    assert "on the gate's dataset" in problem(alias.put(2), 409)
    ok(alias.gate(metric="auc", at_least=0.6, dataset=first))
    assert "learnt from" in problem(alias.put(2), 409)
    ok(alias.gate(metric="auc", at_least=0.6, dataset=server.upload(b"a,b\n1,2\n3,4\n")))
    assert "could not be measured" in problem(alias.put(2), 409)
    ok(alias.gate(metric="auc", at_least=0.6, dataset=later))
    ok(alias.put(2))


def test_an_import_cannot_hide_its_training_rows_from_a_gate(server, first):
    trained = server.train(first, **SETTINGS)
    document = exported(server, trained)
    del document["version"]
    ok(server.api.post(f"/models/{trained['model']}/versions", json=document), 201)
    alias = Alias(server, trained["model"])
    ok(alias.gate(metric="auc", at_least=0.6, dataset=first))
    assert "learnt from" in problem(alias.put(2), 409)


def test_one_file_uploaded_twice_is_no_validation(server, first):
    twin = upload(server, applicants(0))
    assert "same file" in problem(server.submit(first, validation={"dataset": twin}), 422)


@pytest.mark.parametrize("lines", [applicants(0)[::-1], applicants(0)[:30] + applicants(2, 200)])
def test_shared_rows_get_a_warning_and_no_trust(server, first, later, lines):
    honest = server.train(first, validation={"dataset": later}, **SETTINGS)
    assert "shared_rows" not in codes(honest) and honest["measured"]["validation"]["dataset"] == later
    leaky = server.train(first, model=honest["model"], validation={"dataset": upload(server, lines)})
    assert "shared_rows" in codes(leaky)
    alias = Alias(server, honest["model"])
    ok(alias.gate(metric="auc", at_least=0.1))
    for version in (leaky, revised(server, leaky, threshold=0.3)):
        assert "also learnt from" in problem(alias.put(version["version"]), 409)


def test_another_target_or_other_classes_need_force(server, first):
    model = server.train(first, params={"max_depth": 2})["model"]
    server.train(first, "debt", model=model, params={"max_depth": 2})
    renamed = upload(server, [each.replace("reject", "refer") for each in applicants(0)])
    server.train(renamed, model=model, params={"max_depth": 2})
    alias = Alias(server, model)
    assert fields_of(alias.put(2)) == ["target", "classes"]
    assert fields_of(alias.put(3)) == ["classes"]
    ok(Alias(server, model, "trial").put(2))
    ok(alias.put(2, force=True))


@pytest.mark.parametrize("kind", ["folds", "dataset", "forest"])
@pytest.mark.parametrize("changes", [{"threshold": 0.2}, {"adverse": "approve", "threshold": 0.7}])
def test_a_revision_has_the_scores_of_a_training_with_its_cut_off(server, first, later, kind, changes):
    settings = (
        SETTINGS
        | {
            "folds": {},
            "dataset": {"validation": {"dataset": later}},
            "forest": {"algorithm": "forest", "params": {"n_estimators": 3}},
        }[kind]
    )
    new = revised(server, server.train(first, **settings), **changes)
    assert new["metrics"] == server.train(first, **settings | changes)["metrics"]
    assert not {"metrics_dropped", "metrics_estimated"} & set(codes(new))


def test_without_its_rows_a_revision_reads_the_stored_cut_offs(server):
    dataset = upload(server, applicants(3))
    old, expected = (server.train(dataset, **SETTINGS, threshold=each) for each in (0.5, 0.2))
    assert server.api.delete(f"/datasets/{dataset}?force=true").status_code == 204
    new = revised(server, old, threshold=0.2)
    for name in ("accuracy", "approval_rate", "bad_rate"):
        assert new["metrics"]["validation"][name] == pytest.approx(expected["metrics"]["validation"][name])
    alias = Alias(server, old["model"])
    ok(alias.gate(metric="accuracy", at_least=0.1))
    assert "estimate" in problem(alias.put(2), 409)


def test_an_evaluation_is_kept_on_the_card_and_goes_with_its_version(server, first, later):
    version = server.train(first, model=server.train(first, **SETTINGS)["model"])
    own, _, fresh = (
        ok(server.api.post(path(version, "/evaluate"), json={"dataset": each}))
        for each in (first, later, later)
    )
    assert (own["held_out"], codes(own), fresh["held_out"]) == (False, ["shared_rows"], True)
    kept = ok(server.api.get(path(version, "/card")))["evaluations"]
    assert [(each["dataset"], each["metrics"]) for each in kept] == [
        (later, fresh["metrics"]),
        (first, own["metrics"]),
    ]
    assert "Training never saw these rows" in card_page(server, version)
    assert server.api.delete(path(version)).status_code == 204


def test_new_words_keep_the_special_codes_that_the_folds_were_grown_with(server):
    dataset = upload(server, [*applicants(4), *(f"-9,{pay},a,reject" for pay in range(30))])
    settings = SETTINGS | {"features": {"debt": {"special": [-9]}}}
    new = revised(server, server.train(dataset, **settings), threshold=0.2, features={"pay": {"code": "P"}})
    assert new["features"]["debt"] == {"special": [-9]}
    assert new["metrics"] == server.train(dataset, **settings, threshold=0.2)["metrics"]
