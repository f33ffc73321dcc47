"""What each door gives for a scorecard."""

import csv
import io

import pytest

from tests.service.predictions.test_judged_answers import ROWS, as_csv
from tests.service.servers import ok
from tests.support.judged import BANDS, POLICY, applicants
from whytree.service.decisions.answer_schemas import AnswerSchema

WORST = ROWS[0] | {"loan": 95, "value": 20}
ASKED = [*ROWS, WORST]
CSV = {"Accept": "text/csv"}


@pytest.fixture(scope="module", params=["judged", "regression"])
def card(request, server):
    rows = applicants(400)
    if request.param == "regression":
        rows, more = [row | {"decision": (row["loan"] - row["value"]) / 7} for row in rows], {}
    else:
        rows = [row | {"decision": "bad" if row["loan"] > row["value"] else "good"} for row in rows]
        more = {"adverse": "bad", "derived": {"ltv": "loan / value"}, "policy": POLICY, "bands": BANDS}
    return server.train(server.upload(as_csv(rows)), algorithm="scorecard", validation=None, **more)["model"]


@pytest.fixture(scope="module")
def answers(server, card):
    return [ok(server.predict(card, row, explain="full")) for row in ASKED]


def table(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_an_answer_is_as_documented_and_is_recorded_and_replayed(server, card, answers):
    for answer in answers:
        assert AnswerSchema().validate(answer) == {}
        kept = ok(server.api.get(f"/decisions/{answer['decision_id']}"))
        assert (kept["score"], kept["explanation"]) == (answer["score"], answer["explanation"])
        replay = ok(server.api.post(f"/decisions/{answer['decision_id']}/replay"))
        assert replay["identical"]
        assert replay["replayed"]["score"] == answer["score"]
        assert len(replay["replayed"]["lines"]) == len(answer["explanation"]["points"]["lines"])
    exported = table(server.api.get(f"/decisions?model={card}", headers=CSV))
    scores = {each["decision_id"]: float(each["score"]) for each in exported}
    assert [scores[each["decision_id"]] for each in answers] == [each["score"] for each in answers]


@pytest.mark.parametrize("explain", ["none", "standard"])
def test_a_file_and_both_protocols_give_the_score(server, card, answers, explain):
    scores, root = [each["score"] for each in answers], str(server.api.base_url).removesuffix("/api/v1/")
    address = f"/models/{card}/predict/batch?explain={explain}"
    scored = table(server.api.post(address, content=as_csv(ASKED * 5), headers=CSV))
    assert [float(each["score"]) for each in scored] == scores * 5
    described = ok(server.api.get(f"{root}/v2/models/{card}"))
    assert {"name": "score", "datatype": "FP64", "shape": [-1]} in described["outputs"]
    tensors = [
        each | {"shape": [4], "data": [row[each["name"]] for row in ASKED]} for each in described["inputs"]
    ]
    reply = ok(server.api.post(f"{root}/v2/models/{card}/infer?explain={explain}", json={"inputs": tensors}))
    assert [each["data"] for each in reply["outputs"] if each["name"] == "score"] == [scores]
    reply = ok(
        server.api.post(f"{root}/mlflow/{card}/invocations?explain={explain}", json={"instances": ASKED})
    )
    assert [each["score"] for each in reply["decisions"]] == scores


def test_a_letter_has_the_reasons_or_else_the_grounds(server, answers):
    letter = server.api.get(f"/decisions/{answers[-1]['decision_id']}/notice?format=text")
    assert letter.status_code == 200
    if answers[-1]["probabilities"]:
        assert answers[-1]["explanation"]["reasons"][0]["text"] in letter.text
    else:
        assert "Your loan (95) is above" in letter.text
