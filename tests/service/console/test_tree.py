import csv
import html
import io
import json
import random
import re

import pytest

from tests.service.console.visitors import MARKUP, Visitor, new_key
from tests.service.servers import ok


def home(version):
    return f"/console/models/{version['model']}/versions/1"


def noisy_table(seed):
    chance, text = random.Random(seed), io.StringIO()
    rows = [
        (chance.randrange(10**6) / 7, chance.choice([MARKUP, "plain"]), chance.choice([MARKUP, "fine"]))
        for _ in range(400)
    ]
    csv.writer(text).writerows([("amount", MARKUP, "decision"), *rows])
    return text.getvalue()


@pytest.fixture(scope="module")
def bushy(server):
    return server.train(server.upload(noisy_table(0)), adverse=MARKUP, validation=None)


def try_it(visitor, version, amount, category):
    headers = {"HX-Request": "true", "X-CSRF-Token": visitor.csrf_token()}
    return visitor.post(
        f"{home(version)}/try", data={"input-0": amount, "input-1": category}, headers=headers
    )


def lit_in(page):
    return json.loads(re.search(r"data-lit='(.*?)'", page)[1])


def test_cards_come_a_few_at_a_time_and_unfolding_reaches_every_leaf(visitor, bushy):
    def around(*nodes):
        answer = ok(visitor.get(f"{home(bushy)}/nodes", params={"around": nodes}))
        return {card["id"]: card for card in answer["cards"]}

    cards = around()
    assert len(cards) < 60 < bushy["leaves"]
    while folded := [node for node, card in cards.items() if card["leaves"] > 1 and node + 1 not in cards]:
        cards |= around(*folded[:12])
    leaves = [card for card in cards.values() if card["end"] == card["id"] + 1]
    assert len(leaves) == bushy["leaves"]
    assert sum(card["share"] for card in leaves) == pytest.approx(1)
    for bad, status in ({"around": -1}, 404), ({"around": "x"}, 422), ({"tree": 1}, 422):
        assert visitor.get(f"{home(bushy)}/nodes", params=bad).status_code == status


def test_a_split_is_explained_until_its_dataset_is_deleted(server, visitor):
    dataset = server.upload(noisy_table(1))
    version = server.train(dataset, params={"max_depth": 2}, validation=None)
    why = visitor.page(f"{home(version)}/nodes/0/why")
    condition = ok(visitor.get(f"{home(version)}/nodes"))["cards"][1]["condition"]
    assert condition in html.unescape(re.search(r'class="chosen">(.*?)</tr>', why, re.DOTALL)[1])
    assert "<script>" not in why + visitor.page(f"{home(version)}/nodes/1")
    assert server.api.delete(f"/datasets/{dataset}?force=true").is_success
    assert "was deleted" in visitor.page(f"{home(version)}/nodes/0/why")


@pytest.mark.parametrize("amount", ["70000.125", ""])
def test_trying_answers_as_the_api_does_and_records_nothing(server, visitor, bushy, amount):
    form = visitor.page(f"{home(bushy)}/try")
    code = re.search(r'<option value="(\d)"[^>]*>plain<', form)[1]
    recorded = server.count("decisions")
    page = try_it(visitor, bushy, amount, code).text
    assert server.count("decisions") == recorded
    features = {"amount": amount or None, MARKUP: "plain"}
    explanation = ok(server.predict(bushy["model"], features, explain="full", record=False))["explanation"]
    assert lit_in(page) == {"0": {str(explanation["rule_id"]): 1}}
    for each in explanation, *explanation.get("reasons", ()), *explanation["changes"]:
        assert each["text"] in html.unescape(page)
    assert "<script>" not in form + page


def test_a_blend_lights_every_leaf_that_takes_a_share(server, visitor, loans):
    version = server.train(loans, algorithm="c45", validation=None)
    shares = lit_in(visitor.submit(f"{home(version)}/try").text)["0"]
    assert len(shares) > 1
    assert sum(shares.values()) == pytest.approx(1)


def test_a_bad_value_is_refused_beside_its_field_and_kept(visitor, bushy):
    part = try_it(visitor, bushy, "lots", "0")
    assert part.status_code == 200
    assert 'data-control="input-0"' in part.text
    page = visitor.submit(f"{home(bushy)}/try", {"input-0": "lots"}).text
    assert re.search(r'value="lots"[^>]*aria-invalid', page)


def test_trying_needs_the_role_that_predicting_does(server, bushy):
    reader = Visitor(server).sign_in(new_key(server, "read")["key"])
    assert "may not ask for predictions" in reader.page(f"{home(bushy)}/try")
    assert try_it(reader, bushy, "1", "0").status_code == 403


def test_a_regression_starts_from_the_middle_and_shows_its_formula(server, visitor):
    table = "size,price\n" + "".join(f"{size},{3 * size + 5}\n" for size in range(101))
    version = server.train(server.upload(table), "price", algorithm="model_tree", validation=None)
    page = visitor.page(f"{home(version)}/try")
    assert 40 <= float(re.search(r'type="text" value="(.*?)"', page)[1]) <= 60
    (leaf,) = lit_in(page)["0"]
    assert "× size" in visitor.page(f"{home(version)}/nodes/{leaf}")
