"""Promotion, rollback, history and gates."""

import threading
import time
from bisect import bisect_left, bisect_right
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.servers import KEY, REFUSED, Server, new_name, ok, problem
from whytree.service.access.keys import identify
from whytree.service.base.errors import Problem
from whytree.service.context import Service
from whytree.service.releasing import promotion

pytestmark = pytest.mark.database


def grow(server, loans, *depths):
    """At depth 1 the tree tests owns_house alone; at 2, monthly_income too."""
    model = new_name()
    for depth in depths:
        server.train(loans, model=model, params={"max_depth": depth})
    return model


class Alias:
    def __init__(self, server, model, name="production"):
        self.api, self.path = server.api, f"/models/{model}/aliases/{name}"

    def put(self, version, **body):
        return self.api.put(self.path, json={"version": version, **body})

    def back(self, **body):
        return self.api.post(f"{self.path}/rollback", json=body or None)

    def gate(self, **body):
        return self.api.put(f"{self.path}/gate", json=body)

    def at(self, moment=None):
        return self.api.get(self.path, params={"at": moment} if moment else None)

    def history(self):
        return ok(self.api.get(f"{self.path}/history?limit=1000"))["items"]


def fields_of(refusal):
    problem(refusal, 409)
    return [error["field"] for error in refusal.json()["errors"]]


def test_rollbacks_undo_promotions_in_turn_and_the_history_keeps_all(server, loans):
    alias = Alias(server, grow(server, loans, 2, 2, 2))
    ok(alias.put(2, note="better"))
    ok(alias.put(3))
    ok(alias.put(3))
    assert "version 3" in problem(alias.back(expected_version=2), 409)
    assert ok(alias.back(note="complaints", expected_version=3))["version"] == 2
    ok(alias.put(3))
    assert [ok(alias.back())["version"] for _ in range(2)] == [2, 1]
    assert "nothing to roll back" in problem(alias.back(), 409)

    moves = alias.history()
    steps = [(None, 1), (1, 2), (2, 3), (3, 2), (2, 3), (3, 2), (2, 1)]
    assert [(move["from_version"], move["to_version"]) for move in moves] == steps
    assert [move["undoes"] for move in moves if move["action"] == "rollback"] == [
        moves[index]["id"] for index in (2, 4, 1)
    ]
    assert (moves[1]["note"], moves[3]["note"], moves[3]["who"]) == ("better", "complaints", "admin")
    assert all(ok(alias.at(move["created_at"]))["move"] == move for move in moves)
    assert ok(alias.at())["version"] == ok(alias.at("9999-12-31T23:00-05:00"))["version"] == 1
    assert "did not exist" in problem(alias.at("0001-01-01T00:00+05:00"), 404)
    problem(alias.at("yesterday"), 422)

    assert server.api.request("DELETE", alias.path, json={"note": "closed"}).status_code == 204
    *kept, last = alias.history()
    assert kept == moves
    assert (last["action"], last["to_version"], last["note"]) == ("delete", None, "closed")
    assert "deleted" in problem(alias.at(), 404)
    assert ok(alias.at(moves[1]["created_at"]))["version"] == 2
    problem(alias.back(), 404)
    problem(server.api.delete(alias.path), 404)
    ok(alias.put(3))
    problem(alias.back(), 409)


def test_a_version_that_needs_what_callers_do_not_send_is_refused_unless_forced(server, loans):
    model = grow(server, loans, 1, 2)
    alias = Alias(server, model)
    ok(server.predict(model, {"owns_house": "no", "monthly_income": None}))
    ok(alias.put(2))
    ok(alias.back())
    ok(server.predict(model, {"owns_house": "no"}))
    assert "'monthly_income', which 1 of the last 2" in problem(alias.put(2), 409)
    problem(alias.put(2, force="maybe"), 422)
    ok(alias.put(2, force=True))
    assert [move["forced"] for move in alias.history()] == [False, False, False, True]


def test_a_gate_refuses_with_every_reason_and_never_a_rollback(server, loans):
    model = grow(server, loans, 2, 1)
    alias = Alias(server, model)
    scores = ok(server.api.get(f"/models/{model}/versions/2"))["metrics"]["validation"]
    ok(alias.gate(max_flip_share=1))
    assert "no recent decisions" in problem(alias.put(2), 409)

    asked = [{"owns_house": house, "monthly_income": pay} for house in ("no", "yes") for pay in (4200, 9000)]
    old = [ok(server.predict(model, row))["prediction"] for row in asked]
    new = [ok(server.predict(model, row, version=2, record=False))["prediction"] for row in asked]
    assert sum(a != b for a, b in zip(old, new, strict=True)) == 1
    gate = ok(alias.gate(metric="accuracy", at_least=1, max_flip_share=0.2))
    assert ok(server.api.get(f"{alias.path}/gate")) == gate
    refusal = alias.put(2)
    assert fields_of(refusal) == ["metric", "max_flip_share"]
    assert "1 of 4" in refusal.text and str(scores["accuracy"]) in refusal.text
    ok(alias.gate(max_flip_share=0, dataset=loans))
    assert "of 36 rows" in problem(alias.put(2), 409)
    ok(alias.gate(metric="log_loss", at_most=scores["log_loss"] / 2))
    assert fields_of(alias.put(2)) == ["metric"]
    ok(alias.gate(metric="rmse", at_most=5))
    assert "has none" in problem(alias.put(2), 409)
    assert len(alias.history()) == 1

    ok(alias.gate(metric="accuracy", at_least=scores["accuracy"], max_flip_share=0.25))
    ok(alias.put(2))
    ok(alias.gate(max_flip_share=0))
    ok(alias.back())
    assert server.api.delete(f"{alias.path}/gate").status_code == 204
    assert ok(server.api.get(f"{alias.path}/gate"))["max_flip_share"] is None
    ok(alias.put(2))


@pytest.mark.parametrize(
    ("gate", "named"),
    [
        ({}, "max_flip_share"),
        ({"metric": "auc"}, "at_least"),
        ({"metric": "rmse", "at_least": 1}, "at_most"),
        ({"metric": "auc", "at_least": 75}, "at_least"),
        ({"metric": "f1", "at_least": 0.5}, "accuracy"),
        ({"at_least": 0.5}, "metric"),
        ({"max_flip_share": 5}, "max_flip_share"),
        ({"dataset": "x"}, "max_flip_share"),
        ({"dataset": "x", "max_flip_share": 0}, "no dataset"),
    ],
)
def test_a_gate_that_means_nothing_is_refused(server, loan, gate, named):
    assert named in problem(Alias(server, loan).gate(**gate), 422)


def test_checks_hold_no_lock_and_run_again_if_the_gate_changes_meanwhile(server, loans, monkeypatch):
    model = grow(server, loans, 1, 2)

    def tighten(*_):
        ok(Alias(server, model).gate(metric="rmse", at_most=1))
        return []

    monkeypatch.setattr(promotion, "recent_features", tighten)
    service = Service(server.settings)
    with pytest.raises(Problem, match="rmse"):
        promotion.promote(service, identify(service.db, KEY), model, "production", version="2")
    service.close()


@pytest.mark.slow
def test_four_workers_under_load_serve_each_move_from_its_acknowledgement(tmp_path, loan_csv):
    with Server(tmp_path / "home", "--workers", "4") as server:
        model = grow(server, server.upload(loan_csv), 2, 2, 2)
        alias, done = Alias(server, model), threading.Event()
        # A new connection each time, so that every worker gets some.
        path, fresh = f"/models/{model}/predict", {"Connection": "close"}

        def ask():
            sent = time.monotonic()
            version = ok(server.api.post(path, json={"features": REFUSED}, headers=fresh))["version"]
            return sent, time.monotonic(), version

        def load():
            answers = []
            while not done.is_set():
                answers.append(ask())
            return answers

        begun, acknowledged, served = [0.0], [0.0], [1]
        with ThreadPoolExecutor(4) as pool:
            callers = [pool.submit(load) for _ in range(4)]
            try:
                for step in range(200):
                    begun.append(time.monotonic())
                    ok(alias.put(step % 4 + 2) if step % 4 < 2 else alias.back())
                    acknowledged.append(time.monotonic())
                    served.append((2, 3, 2, 1)[step % 4])
                    assert ask()[2] == served[-1]
            finally:
                done.set()
        answers = [answer for caller in callers for answer in caller.result()]
        for sent, received, version in answers:
            assert version in served[bisect_right(acknowledged, sent) - 1 : bisect_left(begun, received)]
        assert {version for *_, version in answers} == {1, 2, 3}
        assert server.count("decisions") == len(answers) + 200
        assert [move["to_version"] for move in alias.history()] == served

        with ThreadPoolExecutor(2) as pool:
            for _ in range(10):
                rivals = list(pool.map(lambda version: alias.put(version, expected_version=1), (2, 3)))
                winner, loser = sorted(rivals, key=lambda response: response.status_code)
                assert "expected_version" in problem(loser, 409)
                assert ok(alias.back())["previous_version"] == ok(winner)["version"]
        assert "Traceback" not in server.output
