"""With the routes' early check switched off, each subject's own logic still refuses whom it should."""

import re

import pytest

from tests.service.access.test_access_routes import EXPECTED, ROLES, ROUTES
from tests.service.servers import REFUSED, new_name, ok
from whytree.service import app as app_module
from whytree.service.operations import routes as operations_routes

TENSORS = {"inputs": [{"name": "owns_house", "shape": [1], "datatype": "BYTES", "data": ["no"]}]}
# A request has to be well formed to reach the logic.
BODIES = {
    "POST /trainings": {"model": "<model>", "dataset": "<dataset_id>", "target": "decision"},
    "POST /scorings": {"model": "<model>", "dataset": "<dataset_id>"},
    "POST /models/*/versions/*/evaluate": {"dataset": "<dataset_id>"},
    "POST /models/*/versions/*/revise": {"threshold": 0.5},
    "POST /models/*/versions/*/edit": {"edits": [{"node": 0, "prune": True}]},
    "PUT /models/*/aliases/*": {"version": 1},
    "PUT /models/*/aliases/*/gate": {"metric": "auc", "at_least": 0.5},
    "POST /datasets/*/bins": {"target": "decision", "adverse": "reject"},
    "PUT /models/*/challenger": {"version": 1},
    "PUT /models/*/retention": {"days": 1},
    "PUT /models/*/protection": {"protected": True},
    "POST /models/*/predict": {"features": REFUSED},
    "POST /models/*/predict/batch": {"rows": []},
    "POST /decisions/*/reviews": {"note": "Seen."},
    "POST /decisions/*/outcome": {"outcome": "reject"},
    "POST /notices": {"letters": [{"decision_id": "<decision_id>"}]},
    "POST /notices/print": {"notices": ["<notice_id>"]},
    "POST /erasures": {"reference": "somebody"},
    "POST /holds": {"model": "<model>"},
    "POST /keys": {"name": "another", "roles": ["read"]},
    "POST /v2/models/*/infer": TENSORS,
    "POST /v2/models/*/versions/*/infer": TENSORS,
}
QUERIES = {"GET /models/*/versions/*/profit": "?gain=1&loss=1"}


@pytest.fixture(scope="module")
def call(server, loans):
    """Sends a route's request, about things that exist, with a key of the given kind."""
    version = server.train(loans)
    decision = ok(server.predict(version["model"], REFUSED))["decision_id"]
    names = {
        "model": version["model"],
        "dataset_id": loans,
        "training_id": version["training"],
        "scoring_id": ok(
            server.api.post("/scorings", json={"model": version["model"], "dataset": loans}), 202
        )["id"],
        "decision_id": decision,
        "notice_id": ok(server.api.post(f"/decisions/{decision}/notices"), 201)["id"],
        "hold_id": ok(server.api.post("/holds", json={"decision_id": decision}), 201)["id"],
        "alias": "production",
    }
    wanted = {role: {"roles": [role]} for role in ROLES} | {
        "elsewhere": {"roles": ROLES, "models": ["other"]}
    }
    keys = {
        kind: ok(server.api.post("/keys", json={"name": new_name(), **fields}), 201)["key"]
        for kind, fields in wanted.items()
    }
    app = app_module.create_app(server.settings)

    def filled(text):
        return re.sub(r"<(\w+)>", lambda gap: names.get(gap[1], "1"), text)

    def send(route, kind):
        method, rule = ROUTES[route]
        body = filled(app.json.dumps(BODIES.get(route, {})))
        headers = {"Authorization": f"Bearer {keys[kind]}"}
        return app.test_client().open(
            filled(rule) + QUERIES.get(route, ""), method=method, data=body, headers=headers
        )

    with pytest.MonkeyPatch.context() as patch:
        for module in (app_module, operations_routes):
            patch.setattr(module, "require_rights", lambda: None)
        yield send
    app.extensions["whytree"].close()
    assert server.api.delete(f"/holds/{names['hold_id']}").status_code == 204


@pytest.mark.parametrize(
    "route", [route for route in ROUTES if len(EXPECTED[route].split()) < len(ROLES) - 1]
)
def test_the_logic_asks_for_the_role(call, route):
    for role in set(ROLES) - {"admin", *EXPECTED[route].split()}:
        response = call(route, role)
        assert (response.status_code, "needs the role" in response.text) == (403, True), (role, response.text)


@pytest.mark.parametrize("route", [route for route in ROUTES if "*" in route])
def test_the_logic_keeps_a_key_to_its_own_models(call, route):
    response = call(route, "elsewhere")
    assert response.status_code == (403 if re.search("/models/|/mlflow/|/keys/", route) else 404), (
        response.text
    )
