"""What each door adds for a version with formulas, policy and bands."""

import csv
import io

import pytest

from tests.service.servers import ok
from tests.support.judged import BANDS, POLICY, applicants

SOUND = {"loan": 10, "value": 80, "arrears": 0, "age": 50, "job": "clerk"}
ROWS = [SOUND, SOUND | {"age": 20}, SOUND | {"arrears": 4}]
ACTIONS = ["accept", "refer", "refuse"]


def as_csv(rows):
    return "\n".join(",".join(map(str, line)) for line in [rows[0], *map(dict.values, rows)]).encode()


@pytest.fixture(scope="module")
def lender(server):
    rows = [row | {"decision": "bad" if row["loan"] > row["value"] else "good"} for row in applicants(150)]
    judgement = {"derived": {"ltv": "loan / value"}, "policy": POLICY, "bands": BANDS}
    dataset, ranges = server.upload(as_csv(rows)), {"loan": {"min": 0}}
    return server.train(dataset, adverse="bad", validation=None, features=ranges, **judgement)["model"]


def test_a_file_needs_no_derived_column_and_a_range_refuses_only_its_row(server, lender):
    content, headers = as_csv([*ROWS, SOUND | {"loan": -1}]), {"Accept": "text/csv"}
    response = server.api.post(f"/models/{lender}/predict/batch", content=content, headers=headers)
    *scored, refused = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
    assert [(each["band"], each["action"], each["warnings"]) for each in scored] == [
        ("A", it, "") for it in ACTIONS
    ]
    assert scored[2]["reasons"] == "Too many arrears"
    assert "at least 0" in refused["error"] and not refused["action"]


def test_the_protocols_take_only_inputs_and_give_the_action(server, lender):
    root = str(server.api.base_url).removesuffix("/api/v1/")
    described = ok(server.api.get(f"{root}/v2/models/{lender}"))
    names = [each["name"] for each in described["inputs"]]
    assert sorted(names) == sorted(SOUND)
    tensors = [
        each | {"shape": [3], "data": [row[each["name"]] for row in ROWS]} for each in described["inputs"]
    ]
    outputs = ok(server.api.post(f"{root}/v2/models/{lender}/infer", json={"inputs": tensors}))["outputs"]
    assert [each["name"] for each in outputs] == [each["name"] for each in described["outputs"]]
    assert [each["data"] for each in outputs[-2:]] == [["A"] * 3, ACTIONS]
    by_position = {"inputs": [[row[name] for name in names] for row in ROWS]}
    reply = ok(server.api.post(f"{root}/mlflow/{lender}/invocations", json=by_position))
    assert [each["action"] for each in reply["decisions"]] == ACTIONS
    assert reply["predictions"] == ["good", "good", "bad"]
