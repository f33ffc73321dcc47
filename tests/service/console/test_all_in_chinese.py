"""Nothing that the product itself says in the Chinese console is English. The data is Chinese too."""

import html
import random
import re

import pytest

from tests.service.console.visitors import Visitor
from tests.service.inline import InlineServer
from tests.service.servers import ok
from whytree.core.learn.params import ALGORITHMS, ONLY_TASK

_NOT_PROSE = re.compile(r"<(script|style|code|pre|textarea)\b.*?</\1>|<[^>]*>", re.DOTALL)
_ENGLISH = re.compile(r"[^\n]*?\b(?:[A-Za-z]{2,},? [a-z]{2,}|\d+ of \d+)\b[^\n]*")
_DOT_SETTINGS = re.compile(r"^(digraph .*|  (graph|node|edge) \[.*)$", re.MULTILINE)
JUDGEMENT = {
    "policy": [
        {
            "name": "年轻",
            "when": [{"feature": "年龄", "op": "<", "value": 21}],
            "action": "refer",
            "reason": {"en": "You are very young", "zh": "年龄很小"},
        }
    ],
    "bands": [{"name": "甲", "from": 0, "action": "accept"}, {"name": "乙", "from": 0.5, "action": "refuse"}],
}


def english_in(page):
    return [each.strip() for each in _ENGLISH.findall(html.unescape(_NOT_PROSE.sub("\n", page)))]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Of this module's own, since pages list all tables and decisions, and other tests' are English."""
    with InlineServer(tmp_path_factory.mktemp("chinese") / "home") as running:
        yield running
        assert "Traceback" not in running.output, running.output


@pytest.fixture(scope="module")
def table(server):
    chance, lines = random.Random(1), ["编号,负债,收入,年龄,地区,分行,结果"]
    for row in range(300):
        debt, income = chance.randrange(100), chance.randrange(100)
        outcome = "坏" if debt - income + chance.gauss(0, 20) > 20 else "好"
        cells = [
            f"第{row}号",
            debt,
            income if row % 9 else "",
            18 + row % 40,
            "南北"[row % 2],
            "总行",
            outcome,
        ]
        lines.append(",".join(map(str, cells)))
    return server.upload("\n".join(lines).encode())


@pytest.fixture(scope="module", params=["cart", "scorecard"])
def version(server, table, request):
    settings = {"target": "结果", "adverse": "坏", "audit": ["地区"], "validation": {"folds": 2}}
    trained = server.train(table, algorithm=request.param, params={"max_depth": 2}, **settings, **JUDGEMENT)
    assert trained["warnings"]
    for debt, income, age in ((1, 99, 19), (99, 1, 40)):
        ok(server.predict(trained["model"], {"负债": debt, "收入": income, "年龄": age}))
    return trained


@pytest.fixture(scope="module")
def reader(server):
    return Visitor(server, "zh").sign_in()


def home(version):
    return f"/console/models/{version['model']}/versions/{version['version']}"


def test_the_main_pages_of_a_model_with_warnings_have_no_english_sentence(reader, table, version):
    model = f"/console/models/{version['model']}"
    parts = ("", "/card", "/drift", "/try", "/revise", "/statements", "/export?format=svg")
    paths = [
        *(home(version) + each for each in parts),
        *(model + each for each in ("", "/gate", "/monitor")),
        *(f"/console/desk/{each}?model={version['model']}" for each in ("referred", "unnotified")),
        "/console/decisions",
    ]
    found = {path: english_in(reader.page(path)) for path in paths}
    assert {path: sentences for path, sentences in found.items() if sentences} == {}


def test_the_training_form_of_every_algorithm_is_chinese(reader, table):
    for algorithm in ALGORITHMS:
        target = "负债" if ONLY_TASK.get(algorithm) == "regression" else "结果"
        fields = {
            "csrf_token": reader.csrf_token(),
            "dataset": table,
            "target": target,
            "algorithm": algorithm,
        }
        page = reader.post("/console/train", data=fields, headers={"HX-Request": "true"}).text
        assert 'name="params.max_depth"' in page
        # The choices of a parameter are typed as they stand.
        assert [each for each in english_in(page) if not each.endswith("之一")] == [], algorithm


def test_a_queue_says_why_in_the_language_of_its_reader(server, reader, version):
    assert "年龄很小" in reader.page("/console/desk/referred")
    assert "You are very young" in Visitor(server).sign_in().page("/console/desk/referred")


@pytest.mark.parametrize(
    "path",
    [
        "/console/nowhere",
        "/console/models/absent",
        "/console/decisions/01890000-0000-7000-8000-000000000000",
        "/console/models/{model}/versions/99",
        "/console/models/{model}/versions/1/export?format=svg&lang=xx",
        "/console/models/{model}/versions/1/card?max_rules=-1",
    ],
)
def test_a_refusal_is_chinese(reader, version, path):
    refusal = reader.get(path.format(**version))
    assert refusal.status_code in (404, 422)
    assert english_in(refusal.text) == []


@pytest.mark.parametrize("asked", ["export?format=svg", "export?format=dot", "card?format=html"])
def test_pictures_and_cards_are_english_unless_a_language_is_asked_for(server, version, asked):
    path = f"/models/{version['model']}/versions/{version['version']}/{asked}"
    texts = (server.api.get(path + each).text for each in ("", "&lang=en", "&lang=zh"))
    plain, english, chinese = (_DOT_SETTINGS.sub("", each) for each in texts)
    assert plain == english
    assert english_in(plain)
    assert english_in(chinese) == []


def test_the_log_of_edits_is_chinese(server, reader, version):
    edit = {"node": 1, "prune": True}
    if "scorecard" in version:
        lines = ok(server.api.get(f"/models/{version['model']}/versions/1/rules"))["items"]
        best = max(lines, key=lambda line: line["points"])
        edit = {"node": best["id"], "points": best["points"] + 1}
    ok(server.api.post(f"/models/{version['model']}/versions/1/edit", json={"edits": [edit]}), 201)
    model = f"/console/models/{version['model']}"
    assert english_in(reader.page(model) + reader.page(f"{model}/versions/2/card")) == []


def test_the_objections_of_a_gate_are_chinese(server, reader, table, version):
    gate = {"metric": "accuracy", "at_least": 1, "forbid_flags": ["no_label"]}
    ok(server.api.put(f"/models/{version['model']}/aliases/staging/gate", json=gate))
    form = reader.page(f"{home(version)}/promote")
    seen = html.unescape(re.search(r'name="seen" value="([^"]*)"', form)[1])
    refusal = reader.submit(
        f"{home(version)}/promote", {"alias": "staging", "new_alias": "staging", "seen": seen}
    )
    assert refusal.status_code == 409
    assert "门槛要求至少" in refusal.text
    assert english_in(refusal.text) == []
