"""Uses a service as a team would, and notes what a later build must read back."""

import csv
import io
import json

from tests.releases.release import rights
from tests.service.servers import ok
from whytree.core.learn.params import ALGORITHMS, ONLY_TASK
from whytree.service.access.keys import hash_of
from whytree.service.demo.applicants import ADVERSE, TARGET, made_up_applicants

TABLE = made_up_applicants(300)
LENDING = {
    "adverse": ADVERSE,
    "threshold": 0.3,
    "audit": ["housing"],
    "features": {"amount": {"label": {"en": "amount", "zh": "金额"}, "direction": "down", "code": "R01"}},
}
REGRESSION = {"target": "amount", "ignore": [TARGET]}
SMALL = {"auto": {"max_leaf_nodes": 4}, "forest": {"max_depth": 2, "n_estimators": 3}, "scorecard": {}}


def applicants():
    """Two ordinary ones, and one of whom nothing is known but a category that training never saw."""
    first, second = list(csv.DictReader(io.StringIO(TABLE.decode())))[:2]
    rows = [first, second | {"late_payments": 4, "amount": 90_000}, dict.fromkeys(first, "")]
    rows[2]["employment"] = "astronaut"
    return [{name: value or None for name, value in row.items() if name != TARGET} for row in rows]


class Recording:
    def __init__(self, server):
        self.server = server
        self.paths, self.decisions, self.retries = [], {}, {}

    def send(self, method, path, **body):
        response = self.server.api.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def train(self, dataset):
        for name in ALGORITHMS:
            fields = REGRESSION if ONLY_TASK.get(name) == "regression" else {"target": TARGET, **LENDING}
            params = SMALL.get(name, {"max_depth": 1 if name == "id3" else 2})
            self.server.train(dataset, model=name, algorithm=name, params=params, **fields)
        self.server.train(dataset, model="regression", params={"max_depth": 2}, **REGRESSION)
        return [*ALGORITHMS, "regression"]

    def decide(self, model):
        path = f"/models/{model}/predict"
        for row, options in zip(applicants(), ({}, {"explain": "full", "lang": "zh"}, {}), strict=True):
            response = self.server.predict(model, row, f"{model}-{len(self.decisions)}", **options)
            self.decisions[ok(response)["decision_id"]] = response.text
        self.paths += [f"/models/{model}/versions/1", f"/models/{model}/versions/1/rules"]
        if model == "cart":
            rows = [{"features": row} for row in applicants()]
            self._keyed("one", path, rows[1])
            self._keyed("batch", f"{path}/batch", {"rows": rows})

    def _keyed(self, key, path, body):
        response = self.server.api.post(path, json=body, headers={"Idempotency-Key": key})
        self.retries[key] = {"path": path, "body": body, "answer": response.text}
        self.paths += [
            f"/decisions/{each['decision_id']}" for each in ok(response).get("results", [response.json()])
        ]

    def follow_up(self):
        refusal = next(
            id_ for id_, sent in self.decisions.items() if json.loads(sent)["prediction"] == ADVERSE
        )
        path = f"/decisions/{refusal}"
        self.send("POST", f"{path}/notices", lang="zh")
        self.send("POST", f"{path}/reviews", reviewer="officer", outcome="repaid", note="Payslips seen.")
        self.send("POST", f"{path}/outcome", outcome="repaid")
        self.send("POST", "/holds", decision_id=refusal, note="Disputed.")
        ok(self.server.predict("cart", applicants()[0], "forgotten"))
        self.send("POST", "/erasures", reference="forgotten")
        self.paths += [f"{path}/notices", "/holds", "/removals"]

    def promote(self):
        alias = "/models/cart/aliases/production"
        self.send("POST", "/models/cart/versions/1/revise", threshold=0.4)
        self.send("PUT", alias, version=2, note="A higher cut-off.")
        self.send("POST", f"{alias}/rollback")
        self.send("PUT", "/models/cart/aliases/staging", version=2)
        self.send("PUT", f"{alias}/gate", metric="accuracy", at_least=0.5)
        self.paths += ["/models/cart", "/models/cart/versions/2", alias, f"{alias}/history", f"{alias}/gate"]

    def grant(self):
        wanted = {
            "shop": {"roles": ["predict"], "models": ["cart"], "rows_per_minute": 600},
            "analyst": {"roles": ["read", "train"], "expires_at": "2999-01-01"},
            "former": {"roles": ["promote", "review"]},
        }
        keys = {name: self.send("POST", "/keys", name=name, **fields) for name, fields in wanted.items()}
        for name, key in keys.items():  # So that nothing committed looks like a real secret.
            key["key"] = f"{name}-key-for-tests"
            self.server.sql("UPDATE api_keys SET sha256 = ? WHERE id = ?", hash_of(key["key"]), key["id"])
        shop = {"Authorization": f"Bearer {keys['shop']['key']}"}
        asked = self.server.api.post("/models/cart/predict", json={"features": applicants()[0]}, headers=shop)
        self.decisions[ok(asked)["decision_id"]] = asked.text
        self.send("DELETE", f"/keys/{keys['former']['id']}")
        self.send("PUT", "/models/cart/protection", protected=True)
        self.send("PUT", "/models/c45/retention", days=36_500)
        self.paths += ["/keys", "/models/c45/retention", "/audit?model=cart"]
        return {key["key"]: rights(self.server, key["key"]) for key in keys.values()}
