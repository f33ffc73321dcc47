"""Forms take numbers as the pages print them."""

import pytest

from tests.service.servers import new_name, ok
from whytree.service.console.train_fields import training_body

NOTHING_INHERITED = {"ignore": [], "audit": [], "categorical": [], "monotone": {}, "features": {}}


@pytest.mark.parametrize(
    ("typed", "part", "sent"),
    [
        ({"threshold": "48%"}, "threshold", "0.48"),
        ({"validation": "holdout", "validation.holdout": "20%"}, "validation", {"holdout": 0.2}),
        ({"validation": "folds", "validation.folds": "５"}, "validation", {"folds": 5}),
        ({"validation": "folds", "validation.folds": "5%"}, "validation", {"folds": "5%"}),
        ({"params.min_samples_leaf": "1,000"}, "params", {"min_samples_leaf": 1000}),
        ({"params.min_samples_leaf": "500, 1,500"}, "search", {"min_samples_leaf": [500, 1500]}),
        ({"params.max_depth": "2,3"}, "search", {"max_depth": [2, 3]}),
    ],
)
def test_the_training_form(typed, part, sent):
    body = training_body({"algorithm": "cart", **typed}, NOTHING_INHERITED, [], "classification")
    assert body[part] == sent


def test_a_keys_rate(server, visitor):
    name = new_name()
    visitor.submit("/console/keys/new", {"name": name, "roles": "read", "rows_per_minute": "6,000"})
    assert [key["rows_per_minute"] for key in server.all_items("/keys") if key["name"] == name] == [6000]


def test_an_outcome_is_a_number_only_where_a_number_is_predicted(server, visitor):
    table = server.upload(("x,amount,size\n" + '1,10,"1,000"\n2,20,many\n' * 10).encode())
    for target, task, kept in ("amount", "regression", 1000), ("size", "classification", "1,000"):
        model = server.train(table, target, task=task, ignore=list({"amount", "size"} - {target}))["model"]
        decision = ok(server.predict(model, {"x": 2}))["decision_id"]
        for part in ("reviews", "outcome"):
            sent = visitor.submit(f"/console/decisions/{decision}/{part}", {"outcome": "1,000"})
            assert sent.is_success, sent.text
        found = ok(server.api.get(f"/decisions/{decision}"))
        assert (found["final_outcome"], found["true_outcome"]) == (kept, kept)
