"""Directions and orders, from a training through inheritance, export, revision and comparison."""

import random

import pytest

from tests.service.registry.test_carrying_versions import codes, exported, imported, path, revised
from tests.service.servers import ok, problem

pytestmark = pytest.mark.database

GRADES = ["A", "B", "C", "D"]
AUTO = {"algorithm": "auto", "adverse": "reject", "validation": None}


def table(server, debt="debt", sign=1):
    chance, lines = random.Random(0), [f"{debt},grade,decision"]
    for _ in range(400):
        amount, grade = chance.randrange(100), chance.randrange(4)
        is_bad = sign * (amount - 50) + 25 * (grade - 1.5) + chance.gauss(0, 8) > 0
        lines.append(f"{amount},{GRADES[grade]},{'reject' if is_bad else 'approve'}")
    return server.upload("\n".join(lines).encode())


@pytest.fixture(scope="module")
def dataset(server):
    return table(server)


@pytest.fixture(scope="module")
def inferred(server, dataset):
    return server.train(dataset, **AUTO)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("auto", "auto"),
        ({}, {}),
        (None, None),
        ({"debt": "up", "grade": "free"}, {"debt": "increasing", "grade": "free"}),
    ],
)
def test_what_was_said_survives_export_revision_and_inheritance(server, dataset, said, kept):
    first = server.train(dataset, **AUTO, params={"monotone": said})
    copy = revised(server, imported(server, exported(server, first)), threshold=0.4)
    assert (copy["monotone"], copy["monotone_inferred"]) == (first["monotone"], first["monotone_inferred"])
    heir = server.train(dataset, model=copy["model"], **AUTO)
    assert (heir["params"]["monotone"], "monotone" in heir["inherited"]) == (kept, said is not None)
    assert not any("monotone" in each["message"] for each in heir["warnings"])
    ok(server.api.get(path(revised(server, heir, adverse="approve", threshold=None), "/card")))
    assert revised(server, heir, adverse=None)["monotone"] == {}


@pytest.mark.parametrize("said", ["off", 3, [], False, {"debt": []}])
def test_a_bad_monotone_is_refused(server, dataset, said):
    assert "monotone" in problem(server.submit(dataset, **AUTO, params={"monotone": said}), 422)


def test_monotone_can_be_searched(server, dataset):
    version = server.train(dataset, **AUTO, search={"monotone": ["auto", {}, None, {"debt": "up"}]})
    assert revised(server, imported(server, exported(server, version)), adverse="approve")["search"] is None


def test_inheriting_only_absent_columns_turns_nothing_off(server, dataset):
    first = server.train(dataset, **AUTO, params={"monotone": {"debt": "up"}})
    heir = server.train(table(server, debt="owed"), model=first["model"], **AUTO)
    assert heir["params"]["monotone"] is None
    assert exported(server, heir)["version"]["settings"]["params"]["monotone"] is None


def test_an_order_is_checked_at_once_and_outlives_new_words(server, dataset):
    assert "misses 'D'" in problem(
        server.submit(dataset, **AUTO, features={"grade": {"order": GRADES[:3]}}), 422
    )
    version = server.train(dataset, **AUTO, features={"grade": {"order": GRADES}})
    worded = revised(server, version, features={"grade": {"label": "rating"}})
    assert worded["features"]["grade"] == {"label": "rating", "order": GRADES}
    assert "looks_ordered" not in codes(worded)


def test_a_revision_takes_only_an_order_that_the_splits_keep(server, inferred):
    assert "looks_ordered" in codes(inferred)
    mixed = {"features": {"grade": {"order": ["B", "D", "A", "C"]}}}
    assert "Train again" in problem(server.api.post(path(inferred, "/revise"), json=mixed), 422)
    ordered = revised(server, inferred, features={"grade": {"order": GRADES}})
    assert "looks_ordered" not in codes(ordered)
    asked = {"from": inferred["version"], "to": ordered["version"]}
    compared = ok(server.api.get(f"/models/{inferred['model']}/compare", params=asked))
    assert compared["declarations"] == [{"feature": "grade", "key": "order", "from": None, "to": GRADES}]


def test_a_revised_direction_against_the_tree_is_warned_of(server, dataset):
    version = server.train(dataset, **AUTO, params={"monotone": {"debt": "increasing"}})
    against = revised(server, version, features={"debt": {"direction": "up"}})
    assert "direction_contradicted" in codes(against)
    assert "direction_contradicted" not in codes(revised(server, against, features=None))


def test_inferred_directions_are_shown_and_turn_with_the_class(server, inferred):
    assert (inferred["monotone"], inferred["monotone_inferred"]) == ({"debt": "increasing"}, ["debt"])
    card = server.api.get(path(inferred, "/card"), params={"format": "html"}).text
    assert "higher debt makes &#39;reject&#39; more likely; inferred" in card
    assert revised(server, inferred, adverse="approve")["monotone"] == {"debt": "decreasing"}
    cleared = revised(server, inferred, adverse=None)
    assert (cleared["monotone_inferred"], "not_monotone" in codes(cleared)) == ([], True)


def test_a_revised_order_gets_only_a_direction_that_the_tree_obeys(server, dataset, inferred):
    rising, falling = ({"grade": {"order": order}} for order in (GRADES, GRADES[::-1]))
    assert "grade" not in revised(server, inferred, features=rising)["monotone"]
    version = server.train(dataset, **AUTO, features=rising, params={"monotone": {"grade": "increasing"}})
    turned = revised(server, version, features=falling)
    assert turned["monotone"]["grade"] == turned["params"]["monotone"]["grade"] == "decreasing"


def test_a_direction_is_inferred_afresh_and_a_turn_is_warned_of(server, dataset):
    model = server.train(dataset, **AUTO)["model"]
    heir = server.train(table(server, sign=-1), model=model, **AUTO)
    assert (heir["monotone"], "direction_changed" in codes(heir)) == ({"debt": "decreasing"}, True)
    assert "differs_from_production" not in codes(heir)
