import re

import pytest

from tests.service.inline import InlineServer
from tests.service.servers import ok, problem
from whytree.service.decisions.record import find_decision
from whytree.service.notices.content import notice_content
from whytree.service.notices.wording import letter_explainer

TABLE = "pay,owns,decision\n" + "1000,no,1\n1000,yes,0\n5000,no,0\n5000,yes,0\n" * 20
WORDS = {"1": {"en": "declined", "zh": "未获批准"}, "0": {"en": "approved", "zh": "批准"}}
FEATURES = {
    "pay": {"label": {"en": "pay", "zh": "工资"}, "unit": "CNY", "locked": False},
    "owns": {"label": {"en": "owns a home", "zh": "自有住房"}},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with InlineServer(tmp_path_factory.mktemp("wording") / "home") as running:
        yield running


def content(server, decision_id, lang):
    service = server._service
    with service.db.read() as connection:
        decision = find_decision(connection, decision_id)
    return notice_content(decision, letter_explainer(service, decision.version_id), lang, "")


def test_a_revision_words_an_earlier_decision_and_a_retraining_does_not(server):
    table = server.upload(TABLE.encode())
    model = server.train(table, adverse="1", algorithm="cart")["model"]
    decision = ok(server.predict(model, {"pay": 1000, "owns": "no"}))["decision_id"]
    before = content(server, decision, "zh")
    assert (before["outcome_text"], before["changes"]) == ("未通过", [])
    assert {(each["kind"], each["name"]) for each in before["lacking"]} == {
        ("outcome", "1"),
        ("label", "pay"),
        ("label", "owns"),
    }

    revise = f"/models/{model}/versions/1/revise"
    assert "'7'" in problem(server.api.post(revise, json={"outcome_words": {"7": "x"}}), 422)
    ok(server.api.post(revise, json={"features": FEATURES, "outcome_words": WORDS}), 201)
    retrained = server.train(table, model=model, algorithm="cart", features={"pay": {"label": "别的"}})
    assert retrained["outcome_words"] == WORDS

    after = content(server, decision, "zh")
    assert (after["outcome_text"], after["lacking"]) == ("未获批准", [])
    assert [each["feature"] for each in after["changes"]] == ["pay"]
    text = "".join(each["text"] for each in after["reasons"] + after["changes"])
    assert "工资（¥1,000）" in text
    assert not re.search("[A-Za-z]", text)
    assert "answer for" not in str(content(server, decision, "en")["reasons"])
