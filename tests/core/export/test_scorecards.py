"""A scorecard in every format, against its lines added up by the engine."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pypmml
import pytest
from jpmml_evaluator import make_evaluator
from jpmml_evaluator.py4j import Py4JBackend

from tests.core.export.test_judgement import FEATURES, ODD, drawn, rule
from tests.core.export.test_pictures import SVG, TEXTS, fan, lines_of, parsed
from tests.core.export.test_pmml_and_onnx import java, tensor  # noqa: F401
from tests.core.export.test_python import loaded
from tests.core.export.test_sql import TABLE, database, postgresql, sqlite  # noqa: F401
from tests.support.handmade_models import model_of, node
from whytree.core.explain.explainer import Explainer
from whytree.core.export import FORMATS, export
from whytree.core.problems import InputError
from whytree.core.tree import document
from whytree.core.tree.amending import with_judgement
from whytree.core.tree.binding import Binder
from whytree.core.tree.declarations import Declared
from whytree.core.tree.firing import Policy
from whytree.core.tree.judging import check_judgement
from whytree.core.tree.points import Odds, Points
from whytree.core.tree.routing import Router
from whytree.core.tree.tree import PRESENCE

ODDS = Odds(0, 600.0, 50.0, 20.0)


def tree(*nodes):
    return model_of(nodes, FEATURES).trees[0]


def line(parent, points):
    return node(parent, value=(float(points),))


def split(parent, feature, *threshold, average=0.0, **more):
    return node(parent, feature, *threshold, value=(average,), **more)


A = tree(
    split(-1, 0, PRESENCE, missing=1, average=2.5),
    *(split(0, 0, 0.1), line(1, 20), split(1, 0, 2.0), line(3, 1), line(3, -30)),
    line(0, -7),
)
JOB = tree(
    split(-1, 2, routes={0: 0, 1: 1, 2: 1, 3: 2}, missing=2, average=0.25), *(line(0, n) for n in (9, 0, -1))
)
OPENED = tree(split(-1, 3, 18262.0, missing=1, average=-1.75), line(0, -12), line(0, 3))
PAIR = tree(split(-1, 1, 0.3), line(0, 2), split(0, 0, 1.0, missing=1), line(2, -15), line(2, 2))
CARD = replace(
    model_of([node(-1)], FEATURES, ("bad", "good")),
    trees=(A, JOB, OPENED),
    points=Points(520, ODDS),
    adverse="bad",
    threshold=ODDS.risk(523),
)
AMOUNTS = replace(CARD, classes=(), adverse=None, threshold=None)
CARDS = {
    "a cut-off at a score": CARD,
    "a cut-off just past it": replace(CARD, threshold=np.nextafter(ODDS.risk(523), 1).item()),
    "pairs": replace(CARD, trees=(A, PAIR, JOB)),
    "a tie": replace(CARD, points=Points(596, Odds(1, 600.0, 1.0, 20.0)), adverse=None, threshold=None),
    "one tree": replace(CARD, trees=(A,)),
    "one leaf": replace(CARD, trees=(tree(line(-1, 0)),)),
    "required": replace(CARD, declared={"a": Declared(required=True)}),
    "hundredths": replace(AMOUNTS, points=Points(-3, None, -2)),
    "thousands": replace(AMOUNTS, trees=(A,), points=Points(7, None, 3)),
}
WIDE = replace(
    CARD,
    trees=(replace(A, value=A.value * 5000), JOB),
    points=Points(520, replace(ODDS, points_to_double=70.0)),
)
ROWS = drawn(150)
# As PMML and ONNX need them spelled.
EXACT_ROWS = [row for row in ROWS if row["job"] in (*FEATURES[2].categories, "boat", None)]


def leaves_of(model, row):
    values = Binder(model).bind(row).values
    return [each.value[Router(each).leaf(values), 0] for each in model.trees]


def expected(model, rows):
    """The prediction, then any score and probabilities."""
    answers = []
    for row in rows:
        try:
            total = model.points.base + int(sum(leaves_of(model, row)))
        except InputError:
            answers.append(None)
            continue
        value = model.points.answer(total)
        answers.append((model.prediction(np.array(value)), *([total, *value] if model.classes else [])))
    return answers


def by_python(model, rows):
    answer = loaded(model)["answer"]
    for row in rows:
        try:
            given = answer(row)
        except ValueError:
            yield None
            continue
        assert given["rule_id"] is None
        more = [given["score"], *given["probabilities"].values()] if model.classes else []
        yield given["prediction"], *more


def queried(database, model, rows, columns):  # noqa: F811
    usual = {"number": "double precision", "category": "text", "date": "date"}
    database.load(rows, {each.name: usual[each.type] for each in FEATURES})
    query = export(model, "sql", dialect=database.dialect, table=TABLE).content.decode()
    return database.connection.execute(f"SELECT {columns} FROM ({query}) AS scored ORDER BY place").fetchall()


def by_onnx(model, rows):
    content = export(model, "onnx").content
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    inputs = [each for each in model.schema.features if each.name in model.inputs]
    names = ["prediction", *(["score", "probabilities"] if model.classes else [])]
    assert {each.name for each in session.get_outputs()} == set(names)
    given = session.run(names, {each.name: tensor(each, [row[each.name] for row in rows]) for each in inputs})
    answers = [tuple(each) for each in np.column_stack([each.astype(object) for each in given]).tolist()]
    return [None if each[0] == "" else each for each in answers] * (1 if inputs else len(rows))


@pytest.fixture(scope="module", params=["pypmml", "jpmml"])
def by_pmml(request, java, tmp_path_factory):  # noqa: F811
    """Gives each row's outputs by name."""

    def by_pypmml(model, rows):
        consumer = pypmml.Model.fromString(export(model, "pmml").content.decode())
        sent = {"columns": model.inputs, "data": [[row[name] for name in model.inputs] for row in rows]}
        table = json.loads(consumer.predict(json.dumps(sent)))
        return [dict(zip(table["columns"], cells, strict=True)) for cells in table["data"]]

    def by_jpmml(model, rows):
        (file := tmp_path_factory.mktemp("pmml") / "card.pmml").write_bytes(export(model, "pmml").content)
        evaluator = make_evaluator(str(file), backend=backend()).verify()
        return [evaluator.evaluate({name: row[name] for name in model.inputs}) for row in rows]

    backend = cache(Py4JBackend)
    yield by_pypmml if request.param == "pypmml" else by_jpmml
    if backend.cache_info().currsize:
        Py4JBackend.destroyGateway()


def of_outputs(model, outputs):
    names = ["prediction", *["score"] * bool(model.classes), *(f"probability({c})" for c in model.classes)]
    return [None if each["prediction"] is None else tuple(map(each.get, names)) for each in outputs]


def test_the_rows_meet_each_boundary():
    at, past, tie = (expected(CARDS[name], EXACT_ROWS) for name in (*list(CARDS)[:2], "a tie"))
    assert ("bad", 523) in [each[:2] for each in at] and ("good", 523) in [each[:2] for each in past]
    assert ("bad", 600, 0.5, 0.5) in tie


@pytest.mark.parametrize("model", [*CARDS.values(), WIDE], ids=[*CARDS, "wide"])
def test_python_and_sql_answer_to_the_last_bit(database, model):  # noqa: F811
    answers = expected(model, ROWS)
    assert list(by_python(model, ROWS)) == answers
    columns = "rule_id, prediction" + ", score, probability" * bool(model.classes)
    if model.classes:
        against = 2 + model.points.odds.against
        answers = [(*each[:2], each[against]) if each else (None,) * 3 for each in answers]
    assert queried(database, model, ROWS, columns) == [(None, *each) for each in answers]


@pytest.mark.parametrize("name", CARDS)
def test_onnx_answers_to_the_last_bit(name):
    assert by_onnx(CARDS[name], EXACT_ROWS) == expected(CARDS[name], EXACT_ROWS)


@pytest.mark.parametrize("name", CARDS)
def test_pmml_answers_to_the_last_bit(by_pmml, name):
    model = CARDS[name]
    rows = [row for row in EXACT_ROWS if not model.required or row["a"] not in (None, -999)]
    assert of_outputs(model, by_pmml(model, rows)) == expected(model, rows)


def test_a_card_with_too_many_scores_to_list_still_decides_alike(by_pmml):
    for answers in (by_onnx(WIDE, EXACT_ROWS), of_outputs(WIDE, by_pmml(WIDE, EXACT_ROWS))):
        for found, wanted in zip(answers, expected(WIDE, EXACT_ROWS), strict=True):
            assert found[:2] == wanted[:2]
            assert found[2:] == pytest.approx(wanted[2:], rel=1e-14, abs=1e-15)


def test_pmmls_reasons_are_the_features_furthest_below_their_average(by_pmml):
    for row, outputs in zip(EXACT_ROWS, by_pmml(CARD, EXACT_ROWS), strict=True):
        gaps = np.array(leaves_of(CARD, row)) - [each.value[0, 0] for each in CARD.trees]
        below = [name for gap, name in sorted(zip(gaps, ("a", "job", "opened"), strict=True)) if gap < 0]
        reasons = [outputs[f"reason_{rank}"] for rank in (1, 2, 3)]
        assert list(filter(None, reasons)) == (below if outputs["prediction"] == "bad" else [])


@pytest.mark.parametrize("averages", [(3, 0, 1), (3.1, 14.1, -3.9), (3 + 1e-9, 1e-9, 1 - 1e-9)], ids=str)
def test_pmmls_reasons_are_the_services_on_ties_and_at_the_average(by_pmml, averages):
    trees = [
        replace(each, value=np.vstack([[average], each.value[1:]]))
        for each, average in zip((OPENED, JOB, A), averages, strict=True)
    ]
    model = replace(CARD, trees=tuple(trees), threshold=ODDS.risk(560))
    explainer = Explainer(model)
    for row, outputs in zip(EXACT_ROWS, by_pmml(model, EXACT_ROWS), strict=True):
        reasons = [outputs[f"reason_{rank}"] for rank in (1, 2, 3)]
        assert list(filter(None, reasons)) == reasons_in(explainer.answer(row))


def reasons_in(answer):
    return [each["feature"] for each in answer["explanation"].get("reasons", ())]


def test_pmml_gives_no_reasons_for_a_card_with_pairs():
    assert b"reasonCode=" not in export(CARDS["pairs"], "pmml").content


def judged(**given):
    by_name = {each.name: each for each in FEATURES}
    checked = check_judgement(
        given, adverse="bad", threshold=None, columns=by_name, feature_of=by_name.__getitem__, odds=ODDS
    )
    return with_judgement(replace(CARD, threshold=None), checked)


BANDS = [
    {"name": "A", "from": 0, "action": "accept"},
    {"name": "B", "from": ODDS.risk(533), "action": "refer"},
    {"name": ODD, "from": ODDS.risk(523), "action": "refuse"},
]
POLICY = [rule("big", "f", ">", 1, "refuse"), rule("jobless", "job", "missing")]


@pytest.mark.parametrize(
    "given", [{"bands": BANDS}, {"policy": POLICY}, {"bands": BANDS, "policy": POLICY}], ids=" ".join
)
def test_rules_and_bands_decide_alike(database, given):  # noqa: F811
    model, wanted = judged(derived={"f": "a / b"}, **given), []
    judgement, policy = model.judgement, Policy(model.judgement.policy, model.schema)
    for row, (own, score, risk, _) in zip(ROWS, expected(model, ROWS), strict=True):
        bound, band = Binder(model).bind(row), judgement.band_of(risk)
        fired = [judgement.policy[at] for at in policy.fired(bound.values, bound.unseen)]
        action = judgement.action(band, own == "bad", fired)
        wanted.append(("bad" if action == "refuse" else own, score, band and band.name, action))
    assert {each[3] for each in wanted} == {"accept", "refer", "refuse"}
    names = ("prediction", "score", "band", "action")
    assert queried(database, model, ROWS, ", ".join(names)) == wanted
    assert [tuple(map(each.get, names)) for each in map(loaded(model)["answer"], ROWS)] == wanted


@pytest.mark.parametrize("format", ["pmml", "onnx"])
def test_a_format_that_cannot_carry_bands_says_so(format):
    with pytest.raises(InputError, match="model's bands"):
        export(judged(bands=BANDS), format)


def test_the_json_export_keeps_the_points():
    model = document.loads(export(CARD, "json").content, trusted=True)
    assert expected(model, ROWS) == expected(CARD, ROWS)


def test_text_is_the_card_as_a_table():
    assert export(judged(bands=BANDS), "text", tree=0).content.decode().splitlines() == [
        "y, a scorecard of 9 lines in 3 trees, of which only tree 0 is shown",
        "The score is 520 plus the points of the one line that applies under each heading.",
        "A score of 523 or less gives bad, and 524 or more gives good.",
        "At 600, the odds are 50 to 1 against bad. They double with every 20 points.",
        "A category that training never saw counts as missing.",
        "For a, these count as missing: -999.",
        "For job, these count as missing: XX, -1.",
        "For opened, these count as missing: 9999-12-31.",
        "",
        "rule  rows  points",
        "                                           a",
        "   2     1     +20            │███████       a <= 0.1",
        "   4     1      +1            │█             0.1 < a <= 2",
        "   5     1     -30  ██████████│              a > 2",
        "   6     1      -7          ██│              a is missing",
        "",
        "Bands, which turn the score into an action:",
        "  A: accept at 534 or more",
        "  B: refer from 524 to 533",
        f"  {json.dumps(ODD, ensure_ascii=False)}: refuse at 523 or less",
    ]


@pytest.mark.parametrize("format", ["svg", "dot"])
def test_a_picture_has_each_line_with_its_points(format):
    texts = lines_of(parsed(CARDS["hundredths"], format))
    at = texts.index("0.1 < a <= 2")
    assert texts[at : at + 4] == ["0.1 < a <= 2", "+0.01", "1", "4"]
    assert "(opened > 2020-01-01 or missing)" in texts


def test_a_bar_is_as_long_as_its_points():
    picture = parsed(CARD, "svg")
    gain, loss = (picture.find(f".//*[@id='line-{id}']/{SVG}rect").attrib for id in (2, 5))
    assert float(gain["width"]) / float(loss["width"]) == pytest.approx(20 / 30, abs=0.01)
    assert float(loss["x"]) + float(loss["width"]) == float(gain["x"])


@pytest.mark.parametrize("format", ["svg", "dot"])
def test_users_text_stays_text(format):
    model = fan(TEXTS, [(float(at),) for at in range(len(TEXTS))], classes=TEXTS[-2:])
    picture = parsed(replace(model, points=Points(0, ODDS)), format)
    assert not [each for each in picture.iter() if each.tag.endswith("script")]
    assert "kind = </text><script>x</script>" in lines_of(picture)


@pytest.mark.parametrize("format", FORMATS)
def test_no_export_calls_a_card_a_forest(format):
    assert b"forest" not in export(CARD, format).content
