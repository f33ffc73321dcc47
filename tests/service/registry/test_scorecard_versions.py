"""A scorecard as a version: its lines, its nodes, its scale and its model card."""

import html
import random

import pytest

from tests.service.registry.test_carrying_versions import codes, exported, imported, path
from tests.service.servers import ok, problem

pytestmark = pytest.mark.database

CARD = {"algorithm": "scorecard", "validation": None}


@pytest.fixture(scope="module")
def dataset(server):
    chance, lines = random.Random(0), ["debt,years,home,cost,decision"]
    for _ in range(600):
        debt, years, home = chance.randrange(100), chance.randrange(20), chance.choice(["own", "<rent>"])
        risk = debt - 50 - 3 * (years - 10) + 30 * (home != "own") + chance.gauss(0, 20)
        shown = "" if chance.random() < 0.1 else years
        lines.append(f"{debt},{shown},{home},{risk / 100:.3f},{'reject' if risk > 30 else 'approve'}")
    return server.upload("\n".join(lines).encode())


@pytest.fixture(scope="module")
def card(server, dataset):
    bands = [{"name": "A", "from": 0, "action": "accept"}, {"name": "B", "from": 0.3, "action": "refuse"}]
    return server.train(dataset, **CARD, adverse="reject", ignore=["cost"], bands=bands)


@pytest.fixture(scope="module")
def amounts(server, dataset):
    return server.train(dataset, **CARD, target="cost", ignore=["decision"])


def lines_of(server, version):
    return ok(server.api.get(f"{path(version)}/rules?limit=1000"))["items"]


@pytest.mark.parametrize("name", ["card", "amounts"])
def test_the_rules_are_all_the_lines_and_the_nodes_name_them(server, request, name):
    version = request.getfixturevalue(name)
    lines, scale = lines_of(server, version), version["scorecard"]
    assert len({each["id"] for each in lines}) == len(lines) == version["lines"]
    lowest = highest = scale["base"]
    for tree in range(version["trees"]):
        own = {each["id"]: each["points"] for each in lines if each["tree"] == tree}
        nodes = ok(server.api.get(f"{path(version)}/tree?tree={tree}"))["nodes"]
        assert {each["line"]: each["points"] for each in nodes if not each["children"]} == own
        assert sum(each["support"] for each in lines if each["tree"] == tree) == 600
        lowest, highest = lowest + min(own.values()), highest + max(own.values())
    assert (scale["lowest"], scale["highest"]) == pytest.approx((lowest, highest))
    assert "one list" in problem(server.api.get(f"{path(version)}/rules?tree=1"), 422)


@pytest.mark.parametrize("name", ["card", "amounts"])
def test_the_printed_card_has_every_line(server, request, name):
    version = request.getfixturevalue(name)
    page = server.api.get(f"{path(version)}/card?format=html").text
    assert "<rent>" not in page
    assert "forest" not in page
    assert f"base of {version['scorecard']['base']}," in page
    for line in lines_of(server, version):
        when = line["text"].removeprefix("IF ").split(" THEN ")[0]
        assert f"<td>{line['id']}</td><td>{when}</td><td>{line['points']:+}".replace(
            "+0", "0"
        ) in html.unescape(page).replace("+0", "0")
    short = ok(server.api.get(f"{path(version)}/card?max_rules=2"))
    assert len(short["rules"]) == 2
    assert f"of {version['lines']} lines" in short["rules_note"]


def test_the_model_card_gives_the_cut_off_in_points(server, card):
    scale = ok(server.api.get(f"{path(card)}/card"))["scorecard"]
    cut = scale["adverse_at_most"]
    assert scale["bands"] == {
        "A": {"lowest": cut + 1, "highest": None},
        "B": {"lowest": None, "highest": cut},
    }
    assert 1 / (1 + 50 * 2 ** ((cut - 600) / 20)) >= 0.3 > 1 / (1 + 50 * 2 ** ((cut + 1 - 600) / 20))


def test_an_imported_card_has_the_same_lines_and_scale(server, card):
    again = imported(server, exported(server, card))
    assert again["scorecard"] == card["scorecard"]
    assert lines_of(server, again) == lines_of(server, card)


def test_a_band_beyond_every_score_is_warned_of(server, dataset, card):
    bands = [*card["bands"], {"name": "C", "from": 1 - 1e-12, "action": "refuse"}]
    revised = ok(server.api.post(f"{path(card)}/revise", json={"bands": bands}), 201)
    assert "band_not_reached" in codes(revised)
    assert "band_not_reached" not in codes(card)
