"""PMML run by pypmml and ONNX run by onnxruntime, against the service's answers. Numbers must be equal."""

import json
import math
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import onnx
import onnxruntime
import pypmml
import pytest

from tests.support.export_cases import CASES, case
from tests.support.handmade_models import chain, model_of, node, random_mixture, random_rows
from whytree.core.explain.explainer import Explainer
from whytree.core.export import export
from whytree.core.problems import InputError
from whytree.core.table.dates import parse_date
from whytree.core.tree.declarations import Declared
from whytree.core.tree.schema import Feature, Schema
from whytree.core.tree.tree import BLEND

X = Feature("x", "number")
HOME = Feature("home", "category", ("own", "rent"))
NO, YES = (1.0, 0.0), (0.0, 1.0)


def output_name(model, name):
    return name + "_" * (name in model.inputs)


def by_pypmml(model, rows, **options):
    consumer = pypmml.Model.fromString(export(model, "pmml", **options).content.decode())
    names = model.inputs
    sent = {"columns": names, "data": [[row[name] for name in names] for row in rows]}
    table = json.loads(consumer.predict(json.dumps(sent)), parse_int=float)
    answers = []
    for cells in table["data"]:
        row = dict(zip(table["columns"], cells, strict=True))
        prediction, rule = row[output_name(model, "prediction")], row.get(output_name(model, "rule_id"))
        shares = [row[f"probability({name})"] for name in model.classes]
        answers.append(None if prediction is None else (prediction, shares, rule and int(rule)))
    return answers


def tensor(feature, values):
    if feature.type == "category":
        return np.array([value or "" for value in values], object)
    return np.array([parse_date(each) if isinstance(each, str) else each for each in values], np.float64)


def by_onnxruntime(model, rows, **options):
    content = export(model, "onnx", **options).content
    onnx.checker.check_model(content, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, settings, ["CPUExecutionProvider"])
    inputs = [each for each in model.schema.features if each.name in model.inputs]
    outputs = session.run(
        None, {each.name: tensor(each, [row[each.name] for row in rows]) for each in inputs}
    )
    given = {each.name: array.tolist() for each, array in zip(session.get_outputs(), outputs, strict=True)}
    predictions = given[output_name(model, "prediction")]
    shares = given.get("probabilities", [[]] * len(predictions))
    rules = given.get(output_name(model, "rule_id"), [None] * len(predictions))
    answers = []
    for prediction, own, rule in zip(predictions, shares, rules, strict=True):
        if prediction == "" or prediction != prediction:
            assert np.isnan(own).all() and rule in (None, -1)
            answers.append(None)
        else:
            answers.append((prediction, own, rule))
    return answers if inputs else answers * len(rows)


@pytest.fixture(scope="session")
def java():
    if shutil.which("java") is None:
        pytest.skip("pypmml needs `java`, which is not on the PATH")
    pypmml.PMMLContext.getOrCreate(java_opts=["-Xss64m"])


@pytest.fixture(params=[pytest.param("pmml", marks=pytest.mark.slow), "onnx"])
def consume(request):
    if request.param == "onnx":
        return by_onnxruntime
    request.getfixturevalue("java")
    return by_pypmml


def expected(model, answer):
    if len(model.trees) == 1 and answer["rule_id"] is None:
        return None
    shares = [answer["probabilities"][name] for name in model.classes]
    return answer["prediction"], shares, answer["rule_id"]


def served(model, rows):
    explainer, answers = Explainer(model), []
    for row in rows:
        try:
            answer = explainer.answer(row)
        except InputError:
            answers.append(None)
        else:
            answers.append(expected(model, answer | {"rule_id": answer["explanation"].get("rule_id")}))
    return answers


def without_escapes(model):
    """XML cannot hold that one character of the awkward texts."""

    def mended(texts):
        return tuple(text.replace("\x1b", "\r\t]]>&") for text in texts)

    features = [
        replace(each, name=mended([each.name])[0], categories=mended(each.categories))
        for each in model.schema.features
    ]
    return replace(model, schema=Schema(tuple(features)), classes=mended(model.classes))


def stump(feature=X, values=(NO, YES), missing=0, classes=("no", "yes")):
    split = {"routes": {0: 0, 1: 1}} if feature.type == "category" else {"threshold": 0.5}
    nodes = [
        node(-1, 0, missing=missing, value=values[0], **split),
        *(node(0, value=each) for each in values),
    ]
    return model_of(nodes, [feature], classes)


@pytest.mark.parametrize("name", CASES)
def test_a_trained_model_gives_the_services_answers(consume, name, shared_data):
    given = case(name, shared_data)
    options = {"blend": "no_answer"} if given.model.trees[0].blends else {}
    answers = consume(given.model, given.rows, **options)
    assert answers == [expected(given.model, answer) for answer in given.answers]
    assert any(answers)


@pytest.mark.parametrize("kind", [{}, {"trees": 3}, {"blends": True}, {"formulas": True}], ids=str)
def test_a_random_model_gives_the_services_answers(consume, kind):
    for seed in range(12):
        model = without_escapes(random_mixture(seed, **kind))
        if model.classes and seed % 2:
            model = replace(model, adverse=model.classes[-1], threshold=0.3)
        rows = random_rows(model, seed)
        assert consume(model, rows, blend="no_answer") == served(model, rows), seed


@pytest.mark.parametrize("trees", [1, 2])
@pytest.mark.parametrize("threshold", [None, 0.25])
def test_ties_and_the_cut_off(consume, trees, threshold):
    just_short = math.nextafter(0.25, 0)
    values = [(0.25, 0.375, 0.375), (0.4, 0.4 + 1e-14, 0.2), (0.4, 0.4 + 1e-9, 0.2), (0.25, 0.5, 0.25)]
    values.append((0.25, 0.5, just_short))
    feature = Feature("kind", "category", tuple("vwxyz"))
    root = node(-1, 0, routes={code: code for code in range(5)}, value=values[0])
    model = model_of([root, *(node(0, value=each) for each in values)], [feature], "abc")
    model = replace(model, trees=model.trees * trees, adverse="c", threshold=threshold)
    answers = consume(model, [{"kind": each} for each in "vwxyz"])
    assert "".join(answer[0] for answer in answers) == ("cabcb" if threshold else "babbb")


@pytest.mark.parametrize("branches", [2, 7, 200])
def test_a_split_of_many_categories(consume, branches):
    feature = Feature("code", "category", tuple(f"c{code}" for code in range(200)))
    root = node(-1, 0, routes={code: code % branches for code in range(200)}, missing=1)
    model = model_of([root, *[node(0)] * branches], [feature])
    rows = [{"code": each} for each in (*feature.categories, None, "other")]
    assert consume(model, rows) == served(model, rows)


@pytest.mark.parametrize("trees", [1, 2])
@pytest.mark.parametrize("missing", [0, BLEND])
@pytest.mark.parametrize(("feature", "values"), [(X, [1, None]), (HOME, ["rent", None, "boat"])])
def test_a_row_without_a_required_value_gets_no_answer(consume, feature, values, missing, trees):
    model = stump(feature, missing=missing)
    model = replace(model, trees=model.trees * trees, declared={feature.name: Declared(required=True)})
    first, *others = consume(model, [{feature.name: value} for value in values])
    assert first[0] == "yes" and not any(others)


@pytest.mark.parametrize("name", ["prediction", "rule_id", "y", "tie", "constant_0"])
def test_a_feature_keeps_a_name_that_the_export_would_use(consume, name):
    tree, rows = stump(Feature(name, "number")), [{name: 0}, {name: 1}]
    for model in (tree, replace(tree, trees=tree.trees * 2)):
        assert consume(model, rows) == served(model, rows)


def test_one_leaf_and_one_class(consume):
    assert consume(model_of([node(-1, value=(1.0,))], [X], ["yes"]), [{"x": 1}]) == [("yes", [1.0], 0)]


def test_a_tree_thousands_deep(consume):
    answers = consume(chain(3000), [{"x": x} for x in (0, 1500, 2999, 3000, None)])
    assert [answer[2] for answer in answers] == [1, 3001, 5999, 6000, 6000]


@pytest.mark.parametrize("trees", [1, 2])
def test_pmml_gives_no_answer_for_text_that_is_no_date(java, trees):
    model = stump(Feature("day", "date"))
    days = ["1970-01-01", "1970-01-02T10:00", None, "", "31-03-2024", "19700102"]
    answers = by_pypmml(replace(model, trees=model.trees * trees), [{"day": day} for day in days])
    assert [answer and answer[0] for answer in answers] == ["no", "yes", "no", "no", None, None]


def test_onnx_gives_no_answer_for_an_infinity():
    assert by_onnxruntime(stump(), [{"x": math.inf}, {"x": -math.inf}]) == [None, None]


@pytest.mark.parametrize("format", ["pmml", "onnx"])
def test_blending_is_refused_unless_the_difference_is_asked_for(format):
    model = stump(missing=BLEND)
    with pytest.raises(InputError, match="blend=no_answer"):
        export(model, format)
    with pytest.raises(InputError, match="no_answer"):
        export(model, format, blend="guess")
    assert b"would blend" in export(model, format, blend="no_answer").content


@pytest.mark.parametrize("text", ["a\x1b", "a\x00", "a\uffff"])
def test_pmml_refuses_what_xml_cannot_hold(text):
    categories = Feature("home", "category", ("own", text))
    for model in (stump(Feature(text, "number")), stump(categories), stump(classes=("no", text))):
        with pytest.raises(InputError, match=f"U\\+{ord(text[1]):04X}"):
            export(model, "pmml")


def test_markup_stays_text_in_pmml():
    text = "\"/><Node a='1'><!-- \r\n\t]]>&amp;"
    root = ElementTree.fromstring(export(stump(Feature(text, "category", (text, "b"))), "pmml").content)
    assert root.find(".//{*}DataField").get("name") == root.find(".//{*}Value").get("value") == text
    assert len(root.findall(".//{*}Node")) == 3


@pytest.mark.parametrize("feature", [Feature("", "number"), Feature("home", "category", ("", "own"))])
def test_onnx_refuses_an_empty_name_or_category(feature):
    with pytest.raises(InputError, match="Rename it"):
        export(stump(feature), "onnx")
