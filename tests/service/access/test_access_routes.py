"""Every route against every kind of key. The table here is the policy, which the routes must match."""

import re

import httpx
import pytest

from tests.service.servers import KEY, new_name, ok, refusal
from whytree.service.app import API_PREFIX, create_app
from whytree.service.settings import Settings

ROLES = ("predict", "read", "train", "promote", "review", "erase", "admin")
OPEN = {"/healthz", "/readyz", "/openapi.json", "/docs/", "/docs/<path:path>"}
OPEN |= {"/v2/health/live", "/v2/health/ready"}
# Who may call, besides an admin.
EXPECTED = {
    "POST /datasets": "train",
    "GET /datasets": "read train",
    "GET /datasets/*": "read train",
    "GET /datasets/*/profile": "read train",
    "POST /datasets/*/bins": "read train",
    "GET /models/*/notes": "read train promote",
    "PUT /models/*/notes": "train promote",
    "GET /datasets/*/rows": "read train",
    "DELETE /datasets/*": "train",
    "POST /trainings": "train",
    "GET /trainings": "read train",
    "GET /trainings/*": "read train",
    "POST /trainings/*/cancel": "train",
    "POST /scorings": "predict",
    "GET /scorings": "read train",
    "GET /scorings/*": "read train",
    "GET /scorings/*/result": "read train",
    "POST /scorings/*/cancel": "predict",
    "DELETE /scorings/*": "predict",
    "GET /models": "read train promote",
    "GET /models/*": "read train promote",
    "DELETE /models/*": "",
    "GET /models/*/versions": "read train promote",
    "POST /models/*/versions": "train",
    "GET /models/*/versions/*": "read train promote",
    "DELETE /models/*/versions/*": "",
    "GET /models/*/versions/*/tree": "read",
    "GET /models/*/versions/*/rules": "read",
    "GET /models/*/versions/*/nodes/*/candidates": "read",
    "GET /models/*/versions/*/export": "read",
    "GET /models/*/versions/*/card": "read",
    "GET /models/*/versions/*/statements": "read",
    "GET /models/*/versions/*/profit": "read",
    "GET /models/*/versions/*/drift": "read",
    "POST /models/*/versions/*/evaluate": "read",
    "POST /models/*/versions/*/revise": "train",
    "POST /models/*/versions/*/edit": "train",
    "POST /models/*/versions/*/archive": "promote",
    "DELETE /models/*/versions/*/archive": "promote",
    "GET /models/*/aliases/*": "read promote",
    "PUT /models/*/aliases/*": "promote",
    "DELETE /models/*/aliases/*": "promote",
    "POST /models/*/aliases/*/rollback": "promote",
    "GET /models/*/aliases/*/history": "read promote",
    "GET /models/*/aliases/*/gate": "read promote",
    "PUT /models/*/aliases/*/gate": "promote",
    "DELETE /models/*/aliases/*/gate": "promote",
    "GET /models/*/monitor": "read promote",
    "PUT /models/*/monitor": "promote",
    "DELETE /models/*/monitor": "promote",
    "POST /models/*/monitor/check": "promote",
    "GET /alerts": "read",
    "GET /models/*/compare": "read",
    "GET /models/*/challenger": "read",
    "PUT /models/*/challenger": "promote",
    "DELETE /models/*/challenger": "promote",
    "POST /models/*/predict": "predict",
    "POST /models/*/predict/batch": "predict",
    "GET /models/*/audit": "read",
    "GET /models/*/retention": "read review",
    "PUT /models/*/retention": "",
    "POST /models/*/purge": "",
    "GET /models/*/purge": "read review",
    "POST /models/*/purge/cancel": "",
    "PUT /models/*/protection": "",
    "GET /decisions": "read review",
    "GET /decision-counts": "read review",
    "GET /queues/referred": "read review",
    "GET /queues/letters": "read review",
    "GET /decisions/*": "predict read review",
    "POST /decisions/*/replay": "read review",
    "POST /decisions/*/reviews": "review",
    "POST /decisions/*/outcome": "review",
    "POST /models/*/outcomes": "review",
    "POST /models/*/datasets": "train",
    "GET /decisions/*/notice": "read review",
    "POST /decisions/*/notice": "read review",
    "POST /notices": "review",
    "POST /notices/print": "read review",
    "GET /models/*/letterhead": "read review promote",
    "PUT /models/*/letterhead": "review promote",
    "POST /decisions/*/notices": "review",
    "GET /decisions/*/notices": "read review",
    "GET /decisions/*/notices/*": "read review",
    "POST /erasures": "erase",
    "GET /removals": "read review",
    "POST /holds": "review",
    "GET /holds": "read review",
    "DELETE /holds/*": "review",
    "POST /keys": "",
    "GET /keys": "",
    "GET /keys/me": "predict read train promote review erase",
    "DELETE /keys/*": "",
    "GET /audit": "",
    "GET /metrics": "read",
    "GET /v2": "predict read train promote review erase",
    "GET /v2/models/*": "predict read",
    "GET /v2/models/*/versions/*": "predict read",
    "GET /v2/models/*/ready": "predict read",
    "GET /v2/models/*/versions/*/ready": "predict read",
    "POST /v2/models/*/infer": "predict",
    "POST /v2/models/*/versions/*/infer": "predict",
    "POST /mlflow/*/invocations": "predict",
    "GET /mlflow/*/ping": "predict read",
    "GET /mlflow/*/health": "predict read",
}
RULES = list(create_app(Settings()).url_map.iter_rules())
ROUTES = {
    f"{method} {re.sub(r'<[^>]+>', '*', rule.rule.removeprefix(API_PREFIX))}": (method, rule.rule)
    for rule in RULES
    for method in rule.methods - {"HEAD", "OPTIONS"}
    # The console's pages take a session, and its own tests walk them.
    if rule.rule not in OPEN and not rule.endpoint.startswith("console.")
}


@pytest.fixture(scope="module")
def keys(server):
    def make(roles, **settings):
        return ok(server.api.post("/keys", json={"name": new_name(), "roles": roles, **settings}), 201)

    made = {role: make([role]) for role in ROLES}
    made |= {"revoked": make(ROLES), "elsewhere": make(ROLES, models=["elsewhere"])}
    assert server.api.delete(f"/keys/{made['revoked']['id']}").status_code == 204
    return {"nobody": "", **{kind: f"Bearer {key['key']}" for kind, key in made.items()}}


def test_the_table_covers_every_route():
    assert set(ROUTES) == set(EXPECTED)


@pytest.mark.parametrize("route", sorted(ROUTES))
def test_a_route_refuses_every_key_that_it_should_and_no_other(server, keys, route):
    method, rule = ROUTES[route]
    path = server.url + re.sub(r"<[^>]+>", "absent", rule)

    def call(kind):
        # The unknown option stops an admitted call before it does anything.
        return server.api.request(method, f"{path}?colour=red", headers={"Authorization": keys[kind]})

    admitted = (404, 422) if rule.startswith(API_PREFIX) else (200, 422) if rule == "/metrics" else (400,)
    refusal(call("nobody"), 401)
    refusal(call("revoked"), 401)
    for role in ROLES:
        if role in ("admin", *EXPECTED[route].split()):
            assert call(role).status_code in admitted, role
        else:
            assert "needs the role" in refusal(call(role), 403)
    if "<model>" in rule or rule == "/metrics":
        assert "model" in refusal(call("elsewhere"), 403)


@pytest.mark.parametrize(
    ("path", "admitted"),
    [
        (API_PREFIX + "/models/{}/predict", 422),
        ("/v2/models/{}/infer", 400),
        ("/v2/models/{}/versions/1/infer", 400),
        ("/mlflow/{}/invocations", 400),
    ],
)
def test_a_prediction_that_bypasses_flask_is_refused_alike(server, keys, loan, path, admitted):
    statuses = {
        kind: server.api.post(
            server.url + path.format(loan), json={"features": {}}, headers={"Authorization": key}
        ).status_code
        for kind, key in keys.items()
    }
    assert statuses == dict.fromkeys(keys, 403) | {
        "nobody": 401,
        "revoked": 401,
        "predict": admitted,
        "admin": admitted,
    }


def test_the_openapi_document_shows_each_need(server):
    paths = httpx.get(f"{server.url}/openapi.json", trust_env=False).json()["paths"]
    for route, (method, rule) in ROUTES.items():
        operation = paths[re.sub(r"<(\w+)>", r"{\1}", rule)][method.lower()]
        assert [each["key"] for each in operation["security"]] == [
            [role] for role in (*EXPECTED[route].split(), "admin")
        ]
        assert "Needs the role" in operation["description"]


def test_a_route_that_declares_nothing_is_closed_even_to_an_admin(server):
    app = create_app(server.settings)
    app.add_url_rule(f"{API_PREFIX}/forgotten", "forgotten", lambda: "open")
    response = app.test_client().get(f"{API_PREFIX}/forgotten", headers={"Authorization": f"Bearer {KEY}"})
    app.extensions["whytree"].close()
    assert (response.status_code, "declares no role" in response.text) == (403, True)
