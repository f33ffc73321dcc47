"""Forms take numbers as the pages print them."""

import re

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
        (
            {"bands.0.name": "A", "bands.0.from": "48%", "bands.0.action": "refuse"},
            "bands",
            [{"name": "A", "from": 0.48, "action": "refuse"}],
        ),
        ({"params.max_depth": "2,3"}, "search", {"max_depth": [2, 3]}),
    ],
)
def test_the_training_form(typed, part, sent):
    body = training_body({"algorithm": "cart", **typed}, NOTHING_INHERITED, [], "classification")
    assert body[part] == sent


def test_a_list_that_may_be_one_number_is_refused_at_its_field(visitor, loans, loan):
    training = {"dataset": loans, "model": new_name(), "target": "decision", "algorithm": "cart"}
    for path, others, control, typed in (
        ("train", training, "params.min_samples_leaf", "1,500"),
        ("train", training, "features.monthly_income.special", "-1,500"),
        ("train", training, "audit_cuts", "monthly_income = 1,500"),
        (f"data/{loans}/bins", {}, "cuts", "monthly_income = 1,500.5"),
        (f"models/{loan}/gate", {}, "row.1.cuts", "1,500"),
    ):
        page = visitor.submit(f"/console/{path}", others | {control: typed}).text
        assert re.search(f'name="{control}"[^>]* aria-invalid', page), control
        assert "Write 1500 for one number, or 1, 500 for a list" in page


def test_a_mistake_in_a_gate_is_marked_in_its_own_row(visitor, loan):
    for typed in {"at_least": "high"}, {"at_most": "0.5"}:
        fields = {f"row.2.{name}": text for name, text in (typed | {"metric": "auc"}).items()}
        page = visitor.submit(f"/console/models/{loan}/gate", fields).text
        assert re.findall(r'name="([\w.]+)"[^>]* aria-invalid', page) == ["row.2.at_least"]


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
