"""What a validator asks for, through the API, the command line and the console."""

import json
import random
import re

import pytest
from click.testing import CliRunner

from tests.service.console.visitors import MARKUP, Visitor
from tests.service.registry.test_carrying_versions import exported, path, revised
from tests.service.releasing.test_aliases import Alias
from tests.service.servers import KEY, new_name, ok, problem
from whytree.service.cli import main

pytestmark = pytest.mark.database

RATIO = {"metric": "approval_ratio", "column": "age", "at_least": 0.8}


def applicants(seed):
    """From 62 on, debts are higher, and debt makes a loan go bad."""
    chance, lines = random.Random(seed), ["age,debt,decision"]
    for _ in range(300):
        age = chance.randrange(40, 80)
        debt = chance.uniform(0, 60) + 35 * (age >= 62)
        lines.append(
            f"{age},{debt:.4f},{'reject' if chance.random() < (0.9 if debt > 50 else 0.1) else 'approve'}"
        )
    return "\n".join(lines).encode()


def names(rates):
    return [each["group"] for each in rates["age"]["groups"]]


@pytest.fixture(scope="module")
def later(server):
    return server.upload(applicants(1))


@pytest.fixture(scope="module")
def version(server):
    settings = {"adverse": "reject", "audit": ["age"], "audit_cuts": {"age": [62]}}
    return server.train(server.upload(applicants(0)), algorithm="cart", params={"max_depth": 1}, **settings)


@pytest.fixture
def whytree(server):
    def run(*arguments, status=0):
        result = CliRunner(env={"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY}).invoke(main, arguments)
        assert result.exit_code == status, result.output
        return result.output

    return run


def test_cuts_outlive_a_revision_an_import_and_a_training(server, version, later, whytree):
    copy = ok(server.api.post(f"/models/{new_name()}/versions", json=exported(server, version)), 201)
    for each in (version, revised(server, version, threshold=0.4), copy):
        assert names(each["audit_rates"]) == ["< 62", ">= 62"]
    training = (
        "models",
        "train",
        copy["model"],
        "--dataset",
        later,
        "--target",
        "decision",
        "--algorithm",
        "cart",
    )
    assert ">= 62" in whytree(*training)
    assert "not in `audit`" in whytree(*training, "--audit-cut", "debt=5", status=1)
    assert server.train(later, model=copy["model"], audit=None, algorithm="cart")["audit_rates"] == {}


def test_the_evaluate_route_takes_cuts_and_answers_with_groups(server, version, later, whytree):
    asked = ("models", "evaluate", version["model"], "1", "--dataset", later)
    assert names(json.loads(whytree(*asked, "--json"))["group_rates"]) == ["< 62", ">= 62"]
    assert ">= 50 and < 70" in whytree(*asked, "--audit-cut", "age=50,70")


def test_a_gate_names_every_condition_that_is_not_met(server, version, later, whytree):
    alias, gate = (
        Alias(server, version["model"], "trial"),
        ("models", "gate", version["model"], "--alias", "trial"),
    )
    wanted = ["--require=auc>=0.6", "--require=bad_rate<=0.01", "--require=approval_ratio:age>=0.8"]
    assert "groups of age cut at 60" in whytree(*gate, *wanted, "--cut=age=60", "--dataset", later)
    refusal = problem(alias.put(1), 409)
    assert "bad_rate" in refusal and "'>= 60' against '< 60'" in refusal and "auc" not in refusal
    ok(alias.gate(metric="bad_rate", at_most=0.01, conditions=[{"metric": "approval_rate", "at_most": 0.1}]))
    assert [each["field"] for each in alias.put(1).json()["errors"]] == ["metric", "conditions"]
    ok(
        alias.gate(
            dataset=later, conditions=[RATIO | {"at_least": 0.1}, {"metric": "bad_rate", "at_most": 0.3}]
        )
    )
    ok(alias.put(1))
    assert "Good cases refused" in server.api.get(path(version, "/card"), params={"format": "html"}).text


@pytest.mark.parametrize("action", ["refuse", "refer"])
def test_a_gate_counts_as_approved_only_what_the_policy_accepts(server, version, later, action):
    rule = {"name": "young", "when": [{"feature": "age", "op": "<=", "value": 50}], "action": action}
    settings = {"adverse": "reject", "params": {"max_depth": 1}, "validation": {"dataset": later}}
    judged = server.train(version["dataset"], policy=[rule], **settings)
    rows = [line.split(",") for line in applicants(1).decode().splitlines()[1:]]
    asked = [{"features": {"age": int(age), "debt": float(debt)}} for age, debt, _ in rows]
    answers = ok(server.api.post(f"/models/{judged['model']}/predict/batch", json={"rows": asked}))["results"]
    bad = [row[2] == "reject" for row, each in zip(rows, answers, strict=True) if each["action"] == "accept"]
    alias = Alias(server, judged["model"], "trial")
    conditions = [{"metric": "bad_rate", "at_most": 0}, {"metric": "approval_rate", "at_least": 1}]
    for where in ({}, {"dataset": later}):
        ok(alias.gate(conditions=conditions, **where))
        figures = [float(each) for each in re.findall(r" is ([\d.]+),", problem(alias.put(1), 409))]
        assert figures == pytest.approx([sum(bad) / len(bad), len(bad) / len(rows)])


def test_conditions_that_mean_nothing_are_refused(server, version, later):
    alias = Alias(server, version["model"], "unused")
    assert "`dataset`" in problem(alias.gate(conditions=[RATIO]), 422)
    for conditions, named in [
        ([RATIO | {"column": None}], "`column`"),
        ([RATIO | {"column": "agee"}], "agee"),
        ([RATIO | {"cuts": ["old"]}], "such as 62"),
        ([RATIO, RATIO], "twice"),
        ([{"metric": "bad_rate", "at_most": 5}], "0.05"),
        ([{"metric": "bad_rate", "at_least": 0.1}], "at_most"),
        ([{"metric": "approval_rate", "at_least": 0.9, "at_most": 0.1}], "order"),
    ]:
        assert named in problem(alias.gate(dataset=later, conditions=conditions), 422)


def test_bins_come_by_information_value_and_bad_requests_are_named(server, later, whytree):
    printed = whytree("datasets", "bins", later, "--target=decision", "--adverse=reject", "--cut=age=62")
    assert printed.index("debt: information value") < printed.index(">= 62")
    for fault in ({"target": "x"}, {"adverse": "x"}, {"adverse": [1]}, {"cuts": {"x": [1]}}, {"bins": 1}):
        answer = server.api.post(
            f"/datasets/{later}/bins", json={"target": "decision", "adverse": "reject"} | fault
        )
        assert answer.status_code == 422 and answer.json()["errors"][0]["field"] in fault


def test_notes_reach_the_card_as_text(server, version, whytree):
    whytree("models", "notes", version["model"], "--purpose", MARKUP, "--limits", "Old")
    printed = whytree("models", "notes", version["model"], "--owner", "Example team", "--limits", "")
    assert "limits: not stated" in printed
    assert ok(server.api.get(path(version, "/card")))["notes"]["purpose"] == MARKUP.strip()
    page = server.api.get(path(version, "/card"), params={"format": "html"}).text
    assert "Example team" in page and MARKUP not in page


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_console_does_all_four(server, version, later, language):
    visitor, home = Visitor(server, language), f"/console/models/{version['model']}"
    visitor.sign_in()
    bins, evaluating = f"/console/data/{later}/bins", f"{home}/versions/1/evaluate"
    assert "&gt;= 62" in visitor.page(f"{home}/versions/1")
    assert ">age = 62</textarea>" in visitor.page(
        f"/console/train?model={version['model']}&dataset={later}&target=decision"
    )
    assert (
        "&gt;= 61"
        in visitor.submit(bins, {"target": "decision", "adverse": "reject", "cuts": "age = 61"}).text
    )
    assert "&gt;= 70" in visitor.submit(evaluating, {"dataset": later, "audit_cuts": "age = 70"}).text
    assert visitor.submit(evaluating, {"dataset": later, "audit_cuts": "age"}).status_code == 422
    visitor.submit(f"{home}/notes", {"owner": language})
    assert f">{language}</textarea>" in visitor.page(f"{home}/notes")
    visitor.submit(
        f"{home}/gate", {"dataset": later, "row.1.cuts": "62"} | {f"row.1.{k}": v for k, v in RATIO.items()}
    )
    assert ok(server.api.get(f"/models/{version['model']}/aliases/production/gate"))["conditions"] == [
        RATIO | {"cuts": [62]}
    ]
    assert 'name="row.0.cuts" value="62"' in visitor.page(f"{home}/gate")
