"""A year of a model's life, through the API. The test makes the worker's rounds itself, so it races none."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.service.servers import ok
from whytree.service.alerts.checking import check_due
from whytree.service.events.delivery import deliver_due
from whytree.service.events.receiver import Receiver
from whytree.service.outcomes.tabling import DECISION_DATE

pytestmark = pytest.mark.database

APPLICANTS_A_MONTH = 600
MONTHS_TO_AN_OUTCOME = 2
DECAY_MONTH = 7


class Market:
    """Made-up applicants. High debt is always a risk, and from the month of the decay so is farming."""

    def __init__(self):
        self.chance = np.random.default_rng(0)

    def applicants(self, count, month):
        for _ in range(count):
            debt = int(self.chance.integers(0, 100))
            sector = str(self.chance.choice(["retail", "transport", "farming"]))
            is_risky = debt >= 75 or (sector == "farming" and month >= DECAY_MONTH)
            defaults = self.chance.random() < (0.75 if is_risky else 0.07)
            yield {"debt": debt, "sector": sector}, "default" if defaults else "repaid"

    def is_lent_to(self, answer):
        """A few of the refused get a loan too, so that the record says something of them."""
        return answer["prediction"] == "repaid" or self.chance.random() < 0.25


def test_a_decay_in_month_seven_raises_one_alert_which_a_retrained_version_clears(
    server, service, inbox, clock
):
    api, market, year = server.api, Market(), datetime.now(UTC).year + 1
    of, receiver, maturing = "/models/credit", Receiver(service.settings), {}

    def day(month, number):
        return datetime(year, month, number, tzinfo=UTC)

    def play(month):
        """The month's traffic, the outcomes that have matured, and the monitor's finding at its end."""
        clock.move_to(day(month, 10))
        cases = list(market.applicants(APPLICANTS_A_MONTH, month))
        rows = [{"features": sent, "reference": f"loan-{month}-{n}"} for n, (sent, _) in enumerate(cases)]
        answers = ok(api.post(f"{of}/predict/batch", json={"rows": rows}))["results"]
        maturing[month + MONTHS_TO_AN_OUTCOME] = [
            (row["reference"], truth)
            for row, (_, truth), answer in zip(rows, cases, answers, strict=True)
            if market.is_lent_to(answer)
        ]
        clock.move_to(day(month, 28))
        if matured := maturing.pop(month, []):
            lines = "".join(f"{reference},{truth},{day(month, 20).date()}\n" for reference, truth in matured)
            done = ok(api.post(f"{of}/outcomes", content=f"reference,outcome,observed_at\n{lines}"))
            assert (done["attached"], done["unmatched"]) == (len(matured), 0)
        check_due(service)
        found = ok(api.get(f"{of}/monitor"))["found"]
        return found["version"], found.get("drift"), found["performance"]

    past = "".join(f"{sent['debt']},{sent['sector']},{truth}\n" for sent, truth in market.applicants(4000, 0))
    dataset = server.upload(f"debt,sector,result\n{past}".encode())
    server.train(dataset, "result", model="credit", adverse="default", params={"max_depth": 2})
    ok(api.put(f"{of}/monitor", json={}))

    findings = [play(month) for month in range(1, 11)]
    # The applicants never change, so only their outcomes can show the decay.
    assert findings == [(1, "stable", each) for each in ["too_few"] * 2 + ["stable"] * 6 + ["degraded"] * 2]
    [alert] = server.all_items("/alerts")
    assert (alert["kind"], alert["version"], alert["state"]) == ("performance", 1, "firing")
    assert alert["fired_at"].startswith(f"{year}-09-28")
    compared = alert["details"]
    assert compared["observed"] > compared["most"] > compared["expected"]
    assert f"is {compared['observed']:.1%}, and {compared['expected']:.1%} was expected" in alert["message"]

    record = ok(api.post(f"{of}/datasets", json={"since": day(DECAY_MONTH, 1).isoformat()}), 201)
    assert "mostly_approved" in [warning["code"] for warning in record["warnings"]]
    by_date = {"column": DECISION_DATE, "from": day(8, 1).date().isoformat()}
    server.train(record["id"], "result", model="credit", validation=by_date)
    compared = ok(api.get(f"{of}/compare", params={"from": 1, "to": 2, "dataset": record["id"]}))
    assert compared["metrics"]["to"]["auc"] > compared["metrics"]["from"]["auc"] + 0.1
    ok(api.put(f"{of}/aliases/production", json={"version": 2, "expected_version": 1}))

    # Version 2 learned mostly from approved cases, and the same applicants as ever are no drift.
    assert [play(month) for month in (11, 12)] == [(2, "stable", "too_few")] * 2
    assert [each["cleared_because"] for each in server.all_items("/alerts")] == ["replaced"]
    farmer = ok(server.predict("credit", {"debt": 10, "sector": "farming"}))
    assert (farmer["version"], farmer["prediction"]) == (2, "default")

    deliver_due(service.db, receiver)
    assert inbox.types()[2:] == ["alert.fired", "training.succeeded", "alias.promoted", "alert.cleared"]
    assert not any(word in json.dumps(inbox.taken) for word in ("loan-", "farming", "default", "repaid"))
