"""schemathesis over the whole OpenAPI document: no 5xx, and no answer that the document lacks.

FUZZ_EXAMPLES and FUZZ_SEED give a longer or another run.
"""

import os
import re
from collections import Counter

import hypothesis
import pytest
import requests
import schemathesis
from hypothesis import strategies
from hypothesis.configuration import set_hypothesis_home_dir
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.service.servers import KEY, REFUSED, Server, new_name, ok

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
MEDIA_TYPES = ["text/csv", "text/html", "text/plain"]


class OneServerSession(requests.Session):
    """Takes no proxy from the environment, and has a transport for one address alone."""

    def __init__(self, url):
        super().__init__()
        self.trust_env = False
        self.adapters.clear()
        self.mount(f"{url}/", requests.adapters.HTTPAdapter())


class Stock:
    """One of everything that a route can name, so that requests get past 404."""

    def __init__(self, server, table):
        api, model, dataset = server.api, new_name(), server.upload(table)
        version = server.train(dataset, model=model, adverse="reject", audit=["education"])
        root = f"/models/{model}"
        for threshold in (0.4, 0.6):
            ok(api.post(f"{root}/versions/1/revise", json={"threshold": threshold}), 201)
        ok(api.put(f"{root}/aliases/production", json={"version": 2}))
        ok(api.put(f"{root}/aliases/production/gate", json={"max_flip_share": 1}))
        ok(api.put(f"{root}/challenger", json={"version": 1}))
        ok(api.put(f"{root}/monitor", json={}))
        scoring = api.post("/scorings", params={"wait": 10}, json={"model": model, "dataset": dataset})
        decision = ok(server.predict(model, REFUSED, version=1))["decision_id"]
        self.names = {
            "model": model,
            "ref": "1",
            "alias": "production",
            "node": "0",
            "dataset_id": dataset,
            "training_id": version["training"],
            "scoring_id": ok(scoring, 202)["id"],
            "decision_id": decision,
            "notice_id": ok(api.post(f"/decisions/{decision}/notices"), 201)["id"],
            "key_id": str(ok(api.post("/keys", json={"name": model, "roles": ["read"]}), 201)["id"]),
            "hold_id": ok(api.post("/holds", json={"decision_id": decision}), 201)["id"],
        }
        question = {"features": REFUSED}
        # What a request needs besides its path, by the end of its label.
        self.queries = {
            "/compare": {"from": "1", "to": "2"},
            "/export": {"format": "json"},
            "/profit": {"gain": 1, "loss": 5},
        }
        letter = {"fields": {"name": "Example Applicant", "address": "1 Example Street"}}
        self.bodies = {
            "POST /api/v1/datasets": table,
            "/trainings": {
                "model": model,
                "dataset": dataset,
                "target": "decision",
                "algorithm": "cart",
                "params": {"max_depth": 3, "min_samples_leaf": 1},
            },
            "/versions": ok(api.get(f"{root}/versions/1/export")),
            "/aliases/{alias}": {"version": 3},
            "/gate": {"max_flip_share": 1},
            "/revise": {"threshold": 0.3, "features": {"age": {"label": "Age"}}},
            "/edit": {"edits": [{"node": 0, "prune": True}], "note": "Too bold", "preview": True},
            "/challenger": {"version": 1},
            "/predict": question,
            "/batch": {"rows": [question, {}]},
            "/infer": {
                "inputs": [
                    {"name": name, "shape": [1], "datatype": "BYTES", "data": [str(value)]}
                    for name, value in REFUSED.items()
                ]
            },
            "/invocations": {"inputs": REFUSED},
            "/reviews": {"outcome": "approve"},
            "/outcome": {"outcome": "approve"},
            "/outcomes": f"decision_id,outcome\n{decision},approve\n".encode(),
            "{model}/datasets": {"name": "from the record"},
            "/retention": {"days": 900},
            "/erasures": {"reference": "nobody"},
            "/holds": {"decision_id": decision},
            "/keys": {"name": new_name(), "roles": ["read"]},
            "/protection": {"protected": False},
            "/evaluate": {"dataset": dataset},
            "/monitor": {"window_days": 3},
            "/scorings": {"model": model, "dataset": dataset},
            "/bins": {"target": "decision", "adverse": "reject", "cuts": {"age": [25, 62]}},
            "/notes": {"owner": "Example team"},
            "/letterhead": {"sender": "Example Lender"},
            "/notice": letter,
            "{decision_id}/notices": letter,
            "POST /api/v1/notices": {"letters": [letter | {"decision_id": decision}, {}]},
            "/notices/print": {"notices": [self.names["notice_id"]]},
        }

    def sound_case(self, operation):
        def among(known):
            return next((value for end, value in known.items() if operation.label.endswith(end)), None)

        parts = {
            "path_parameters": {name: self.names[name] for name in re.findall(r"{(\w+)}", operation.path)}
        }
        if (body := among(self.bodies)) and operation.method.upper() in ("POST", "PUT"):
            media_type = "application/octet-stream" if isinstance(body, bytes) else "application/json"
            parts |= {"body": body, "media_type": media_type}
        return operation.Case(query=among(self.queries) or {}, **parts)


def generated_cases(operation):
    cases = []

    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(
        strategies.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode])
    )
    def collect(case):
        cases.append(case)

    collect()
    return cases


def variations(case, sound):
    """The case as generated, then with real names, then with one generated value at a time in a sound one."""

    def changed(original, **parts):
        kept = ("path_parameters", "query", "headers", "body", "media_type")
        return case.operation.Case(**{name: getattr(original, name) for name in kept} | parts)

    yield case
    if sound.path_parameters:
        yield changed(case, path_parameters=sound.path_parameters)
    for part in ("path_parameters", "query", "body"):
        generated, good = getattr(case, part), getattr(sound, part)
        if isinstance(generated, dict) and isinstance(good, dict) and len(good | generated) > 1:
            yield from (changed(sound, **{part: each}) for each in grafts(good, generated))


def grafts(good, generated):
    for name, value in generated.items():
        yield good | {name: value}
        # The document cannot list a model's features, so no generated key is one of them.
        if isinstance(value, dict) and isinstance(good.get(name), dict):
            for key, inner in zip(good[name], value.values(), strict=False):
                yield good | {name: good[name] | {key: inner}}


@pytest.fixture
def own_server(tmp_path):
    """The shared one would lose what other tests need."""
    set_hypothesis_home_dir(tmp_path / "hypothesis")
    with Server(tmp_path / "home") as server:
        yield server


@pytest.mark.slow
def test_no_request_gets_a_5xx_or_an_undocumented_answer(own_server, loan_csv):
    server, session = own_server, OneServerSession(own_server.url)
    document = session.get(f"{server.url}/openapi.json")
    # schemathesis would fetch these.
    assert not re.search(r'"externalValue"|"\$ref":\s*"[^#]', document.text)
    schema = schemathesis.openapi.from_dict(document.json())
    schema.config.generation.update(with_security_parameters=False)
    operations = [found.ok() for found in schema.get_all_operations()]
    failures, statuses = {}, Counter()

    def send(case, accept="*/*"):
        headers = {"Authorization": f"Bearer {KEY}", "Accept": accept}
        response = case.call(base_url=server.url, session=session, headers=headers, timeout=120)
        statuses[response.status_code] += 1
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as group:
            for failure in group.exceptions:
                report = f"{case.operation.label}: {failure}\n{group.message}"
                failures.setdefault((case.operation.label, failure.title), report)
        return response.status_code

    stock = Stock(server, loan_csv)
    for operation in sorted(operations, key=lambda each: ["get", "post", "put", "delete"].index(each.method)):
        if send(stock.sound_case(operation)) in (401, 404):
            stock = Stock(server, loan_csv)
            assert send(stock.sound_case(operation)) != 404, f"The stock lacks what {operation.label} needs."
        sound = stock.sound_case(operation)
        for media_type in MEDIA_TYPES if operation.method == "get" or "predict" in operation.path else ():
            send(sound, media_type)
        for case in generated_cases(operation):
            for variation in variations(case, sound):
                send(variation)

    print(f"{statuses.total():,} requests to {len(operations)} operations: {sorted(statuses.items())}")
    assert not failures, "\n\n".join(failures.values())
    assert "Traceback" not in server.output, server.output
