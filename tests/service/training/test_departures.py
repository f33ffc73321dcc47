"""What a training takes from earlier versions, and what it says of its differences from production."""

from tests.service.servers import ok, problem


def departures(version):
    return [each["message"] for each in version["warnings"] if each["code"] == "differs_from_production"]


def test_each_setting_that_differs_from_production_is_a_warning(server, loans):
    first = server.train(loans, params={"min_samples_leaf": 5})
    same = server.train(loans, model=first["model"], params={"min_samples_leaf": 5, "max_depth": None})
    assert departures(first) == departures(same) == []
    algorithm, leaves = departures(server.train(loans, model=first["model"], algorithm="auto"))
    assert algorithm.startswith("`algorithm` is 'auto' here, and 'cart' in version 1")
    assert leaves.startswith("`params.min_samples_leaf` is not set here, and 5 in version 1")


def test_nothing_is_inherited_from_an_archived_version(server, loans):
    model = server.train(loans, adverse="reject", threshold=0.4)["model"]
    [warning] = departures(server.train(loans, model=model, threshold=0.05))
    assert warning.startswith("`threshold` is 0.05 here, and 0.4 in version 1")
    ok(server.api.post(f"/models/{model}/versions/2/archive"))
    third = server.train(loans, model=model)
    assert (third["threshold"], departures(third)) == (0.4, [])


def test_a_search_metric_is_checked_at_once_and_outlives_a_revision_and_an_export(server, loans):
    assert "search_metric" in str(problem(server.submit(loans, search_metric="auc"), 422))
    model = server.train(loans, adverse="reject", search={"max_depth": [1, 2]}, search_metric="ks")["model"]
    ok(server.api.post(f"/models/{model}/versions/1/revise", json={"adverse": None}), 201)
    exported = server.api.get(f"/models/{model}/versions/2/export", params={"format": "json"})
    ok(server.api.post(f"/models/{model}/versions", content=exported.content), 201)


def test_edits_in_production_are_quoted_as_they_are_not_inherited(server, loans):
    model = server.train(loans)["model"]
    edits = {"edits": [{"node": 0, "prune": True}], "note": "Too fine"}
    edited = ok(server.api.post(f"/models/{model}/versions/1/edit", json=edits), 201)
    assert departures(server.train(loans, model=model)) == []
    ok(server.api.put(f"/models/{model}/aliases/production", json={"version": 2}))
    [warning] = departures(server.train(loans, model=model))
    assert edited["edits"][0]["changes"][0] in warning and "not inherited" in warning
