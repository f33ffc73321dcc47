import random
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import orjson
import pytest

from tests.support.fitting import table_of, trained
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.repertoire import possible_reasons
from whytree.core.explain.rules import rules, with_layers
from whytree.core.export import FORMATS, export
from whytree.core.problems import InputError
from whytree.core.table.table import Column
from whytree.core.tree import document
from whytree.core.tree.scoring import predict_rows


@pytest.fixture(scope="module")
def models():
    chance = random.Random(0)
    x, kind = [chance.randrange(50) / 2 for _ in range(120)], chance.choices("abcd", k=120)
    day = [np.datetime64("2024-01-01") + chance.randrange(300) for _ in x]
    risk = [
        a / 25 + (b in "ab") + (c > np.datetime64("2024-06-01")) for a, b, c in zip(x, kind, day, strict=True)
    ]
    columns = {"x": [None if chance.random() < 0.1 else each for each in x], "kind": kind}
    dates = Column("day", "date", np.array(day).astype(np.float64))
    classes, numbers = (
        table_of(**columns, y=["bad" if r > 1.4 else "ok" for r in risk]),
        table_of(**columns, y=risk),
    )
    classes = type(classes)([dates, *classes.columns])
    request = {"adverse": "bad", "threshold": 0.4, "features": {"x": {"label": "size", "direction": "down"}}}
    return [
        trained(classes, request=request, max_depth=3).model,
        trained(classes, "c45", request=request).model,
        trained(classes, "forest", request=request, n_estimators=2, max_depth=2).model,
        trained(numbers, "model_tree").model,
    ]


def rehashed(content):
    hashed = {key: value for key, value in content.items() if key not in document._UNHASHED}
    return orjson.dumps({**content, "sha256": document._hash(hashed)})


def edited(model, path, value):
    content = holder = orjson.loads(document.dumps(model))
    *way, last = [int(part) if part.lstrip("-").isdigit() else part for part in path.split(".")]
    for part in way:
        holder = holder[part]
    holder[last] = value
    return content


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("trees.0.parent.1", 2, "has a cycle"),
        ("trees.0.parent.0", 0, "has a cycle"),
        ("trees.0.parent.2", 999, "child 2 a parent out of range"),
        ("trees.0.parent.2", -1, "second root"),
        ("trees.0.parent.-1", 1, "not in preorder"),
        ("trees.0.parent.1", 0.5, "whole numbers"),
        ("trees.0.feature.0", 3, "feature out of range"),
        ("trees.0.feature.0", -1, "leaf, though it has children"),
        ("trees.0.feature.-1", 0, "fewer than two children"),
        ("trees.0.missing_branch.0", 2, "child out of range"),
        ("trees.0.route_branch.0", 2, "child out of range"),
        ("trees.0.route_code.0", 4, "category out of range"),
        ("trees.0.route_start.1", 99, "must rise"),
        ("trees.0.weight", [1.0], "has the length 1"),
        ("trees.0.weight.0", 5e-324, "than at the root"),
        ("trees.0.weight.1", -1, "below 0"),
        ("trees.0.value.1.0", None, "finite numbers"),
        ("trees.0.value.1", [0.7, 0.7], "probabilities"),
        ("trees.0.observed", [[1.0, 0.0]], "observed` has the length 1"),
        ("trees", [], "needs a tree"),
        ("features.1.name", "day", "'day' twice"),
        ("adverse", "worse", "none of the classes"),
        ("threshold", 2, "must be a probability"),
        ("declared.x.direction", "sideways", "declared.x.direction"),
        ("declared.nobody", {}, "no feature of the model"),
        ("spreads.kind.commonest", [9], "code out of range"),
        ("spreads.day.quantiles", [1.0], "two or more"),
        ("baselines.x.edges", 3, "must be a list"),
        ("baselines.x.counts", [1], "does not fit"),
        ("format", 3, "newer format"),
    ],
)
def test_each_fault_is_named_whether_or_not_the_hash_was_mended(models, path, value, words):
    content = edited(models[0], path, value)
    for data in (rehashed(content), orjson.dumps(content)):
        with pytest.raises(InputError, match=words):
            document.loads(data)


def test_a_document_survives_a_json_library_that_writes_whole_floats_as_integers(models):
    for model in models:
        respelled = document.dumps(model).replace(b".0,", b",").replace(b".0]", b"]")
        assert respelled != document.dumps(model)
        assert document.digest(document.loads(respelled)) == document.digest(model)


def test_a_model_with_a_low_cut_off_can_be_drawn(models):
    assert b"bad" in export(replace(models[0], threshold=1e-9), "svg").content


def test_observed_rates_survive_a_round_trip(models):
    [tree] = models[0].trees
    model = replace(models[0], trees=(replace(tree, observed=tree.value[::-1]),))
    assert (document.loads(document.dumps(model)).trees[0].observed == tree.value[::-1]).all()


def test_validating_loads_no_compiler():
    code = "import sys, whytree.core.tree.document; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


ODD_VALUES = [
    -2,
    -1,
    0,
    1,
    2,
    3,
    7,
    2**31,
    2**63,
    0.5,
    5e-324,
    1e299,
    -1e308,
    None,
    True,
    "",
    "x",
    [],
    {},
    [0],
]


def mutate(content, chance):
    holder = content if chance.random() < 0.5 else chance.choice(content["trees"])
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], (dict, list)) and holder[key] and chance.random() < 0.93):
            break
        holder = holder[key]
    roll = chance.random()
    if roll < 0.08:
        del holder[key]
    elif roll < 0.4 and isinstance(holder, list):
        holder[key] = deepcopy(chance.choice(holder))
    else:
        holder[key] = deepcopy(chance.choice(ODD_VALUES))


def use(model, chance):
    explainer, columns = Explainer(model), []
    for each in model.schema.features:
        if each.type == "category":
            codes = [chance.randrange(-1, len(each.categories)) for _ in range(6)]
            columns.append(Column(each.name, each.type, np.array(codes, np.int32), each.categories))
        else:
            values = chance.choices([np.nan, 0, 9, 24, 19_800, 20_000], k=6)
            columns.append(Column(each.name, each.type, np.array(values, np.float64)))
    answers = predict_rows(model.trees, columns, np.arange(6), 1)
    for cells, expected in zip(zip(*(each.cells() for each in columns), strict=True), answers, strict=True):
        row = dict(zip(model.schema.index_of, cells, strict=True))
        if any(cells[index] is None for index in model.required):
            continue
        answer = explainer.answer(row, explain="full")
        given = list(answer["probabilities"].values()) if model.classes else [answer["prediction"]]
        assert given == pytest.approx(expected)
    orjson.dumps([list(with_layers(model, rules(model))), possible_reasons(model), model.importances()])
    for format in FORMATS:
        options = {"blend": "no_answer"} if format in ("sql", "pmml", "onnx") else {}
        assert export(model, format, **options).content


@pytest.mark.parametrize("which", range(4))
def test_a_mutated_document_is_refused_or_safe_to_use(models, which):
    chance, original, accepted = random.Random(which), document.dumps(models[which]), 0
    for _ in range(150):
        content = orjson.loads(original)
        mutate(content, chance)
        try:
            model = document.loads(rehashed(content))
        except InputError:
            continue
        accepted += 1
        use(model, chance)
    assert accepted > 10
