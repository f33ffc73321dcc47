import math
import subprocess
import sys
from dataclasses import replace
from datetime import date, datetime

import pytest

from tests.support.export_cases import CASES, answers_of, case
from tests.support.handmade_models import chain, model_of, node, random_mixture, random_rows
from whytree.core.explain.explainer import Explainer
from whytree.core.export import export
from whytree.core.problems import InputError
from whytree.core.tree.declarations import Declared
from whytree.core.tree.schema import Feature


def loaded(model):
    module = {"__name__": "exported"}
    exec(export(model, "python").content, module)
    return module


@pytest.mark.parametrize("id", CASES)
def test_it_gives_the_services_answers_to_the_last_bit(id, shared_data):
    held = case(id, shared_data)
    assert list(map(loaded(held.model)["answer"], held.rows)) == held.answers


def test_the_cases_hold_the_rule_ids_that_explanations_give(shared_data):
    held = case("awkward-c45", shared_data)
    explainer = Explainer(held.model)
    rule_ids = [explainer.answer(row)["explanation"]["rule_id"] for row in held.rows[:60]]
    assert rule_ids == [answer["rule_id"] for answer in held.answers[:60]]
    assert None in rule_ids and any(rule_ids)


@pytest.mark.parametrize("kind", [{}, {"trees": 3}, {"blends": True}, {"formulas": True, "blends": True}])
def test_trees_of_any_shape_answer_alike(kind):
    for seed in range(12):
        model = random_mixture(seed, **kind)
        rows = random_rows(model, seed)
        assert list(map(loaded(model)["answer"], rows)) == answers_of(model, rows)


def test_a_deep_tree_runs_with_nothing_installed(tmp_path):
    (tmp_path / "deep.py").write_bytes(export(chain(3000), "python").content)
    script = "import deep; print(deep.predict({'x': 2999}), deep.predict({'x': 2999.5}))"
    run = subprocess.run([sys.executable, "-ES", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout == "no yes\n", run.stderr


CATEGORIES = ("01", "1.5", "Own", "own", "rent", "true", "é", "9007199254740993")
VALUES = [
    None, "", " ", "abc", "RENT ", " own", "OWN", "E\u0301", 1, 1.0, "1e0", 1.5, " 2 ", "1_0", "nan", "1e999",
    True, math.inf, 10**400, 2**53 + 1, 2.0**53, [1], "2024-03-31", " 2024-04-01T00:30+08:00", "2024-02-30",
    "20240331", date(2024, 4, 1), datetime(2024, 3, 31, 23),
]  # fmt: skip


@pytest.mark.parametrize("required", [False, True])
@pytest.mark.parametrize("type", ["number", "date", "category"])
def test_it_reads_and_refuses_values_as_the_service_does(type, required):
    if type == "category":
        routes = {code: code for code in range(len(CATEGORIES))}
        nodes = [node(-1, 0, routes=routes, missing=len(routes))] + [node(0)] * (len(routes) + 1)
    else:
        cut = 19813.0 if type == "date" else 1.5
        nodes = [node(-1, 0, math.inf, missing=1), node(0, 0, cut), node(1), node(1), node(0)]
    model = model_of(nodes, [Feature("x", type, CATEGORIES if type == "category" else ())])
    model = replace(model, declared={"x": Declared(required=required)})
    answer = loaded(model)["answer"]
    for row in [{}, *({"x": value} for value in VALUES)]:
        try:
            [expected] = answers_of(model, [row])
        except InputError:
            with pytest.raises(ValueError, match="'x'"):
                answer(row)
        else:
            assert answer(row) == expected, row


def test_a_targets_name_stays_text():
    target = '"""\n# coding: latin-1\r\\'
    assert loaded(replace(chain(1), target=target))["TARGET"] == target
