"""What holds for every route, and that the documents describe the routes that exist."""

import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import httpx
import pytest
from sqlalchemy import event

from tests.service.servers import KEY, REFUSED, environment, ok, problem
from whytree.service.app import API_PREFIX, create_app
from whytree.service.settings import Settings, variable_name

DOCS = Path(__file__).resolve().parents[3] / "docs"
APP = create_app(Settings())
RULES = [
    (method, rule)
    for rule in APP.url_map.iter_rules()
    for method in sorted(rule.methods - {"HEAD", "OPTIONS"})
    if rule.rule.startswith(API_PREFIX)
]


def path_of(rule, placeholder):
    return re.sub(r"<(\w+)>", placeholder, rule.rule.removeprefix(API_PREFIX))


@pytest.mark.parametrize(("method", "rule"), RULES, ids=str)
def test_every_route_refuses_strangers_unknown_options_and_odd_names(server, method, rule):
    path = path_of(rule, "x")
    for authorization in ("", "Bearer", "Bearer wrong", f"Basic {KEY}"):
        response = server.api.request(method, path, headers={"Authorization": authorization})
        problem(response, 401)
        assert response.headers["WWW-Authenticate"] == "Bearer"
    assert "colour" in problem(server.api.request(method, path, params={"colour": "red"}), 422)
    if rule.arguments:
        problem(server.api.request(method, path_of(rule, "a%00b")), 404)


def test_an_unknown_route_or_method_is_problem_json_too(server):
    assert "/docs" in problem(server.api.get("/modles"), 404)
    response = server.api.patch("/datasets")
    problem(response, 405)
    assert "POST" in response.headers["Allow"]


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "cursor=abc", "cursor=-1", f"cursor={10**30}"])
def test_a_bad_page_is_refused(server, query):
    assert query.partition("=")[0] in problem(server.api.get(f"/datasets?{query}"), 422)


def test_health_and_documentation_are_open(server):
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        assert ok(stranger.get("/healthz")) == ok(stranger.get("/readyz")) == {"status": "ok"}
        assets = re.findall(r'(?:src|href)="([^"]+)"', stranger.get("/docs").text)
        assert assets
        assert all(asset.startswith("/docs/") and stranger.get(asset).is_success for asset in assets)
        document = stranger.get("/openapi.json")
    paths = document.json()["paths"]
    assert all(method.lower() in paths[API_PREFIX + path_of(rule, r"{\1}")] for method, rule in RULES)
    components = document.json()["components"]
    for kind, name in re.findall(r"#/components/(\w+)/(\w+)", document.text):
        assert name in components[kind]
    assert all(
        list(each["content"]) == ["application/problem+json"] for each in components["responses"].values()
    )


def test_answers_fit_the_schemas_that_document_them(server, loans):
    loan = server.train(loans, adverse="reject", audit=["education"])["model"]
    version = ok(server.api.get(f"/models/{loan}/versions/1"))
    names = {"model": loan, "ref": "1", "alias": "production", "dataset_id": loans, "node": "0"}
    names |= {
        "training_id": version["training"],
        "decision_id": ok(server.predict(loan, REFUSED))["decision_id"],
    }
    names["notice_id"] = ok(server.api.post(f"/decisions/{names['decision_id']}/notices"), 201)["id"]
    ok(server.api.put(f"/models/{loan}/challenger", json={"version": 1}))
    scoring = ok(server.api.post("/scorings", json={"model": loan, "dataset": loans}), 202)
    names["scoring_id"] = scoring["id"]
    ok(server.api.put(f"/models/{loan}/monitor", json={}))
    documents = ("models.export", "notices.preview", "scorings.result")
    bodies = {
        "decisions.replay_decision": None,
        "decisions.set_retention": {"days": 800},
        "decisions.purge": None,
        "decisions.erase": {"reference": "nobody"},
        "predictions.predict": {"features": REFUSED | {"owns_house": "boat"}},
        "predictions.predict_batch": {"rows": [{"features": REFUSED}, {}]},
        "aliases.put_alias": {"version": 1},
        "aliases.put_gate": {"max_flip_share": 0.1},
    }
    for method, rule in RULES:
        if (method == "GET" and rule.endpoint not in documents) or rule.endpoint in bodies:
            path = path_of(rule, lambda match: names[match[1]])
            options = {"gain": 1, "loss": 5} if path.endswith("/profit") else None
            answer = ok(server.api.request(method, path, params=options, json=bodies.get(rule.endpoint)))
            [documented] = APP.view_functions[rule.endpoint]._apidoc["response"]["responses"][200]
            assert documented["schema"].validate(answer) == {}, rule


def own_api_page():
    """The standard protocols' part has a test beside theirs."""
    return (DOCS / "api.md").read_text().partition("\n## Standard protocols\n")[0]


def test_the_api_page_lists_exactly_the_routes_that_exist():
    routes = own_api_page().partition("\n## Routes\n")[2]
    rows = re.findall(r"^\| `(/\S+)` \| ([A-Z, ]+) \|", routes, re.MULTILINE)
    listed = [(method, path) for path, methods in rows for method in methods.split(", ")]
    assert {(method, re.sub(r"\{\w+\}", "*", path)) for method, path in listed} == {
        (method, path_of(rule, "*")) for method, rule in RULES
    }


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_api_pages_example_runs_in_a_clone(server):
    [script] = re.findall(r"```sh\n(.*?)```", own_api_page(), re.DOTALL)
    variables = environment(server.home) | {"URL": server.url, "KEY": KEY, "no_proxy": "*"}
    printed = subprocess.check_output(
        ["sh", "-ec", script], cwd=DOCS.parent, env=variables, text=True, timeout=120
    )
    assert '"prediction":"reject"' in printed.splitlines()[-1]


def test_the_operations_page_lists_exactly_the_settings_that_exist():
    listed = re.findall(r"^\| `(WHYTREE_\w+)`", (DOCS / "operations.md").read_text(), re.MULTILINE)
    assert listed == [variable_name(setting.name) for setting in fields(Settings)]


@pytest.mark.database
def test_a_decision_that_cannot_be_recorded_is_not_given(server, loan):
    app = create_app(server.settings)
    service = app.extensions["whytree"]
    read_only = (
        "PRAGMA query_only=1" if service.db.is_sqlite else "SET default_transaction_read_only=1; COMMIT"
    )
    event.listen(service.db.engine, "connect", lambda connection, _: connection.execute(read_only))
    path, headers = f"{API_PREFIX}/models/{loan}/predict", {"Authorization": f"Bearer {KEY}"}
    response = app.test_client().post(path, json={"features": REFUSED}, headers=headers)
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    assert "reject" not in response.text
    what_if = app.test_client().post(f"{path}?record=false", json={"features": REFUSED}, headers=headers)
    assert what_if.json["prediction"] == "reject"
    service.close()


WEB_PROCESS = """
import sys
from whytree.service.settings import Settings
from whytree.service.server.gunicorn_app import create_app

key, model = sys.argv[1:]
client = create_app(Settings.from_environment()).test_client()
client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {key}"
dataset = client.post("/api/v1/datasets", data="x,y\\n1,a\\n2,b\\n").json["id"]
job = client.post("/api/v1/trainings?wait=60", json={"model": model + "2", "dataset": dataset, "target": "y"})
assert job.json["state"] == "succeeded", job.json
assert client.post(f"/api/v1/models/{model}2/predict", json={"features": {"x": 1}}).status_code == 200
for view in ("tree", "rules", "export?format=text"):
    assert client.get(f"/api/v1/models/{model}/versions/1/{view}").status_code == 200
print(sorted({"numba", "sklearn", "scipy", "pyarrow"} & set(sys.modules)))
"""


@pytest.mark.slow
def test_a_web_process_loads_none_of_the_heavy_libraries(server, loan):
    command = [sys.executable, "-c", WEB_PROCESS, KEY, loan]
    result = subprocess.run(
        command, env=environment(server.home), capture_output=True, text=True, timeout=120
    )
    assert result.stdout == "[]\n", result.stderr
