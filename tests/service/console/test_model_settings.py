"""Each control of a model's Settings tab and its command, used as a person would."""

import html
import json
import re

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from tests.service.console.visitors import Visitor, new_key
from tests.service.servers import KEY, REFUSED, new_name, ok, problem
from whytree.service.cli import main
from whytree.service.storage.db import metadata

pytestmark = pytest.mark.database


@pytest.fixture
def model(server, loan):
    """A model with two versions, the first in production."""
    name, document = new_name(), server.api.get(f"/models/{loan}/versions/1/export").content
    for _ in range(2):
        ok(server.api.post(f"/models/{name}/versions", content=document), 201)
    return name


@pytest.fixture
def whytree(server):
    def run(*arguments, status=0, answer=None):
        place = {"WHYTREE_URL": server.url, "WHYTREE_KEY": KEY}
        done = CliRunner().invoke(main, list(map(str, arguments)), answer, place, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    return run


def buttons(visitor, model):
    """By its label: where its form goes, its hidden controls and what it asks first."""
    found = {}
    for head, body in re.findall(
        r"<form([^>]*/settings/[^>]*)>(.*?)</form>", visitor.page(f"/console/models/{model}/settings"), re.S
    ):
        attributes = dict(re.findall(r'([\w-]+)="([^"]*)"', head))
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', body))
        label = re.search(r"<button>(.*?)<", body)[1]
        found[label] = html.unescape(attributes["action"]), hidden, attributes.get("data-confirm")
    return found


def press(visitor, model, label, *, asks=False, status=200, **typed):
    address, hidden, question = buttons(visitor, model)[label]
    assert bool(question) == asks, label
    response = visitor.post(address, data=hidden | typed)
    assert response.status_code == status, response.text
    return response.text


def test_the_settings_tab_takes_a_model_from_use_to_deletion(server, visitor, model):
    of = f"/models/{model}"
    assert "Delete this model" not in buttons(visitor, model)
    press(visitor, model, "Protect this model")
    assert ok(server.api.get(of))["protected"]
    press(visitor, model, "Lift the protection")
    press(visitor, model, "Make it the challenger")
    assert "Nothing to compare yet" in visitor.page(f"/console{of}/challenger")
    decision = ok(server.predict(model, REFUSED))["decision_id"]
    assert '<option value="reject"' in visitor.page(f"/console/decisions/{decision}/outcome")
    visitor.submit(f"/console/decisions/{decision}/outcome", {"outcome": "reject"})
    assert ok(server.api.get(f"/decisions/{decision}"))["true_outcome"] == "reject"
    assert "Rows compared" in visitor.page(f"/console{of}/challenger")
    press(visitor, model, "End the challenge")
    press(visitor, model, "Archive")
    assert ok(server.api.get(f"{of}/versions/2"))["archived"]
    press(visitor, model, "Bring back")
    press(visitor, model, "Delete", asks=True)
    press(visitor, model, "Remove the alias production", asks=True)
    assert not {"Delete", "Purge now"} & buttons(visitor, model).keys()  # A decision is kept, for ever.
    for days in ("", "null", "soon", "-1", "0"):
        assert "aria-invalid" in press(visitor, model, "Save", asks=True, status=422, days=days)
    press(visitor, model, "Save", asks=True, days="0", force="yes")
    assert "Decisions purged: 1." in press(visitor, model, "Purge now", asks=True)
    assert "Purge<" in visitor.page("/console/desk/removals")
    press(visitor, model, "Hold every decision of this model", note="An example")
    assert "Purge now" not in buttons(visitor, model)
    press(visitor, model, "Keep them for ever")
    press(visitor, model, "Delete", asks=True)
    press(visitor, model, "Delete this model", asks=True)
    problem(server.api.get(of), 404)


def test_a_key_is_offered_only_what_it_may_do(server, model):
    for role, offered in (
        ("read", set()),
        ("train", set()),
        ("promote", {"Make it the challenger", "Archive", "Remove the alias production"}),
    ):
        assert buttons(Visitor(server).sign_in(new_key(server, role)["key"]), model).keys() == offered


def test_a_version_is_imported_from_a_file(server, visitor, loan):
    name, token = new_name(), {"X-CSRF-Token": visitor.csrf_token()}

    def send(content):
        return visitor.post("/console/import", data={"model": name}, files={"file": content}, headers=token)

    assert 'type="file"' in visitor.page("/console/import")
    refused = send(b"a,b")
    assert (refused.status_code, f'value="{name}"' in refused.text) == (422, True)
    assert send(visitor.get(f"/console/models/{loan}/versions/1/export?format=json").content).is_success
    assert ok(server.api.get(f"/models/{name}"))["versions"] == 1


def test_a_deleted_model_leaves_nothing_but_the_log(server, service, visitor, whytree, loans):
    version = server.train(loans, audit=["age"])
    model, of = version["model"], f"/models/{version['model']}"
    ok(server.predict(model, REFUSED | {"age": "youth"}))
    assert "Groups of age" in visitor.page(f"/console{of}/versions/1/groups")
    assert "1 decision" in whytree("models", "groups", model)
    assert "node" in whytree("models", "nodes", model) and "gain" in whytree(
        "models", "nodes", model, "--node=0"
    )
    assert model in whytree("trainings", "list", version["training"])
    scoring = ok(server.api.post("/scorings", json={"model": model, "dataset": loans}), 202)["id"]
    assert server.api.post(f"/scorings/{scoring}/cancel").status_code in (200, 409)  # Ended, either way.
    for part, body in {
        "notes": {"owner": "Example team"},
        "letterhead": {"sender": "Example Bank"},
        "monitor": {},
        "aliases/production/gate": {"metric": "accuracy", "at_least": 0.5},
        "retention": {"days": 0, "force": True},
    }.items():
        ok(server.api.put(f"{of}/{part}", json=body))
    ok(server.api.post(f"{of}/purge"))
    ok(server.api.post("/holds", json={"model": model}), 201)
    assert "still has versions" in problem(server.api.delete(of), 409)
    assert server.api.delete(f"{of}/aliases/production").is_success
    assert server.api.delete(f"{of}/versions/1").is_success
    with service.db.read() as connection:
        model_id = connection.scalar(sa.select(metadata.tables["models"].c.id).filter_by(name=model))
        assert server.api.delete(of).status_code == 204
    with service.db.read() as connection:
        left = {
            table.name
            for table in metadata.tables.values()
            for column, value in (("model_id", model_id), ("model", model))
            if column in table.c and connection.execute(table.select().filter_by(**{column: value})).first()
        }
    assert left == {"audit_log"}
    assert server.all_items("/audit", model=model)[-1]["action"] == "model.delete"
    problem(server.api.delete(of), 404)


def test_the_commands_take_a_model_from_use_to_deletion(server, whytree, model, loan_csv):
    def models(*arguments, **how):
        return whytree("models", *arguments, **how)

    decision = ok(server.predict(model, REFUSED))["decision_id"]
    assert "is protected" in models("protect", model)
    assert "2 is archived" in models("archive", model, 2)
    assert "not archived" in models("archive", model, 2, "--undo")
    assert "production is version 1" in models("alias", model)
    assert "<html" in models("card", model)
    assert "is reject" in models("outcome", decision, "reject")
    assert "true_outcome: reject" in models("decision", decision)
    assert "true" in models("decision", decision, "--replay")
    hold = json.loads(models("hold", "--decision", decision, "--json"))["id"]
    assert hold in models("holds", "--decision", decision)
    assert "still has versions" in models("delete", model, status=1)
    dataset = server.upload(loan_csv)
    assert "owns_house" in whytree("datasets", "show", dataset, "--profile")
    assert len(whytree("datasets", "show", dataset, "--rows=2").splitlines()) == 3
    for command in (
        ("datasets", "delete", dataset),
        ("models", "holds", "--release", hold),
        ("models", "retention", model, "--days=0"),
        ("models", "alias", model, "--remove"),
        ("models", "delete", model, 1),
        ("models", "delete", model, "latest"),
        ("models", "delete", model),
    ):
        assert "[y/N]" in whytree(*command, answer="n\n", status=1)
        whytree(*command, "--yes")
        if "retention" in command:
            models("purge", model)
            assert model in models("removals") and model in models("purge", model, "--status")
    problem(server.api.get(f"/models/{model}"), 404)
    assert "model.delete" in whytree("keys", "audit", "--model", model)
    assert "admin" in whytree("keys", "me")


def test_a_key_for_a_mistyped_model_is_not_made_without_a_word(server, visitor, loan):
    typed = {"name": new_name(), "roles": ["read"], "models": f"{loan}x"}
    asked = visitor.submit("/console/keys/new", typed)
    assert (asked.status_code, f"Did you mean {loan}?" in asked.text) == (422, True)
    assert visitor.submit("/console/keys/new", typed | {"ahead": f"{loan}x"}).status_code == 201
    [warning] = new_key(server, "read", models=[loan, f"{loan}x"])["warnings"]
    assert (warning["code"], f"{loan!r}" in warning["message"]) == ("absent_model", True)


def test_the_log_of_a_key_has_its_making_and_its_revoking(server, visitor):
    key, _other = new_key(server, "read"), new_key(server, "read")
    server.api.delete(f"/keys/{key['id']}")
    page = visitor.page("/console/keys/audit", who=key["name"])
    assert re.findall(r'class="badge">([\w.]+)<', page) == ["key.revoke", "key.create"]


def test_a_browser_imports_a_version_and_is_asked_before_it_goes(tab, server, model, tmp_path):
    page, file = tab.page, tmp_path / "model.json"
    file.write_bytes(server.api.get(f"/models/{model}/versions/1/export").content)
    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(f"/console/import?model={model}")
    page.set_input_files("[name=file]", file)
    page.get_by_role("button", name="Import a version").click()
    page.get_by_role("link", name="Settings").click()
    delete = page.get_by_role("group", name="Version 3").get_by_role("button", name="Delete")
    delete.wait_for()
    tab.check()
    asked = []
    page.once("dialog", lambda question: (asked.append(question.message), question.accept()))
    delete.click()
    delete.wait_for(state="detached")
    assert "Version 3 will be deleted" in asked[0]
    problem(server.api.get(f"/models/{model}/versions/3"), 404)
