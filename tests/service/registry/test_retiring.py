"""Archiving and deleting versions."""

import orjson
import pytest
from sqlalchemy.exc import IntegrityError

from tests.service.releasing.test_aliases import Alias, grow
from tests.service.servers import KEY, REFUSED, ok, problem
from whytree.service.access.keys import identify
from whytree.service.decisions.record import Recorder
from whytree.service.predictions import deciding
from whytree.service.predictions.questions import one_row
from whytree.service.registry.tables import documents, rule_sets

pytestmark = pytest.mark.database


def test_an_archived_version_takes_no_alias_and_still_replays(server, loans):
    model = grow(server, loans, 2, 2)
    alias, first = Alias(server, model), f"/models/{model}/versions/1"
    decision = ok(server.predict(model, REFUSED, "retiring-1"))["decision_id"]
    assert "'production'" in problem(server.api.post(f"{first}/archive"), 409)
    assert "'production'" in problem(server.api.delete(first), 409)
    ok(alias.put(2))
    archived = ok(server.api.post(f"{first}/archive"))
    assert archived["archived"] and ok(server.api.post(f"{first}/archive")) == archived
    assert "archived" in problem(alias.put(1, force=True), 409)
    assert "archived" in problem(alias.back(), 409)
    assert "decisions" in problem(server.api.delete(first), 409)
    assert ok(server.api.post(f"/decisions/{decision}/replay"))["identical"]
    assert not ok(server.api.delete(f"{first}/archive"))["archived"]
    assert ok(alias.back())["version"] == 1


def test_a_deleted_version_leaves_only_its_number(server, loans):
    tables = ("versions", "rule_sets", "rules", "documents", "document_parts")
    before = [server.count(table) for table in tables]
    model = grow(server, loans, 2, 2, 2)
    alias, versions = Alias(server, model), f"/models/{model}/versions"
    ok(alias.put(2))
    for ref in (1, "latest"):
        assert server.api.delete(f"{versions}/{ref}").status_code == 204
    assert "version 1, which was deleted" in problem(alias.back(), 409)
    assert "deleted" in problem(server.predict(model, REFUSED, version=3), 404)
    assert ok(server.api.get(f"{versions}/latest"))["version"] == 2

    assert server.api.delete(alias.path).status_code == server.api.delete(f"{versions}/2").status_code == 204
    assert [server.count(table) for table in tables] == before
    assert "deleted" in problem(server.api.get(f"{versions}/latest"), 404)
    assert [move["to_version"] for move in alias.history()] == [1, 2, None]
    assert server.train(loans, model=model)["version"] == 4


def test_what_two_versions_share_outlives_one(server, service, loans):
    model = grow(server, loans, 2, 2)
    parts = "(rule_set_id, document_id)"
    numbered = "model_id = (SELECT id FROM models WHERE name = ?) AND number ="
    parts_of = f"SELECT rule_set_id, document_id FROM versions WHERE {numbered}"
    [displaced] = server.sql(f"{parts_of} 2", model)
    server.sql(f"UPDATE versions SET {parts} = ({parts_of} 1) WHERE {numbered} 2", model, model)
    with service.db.write() as connection:  # Other tests expect no part without a version.
        for table, part_id in zip((rule_sets, documents), displaced, strict=True):
            connection.execute(table.delete().where(table.c.id == part_id))
    assert server.api.delete(f"/models/{model}/versions/2").status_code == 204
    assert len(server.all_items(f"/models/{model}/versions/1/rules")) == 3
    assert ok(server.predict(model, REFUSED))["prediction"] == "reject"


@pytest.mark.parametrize("after", ["resolve_now", "new_decision_ids", "prepare_packer"])
def test_a_prediction_whose_version_is_deleted_under_it_starts_again(
    server, loans, service, monkeypatch, after
):
    model, step = grow(server, loans, 2, 2), getattr(deciding, after)

    def then_delete(*arguments):
        result = step(*arguments)
        monkeypatch.undo()
        ok(Alias(server, model).put(2))
        assert server.api.delete(f"/models/{model}/versions/1").status_code == 204
        return result

    monkeypatch.setattr(deciding, after, then_delete)
    decider = deciding.Decider(service, identify(service.db, KEY), model)
    answer = orjson.loads(orjson.dumps(decider.decide(one_row({"features": REFUSED})).results[0]))
    assert answer["version"] == ok(server.api.get(f"/decisions/{answer['decision_id']}"))["version"] == 2


def test_a_prediction_that_shared_a_commit_with_such_a_one_is_recorded(server, loan, service, monkeypatch):
    def spoiled(rows):
        raise IntegrityError(None, None, Exception("another request's version is gone"))

    monkeypatch.setattr(service.part(Recorder)._together, "write", spoiled)
    decider = deciding.Decider(service, identify(service.db, KEY), loan)
    answer = orjson.loads(orjson.dumps(decider.decide(one_row({"features": REFUSED})).results[0]))
    ok(server.api.get(f"/decisions/{answer['decision_id']}"))
