"""A version's statements, through the API, a comparison, a gate and the console."""

from tests.service.console.visitors import Visitor
from tests.service.servers import ok, problem


def test_statements_outlast_the_dataset_and_are_compared_and_gated(server, loan_csv):
    dataset = server.upload(loan_csv, name="for statements")
    first = server.train(dataset, adverse="reject")
    home = f"/models/{first['model']}"
    assert "statements_no_label" in [each["code"] for each in first["warnings"]]
    assert server.api.delete(f"/datasets/{dataset}?force=true").status_code == 204
    listed = ok(server.api.get(f"{home}/versions/1/statements"))
    assert listed["complete"] and listed["flags"]["no_label"] == listed["total"]
    assert any(each["share"] for each in listed["items"] if each["kind"] == "change")

    labels = {name: {"label": f"stated {name}"} for name in first["inputs"]}
    second = ok(server.api.post(f"{home}/versions/1/revise", json={"features": labels}), 201)
    assert "statements_no_label" not in [each["code"] for each in second["warnings"]]
    added = ok(server.api.get(f"{home}/compare"))["statements"]["added"]
    assert added and all("stated" in each["text"] and each["share"] is not None for each in added)

    ok(server.api.put(f"{home}/aliases/production/gate", json={"forbid_flags": ["no_label"]}))
    ok(server.api.put(f"{home}/aliases/production", json={"version": 2}))
    assert "no_label" in problem(server.api.put(f"{home}/aliases/production", json={"version": 1}), 409)

    visitor = Visitor(server).sign_in()
    assert "No label" in visitor.get(f"/console{home}/versions/1/statements").text
    assert "New statements" in visitor.get(f"/console{home}/compare").text
    assert "Gate: no statement" in visitor.get(f"/console{home}").text
