"""One value gets one answer, or one refusal, whichever door it comes through and however that door spells it.

Some versions also have formulas, policy rules, bands and valid ranges. DOOR_SEEDS=200 runs the long form.
"""

import csv
import io
import json
import os
import random
import subprocess
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache, cached_property, partial
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pypmml
import pytest
from click.testing import CliRunner
from jpmml_evaluator import make_evaluator
from jpmml_evaluator.py4j import Py4JBackend
from onnx.reference import ReferenceEvaluator

from tests.core.export.test_pmml_and_onnx import by_onnxruntime, by_pypmml, java, tensor  # noqa: F401
from tests.core.export.test_scorecards import by_onnx, reasons_in
from tests.core.export.test_sql import TABLE, database, postgresql, sqlite  # noqa: F401
from tests.service.servers import KEY, ok
from tests.support.table_files import records_as_csv
from whytree.core.estimators import CARTClassifier
from whytree.core.explain.explainer import Explainer
from whytree.core.export import export
from whytree.core.tree.document import loads
from whytree.service.cli import main
from whytree.service.client import Client

SEEDS = range(int(os.environ.get("DOOR_SEEDS", "4")))
PLAIN = [pytest.param((seed, False), id=str(seed)) for seed in SEEDS]
JUDGED = [pytest.param((seed, True), id=f"judged{seed}") for seed in SEEDS[: (len(SEEDS) + 1) // 2]]
CARD = pytest.param((0, False, True), id="card")
JUDGED_CARD = pytest.param((1, True, True), id="judged_card")
KSERVE_PYTHON = Path(__file__).parents[2] / "build" / "kserve" / "bin" / "python"
CODE, MARKER, NEVER = -999, "XX", date(9999, 12, 31)
# What each column can hold. None is a blank.
VALUES = {
    "rate": [*(each / 10 for each in range(12)), CODE, None],
    "count": [*range(6), CODE, None],
    "owns": [True, False, None],
    "town": ["Ely", "Rye", "São Paulo", "a'b", MARKER, None],
    "since": [*(date(2020, 1, 1) + timedelta(40 * each) for each in range(8)), NEVER, None],
}
BLANKS = (CODE, MARKER, NEVER, None)
TRUTHS = [("True", "False"), ("true", "false"), ("TRUE", "FALSE")]
SQL_TYPES = {"rate": "real", "count": "integer", "owns": "boolean", "town": "text", "since": "date"}
FORMULAS = [
    "rate / count",
    "min(rate * 3, count) - 0.1",
    "default(rate, 0.3) * if(owns == 'true', count, 2)",
    "(town in ['Ely', \"a'b\"] or count > 3) + abs(rate - 0.7)",
    "is_blank(town) + max(count, 2) / 7",
]
CONDITIONS = [
    {"feature": "rate", "op": ">=", "value": 0.7},
    {"feature": "count", "op": "<", "value": 2, "or_missing": True},
    {"feature": "owns", "op": "in", "value": [True]},
    {"feature": "since", "op": "missing"},
    {"feature": "mixed", "op": ">", "value": 0.6},
    {"feature": "age", "op": "<=", "value": 4, "or_missing": True},
]
RANGES = {"rate": {"min": 0, "max": 1.1}, "since": {"min": "2020-01-01"}, "age": {"min": 0}}
OUTSIDE = [{"rate": 1.2}, {"rate": -0.1}, {"since": date(2019, 12, 31)}, {"since": date(2021, 1, 2)}]
UNSEEN = ["Hull", "Looe"]

pytestmark = pytest.mark.filterwarnings("ignore:'town' holds")


def random_judgement(chance):
    policy = [
        {"name": f"rule {at}", "when": chance.sample(CONDITIONS, 2), "action": action}
        for at, action in enumerate(["refer", "refuse", "refer"])
    ]
    op, towns = chance.choice([("in", ["Hull"]), ("not in", ["Hull", *VALUES["town"][:4]])])
    when = [{"feature": "town", "op": op, "value": towns}]
    policy.append({"name": 'the "town"', "when": when, "action": "refuse"})
    starts = {"accept": 0, "refer": chance.choice([0.1, 0.25]), "refuse": chance.choice([0.5, 0.75])}
    return {
        "adverse": "bad",
        "derived": {
            "mixed": chance.choice(FORMULAS),
            "age": "days(since, '2021-01-01') / 30",
            "both": "default(mixed, 1) * age",
        },
        "policy": policy,
        "bands": [{"name": f"to {each}", "from": start, "action": each} for each, start in starts.items()],
    }


def in_json(value, chance):
    if isinstance(value, bool):
        return chance.choice([value, int(value), float(value), str(value), str(value).upper()])
    if isinstance(value, int | float):
        return chance.choice([value, float(value), str(value), f" {float(value)} "])
    if isinstance(value, date):
        return value.isoformat()
    return chance.choice([None, ""]) if value is None else chance.choice([value, f"{value} "])


def in_python(value, chance):
    if isinstance(value, bool):
        return chance.choice([value, np.bool_(value), np.int8(value)])
    if isinstance(value, int | float):
        return chance.choice([np.float32(value), np.float64(value), Decimal(str(value))])
    if isinstance(value, date):
        return chance.choice([value, np.datetime64(value), datetime(value.year, value.month, value.day, 9)])
    return chance.choice([None, float("nan")]) if value is None else np.str_(value)


class Case:
    """A version that was trained on a random table, and rows to ask it about."""

    def __init__(self, server, seed, is_judged, is_card=False):
        self.server, self.chance, self.is_judged = server, random.Random(seed), is_judged
        chance = self.chance
        effects = {name: {value: chance.gauss(0, 1) for value in values} for name, values in VALUES.items()}
        yes, no = chance.choice(TRUTHS)
        table = []
        for row in self._drawn(300):
            risk = sum(effects[name][None if value in BLANKS else value] for name, value in row.items())
            owns = {True: yes, False: no, None: None}[row["owns"]]
            table.append({**row, "owns": owns, "y": "bad" if risk + chance.gauss(0, 0.3) > 0 else "good"})
        if seed % 2:
            dataset, features = server.upload(records_as_csv(table), missing=f"{CODE},{MARKER},{NEVER}"), {}
        else:
            codes = {"rate": CODE, "count": CODE, "town": MARKER, "since": NEVER.isoformat()}
            dataset = server.upload(records_as_csv(table))
            features = {name: {"special": [code]} for name, code in codes.items()}
        settings = {"algorithm": chance.choice(["cart", "id3"]), "features": features, "validation": None}
        if is_judged:
            features |= {name: features.get(name, {}) | ends for name, ends in RANGES.items()}
            settings |= random_judgement(chance)
        settings |= {"algorithm": "scorecard", "adverse": "bad"} if is_card else {"params": {"max_depth": 6}}
        self.name = server.train(dataset, "y", **settings)["model"]
        self.document = server.api.get(f"/models/{self.name}/versions/1/export").content
        self.model, self.rows = loads(self.document), self._drawn(60)
        if is_judged:
            for row in self.rows[::8]:
                row["town"] = chance.choice(UNSEEN)

    def _drawn(self, count):
        return [{name: self.chance.choice(values) for name, values in VALUES.items()} for _ in range(count)]

    def spelled(self, spell):
        return [{name: spell(value, self.chance) for name, value in row.items()} for row in self.rows]

    @cached_property
    def answers(self):
        """With each code left out, and each category as the model itself spells it."""
        owns = {each.lower() == "true": each for each in self.model.schema.features[2].categories}
        plain = [
            {name: None if value in BLANKS else value for name, value in row.items()} for row in self.rows
        ]
        explainer = Explainer(self.model)
        answers = [explainer.answer({**row, "owns": owns.get(row["owns"])}) for row in plain]
        assert {answer["prediction"] for answer in answers} == {"bad", "good"}
        return answers

    @cached_property
    def expected(self):
        return list(map(outcome, self.answers))

    @property
    def predictions(self):
        return [each[0] for each in self.expected]

    def typed(self):
        """For a runtime whose dates and categories are text."""
        return self.spelled(lambda value, _: str(value) if isinstance(value, date | bool) else value)


def outcome(answer):
    """The prediction and its rule; then any band, action and fired rules."""
    own = answer["prediction"], answer["explanation"]["rule_id"]
    if "action" not in answer:
        return own
    fired = [each["name"] for each in answer["explanation"].get("policy", ())]
    return *own, answer["band"], answer["action"], fired


def assert_scored_alike(case, text):
    scored = csv.DictReader(io.StringIO(text))
    names = ["band", "action"] if case.is_judged else []
    found = [
        (
            row["prediction"],
            int(row["rule_id"]) if row.get("rule_id") else None,
            *(row[name] for name in names),
        )
        for row in scored
    ]
    assert found == [each[:4] for each in case.expected]


def by_sql(case, database, rows):  # noqa: F811
    rows = [
        {name: str(each) if isinstance(each, date) else each for name, each in row.items()} for row in rows
    ]
    if not case.is_judged:
        return database.answers(case.model, rows, SQL_TYPES)
    database.load(rows, SQL_TYPES)
    query = export(case.model, "sql", dialect=database.dialect, table=TABLE).content.decode()
    wrapped = f"SELECT prediction, rule_id, band, action, policy FROM ({query}) AS scored ORDER BY place"
    return [(*each, fired and json.loads(fired)) for *each, fired in database.connection.execute(wrapped)]


@pytest.fixture(scope="module")
def made(server):
    return cache(partial(Case, server))


@pytest.fixture(scope="module", params=[*PLAIN, *JUDGED, CARD, JUDGED_CARD])
def case(request, made):
    return made(*request.param)


@pytest.fixture(scope="module", params=PLAIN)
def plain(request, made):
    return made(*request.param)


@pytest.fixture(scope="module", params=[*JUDGED, JUDGED_CARD])
def judged(request, made):
    return made(*request.param)


def test_json_one_row_at_a_time(case):
    answers = [ok(case.server.predict(case.name, row, record=False)) for row in case.spelled(in_json)]
    assert list(map(outcome, answers)) == case.expected
    warned = {each["code"] for answer in answers for each in answer["warnings"]}
    assert warned <= ({"missing_value", "unseen_category"} if case.is_judged else {"missing_value"})


@pytest.mark.parametrize("form", ["json", "csv", "parquet"])
def test_a_batch(case, form):
    if form == "json":
        sent = {"json": {"rows": [{"features": row} for row in case.spelled(in_json)]}}
    elif form == "csv":
        sent = {"files": {"file": records_as_csv(case.rows)}}
    else:
        table, file = pa.Table.from_pylist(case.rows), io.BytesIO()
        pq.write_table(table.set_column(0, "rate", table["rate"].cast(pa.float32())), file)
        sent = {"files": {"file": file.getvalue()}}
    answers = ok(case.server.api.post(f"/models/{case.name}/predict/batch", **sent))["results"]
    assert list(map(outcome, answers)) == case.expected


def test_a_scored_file(case, tmp_path):
    (rows := tmp_path / "rows.csv").write_bytes(records_as_csv(case.rows))
    with Client(case.server.url, KEY) as client:
        assert_scored_alike(case, client.predict_csv(case.name, rows).decode("utf-8-sig"))


def test_the_record_and_its_replay(judged):
    body = {"rows": [{"features": row} for row in judged.spelled(in_json)[:20]]}
    answers = ok(judged.server.api.post(f"/models/{judged.name}/predict/batch", json=body))["results"]
    for answer, expected in zip(answers, judged.expected, strict=False):
        path = f"/decisions/{answer['decision_id']}"
        assert outcome(ok(judged.server.api.get(path))) == expected
        replay = ok(judged.server.api.post(f"{path}/replay"))
        assert replay["identical"]
        assert tuple(map(replay["replayed"].get, ("prediction", "rule_id", "band", "action"))) == expected[:4]


def test_an_evaluation(judged):
    rows = [row | {"y": each} for row, each in zip(judged.rows, judged.predictions, strict=True)]
    body = {"dataset": judged.server.upload(records_as_csv(rows))}
    metrics = ok(judged.server.api.post(f"/models/{judged.name}/versions/1/evaluate", json=body))["metrics"]
    counted = {
        key: Counter({each["name"]: each["rows"] for each in metrics[key]}) for key in ("bands", "policy")
    }
    assert counted["bands"] == Counter(each[2] for each in judged.expected)
    assert counted["policy"] == Counter(name for each in judged.expected for name in each[4])
    actions = Counter({each["action"]: each["rows"] for each in metrics["actions"]})
    assert actions == Counter(each[3] for each in judged.expected)


def test_mlflows_protocol(case):
    url, body = (
        f"http://127.0.0.1/mlflow/{case.name}/invocations",
        {"dataframe_records": case.spelled(in_json)},
    )
    assert list(map(outcome, ok(case.server.api.post(url, json=body))["decisions"])) == case.expected


def tensors_of(case):
    rows, kinds = case.typed(), {"rate": "FP32", "count": "INT64"}
    return [
        {
            "name": name,
            "shape": [len(rows)],
            "datatype": kinds.get(name, "BYTES"),
            "data": [row[name] for row in rows],
        }
        for name in VALUES
    ]


def test_the_open_inference_protocol(case):
    url = f"http://127.0.0.1/v2/models/{case.name}/infer"
    reply = ok(case.server.api.post(url, json={"inputs": tensors_of(case)}))
    outputs = {each["name"]: each["data"] for each in reply["outputs"]}
    assert outputs["prediction"] == case.predictions
    if case.is_judged:
        assert list(zip(outputs["band"], outputs["action"], strict=True)) == [
            each[2:4] for each in case.expected
        ]


@pytest.fixture(scope="module")
def kserve():
    """Its client pins other versions of our dependencies, so it runs in an environment of its own."""
    if not KSERVE_PYTHON.exists():
        pytest.skip(f"kserve's client is not installed in {KSERVE_PYTHON.parents[1]}, as .ci/run does it")
    script = Path(__file__).parents[1] / "support" / "ask_kserve.py"
    with subprocess.Popen([KSERVE_PYTHON, "-P", script], stdin=PIPE, stdout=PIPE, text=True) as process:
        yield process


@pytest.mark.slow
def test_kserves_own_client(case, kserve):
    inputs = tensors_of(case)
    for each in inputs:  # A tensor has no null.
        each["data"] = [
            {"BYTES": ""}.get(each["datatype"], CODE) if cell is None else cell for cell in each["data"]
        ]
    asked = {"url": case.server.url, "key": KEY, "model": case.name, "inputs": inputs}
    print(json.dumps(asked), file=kserve.stdin, flush=True)
    assert json.loads(kserve.stdout.readline()) == case.predictions


def test_the_client(case):
    with Client(case.server.url, KEY) as client:
        answers = client.predict_batch(case.name, [{"features": row} for row in case.spelled(in_python)])
    assert list(map(outcome, answers["results"])) == case.expected


def test_an_estimator_given_a_frame(case):
    estimator, frame = (
        CARTClassifier().fit(pd.DataFrame(case.rows), ["bad", "good"] * 30),
        pd.DataFrame(case.rows),
    )
    estimator.model_ = case.model
    frame = frame.astype(
        {"rate": "float32", "count": "Int64", "owns": case.chance.choice(["boolean", float])}
    )
    assert estimator.predict(frame).tolist() == case.predictions


def test_the_command(case, tmp_path):
    (model := tmp_path / "model.json").write_bytes(case.document)
    (rows := tmp_path / "rows.csv").write_bytes(records_as_csv(case.rows))
    printed = CliRunner().invoke(main, ["predict", str(model), str(rows), "--explain"]).stdout
    assert_scored_alike(case, printed)


@pytest.mark.parametrize("spell", [in_json, in_python])
def test_the_engine_and_the_python_export(case, spell):
    module, explainer, rows = {"__name__": "exported"}, Explainer(case.model), case.spelled(spell)
    exec(export(case.model, "python").content, module)
    assert [outcome(explainer.answer(row)) for row in rows] == case.expected
    names = ["prediction", "rule_id", *(["band", "action", "policy"] if case.is_judged else [])]
    assert [tuple(map(each.get, names)) for each in map(module["answer"], rows)] == case.expected


def test_sql(case, database):  # noqa: F811
    assert by_sql(case, database, case.rows) == case.expected


def test_sql_gives_no_answer_outside_a_range(judged, database):  # noqa: F811
    assert by_sql(judged, database, [judged.rows[0] | each for each in OUTSIDE]) == [(None,) * 5] * len(
        OUTSIDE
    )


@pytest.mark.parametrize("outside", OUTSIDE, ids=lambda each: str(*each.values()))
def test_a_value_outside_its_range_is_refused_alike(judged, outside, tmp_path):
    api, name, row = judged.server.api, judged.name, judged.rows[0] | outside
    sent, module = json.loads(json.dumps(row, default=str)), {"__name__": "exported"}
    exec(export(judged.model, "python").content, module)
    estimator = CARTClassifier().fit(pd.DataFrame(judged.rows), ["bad", "good"] * 30)
    estimator.model_ = judged.model
    for answer in (module["answer"], lambda row: estimator.predict(pd.DataFrame([row]))):
        with pytest.raises(ValueError, match="must be at"):
            answer(row)
    (model := tmp_path / "model.json").write_bytes(judged.document)
    (rows := tmp_path / "rows.csv").write_bytes(records_as_csv([row]))
    assert "must be at" in CliRunner().invoke(main, ["predict", str(model), str(rows)]).output
    for response in (
        judged.server.predict(name, sent),
        api.post(f"/models/{name}/predict/batch", json={"rows": [{"features": sent}]}),
        api.post(f"/models/{name}/predict/batch", files={"file": records_as_csv([row])}),
        api.post(f"http://127.0.0.1/mlflow/{name}/invocations", json={"dataframe_records": [sent]}),
    ):
        assert "must be at" in response.text and '"prediction"' not in response.text


@pytest.mark.parametrize("format", ["pmml", "onnx"])
def test_a_format_that_cannot_carry_a_judgement_refuses(judged, format):
    response = judged.server.api.get(f"/models/{judged.name}/versions/1/export", params={"format": format})
    assert "valid ranges, formulas, policy rules and bands" in ok(response, 422)["detail"]


@pytest.mark.slow
def test_pypmml(plain, java):  # noqa: F811
    rows = plain.spelled(lambda value, _: str(value) if isinstance(value, date) else value)
    assert [(answer[0], answer[2]) for answer in by_pypmml(plain.model, rows)] == plain.expected


@pytest.fixture(scope="module")
def jpmml(java):  # noqa: F811
    yield Py4JBackend()
    Py4JBackend.destroyGateway()


@pytest.mark.slow
def test_jpmml(plain, jpmml, tmp_path):
    (file := tmp_path / "model.pmml").write_bytes(export(plain.model, "pmml").content)
    evaluator = make_evaluator(str(file), backend=jpmml).verify()
    rows = plain.spelled(lambda value, _: str(value) if isinstance(value, date) else value)
    answers = [evaluator.evaluate({name: row[name] for name in plain.model.inputs}) for row in rows]
    assert [(each["prediction"], int(each["rule_id"])) for each in answers] == plain.expected


@pytest.mark.slow
def test_a_cards_score_and_reasons_in_pmml_and_its_score_in_onnx(made, jpmml, tmp_path):
    card = made(*CARD.values[0])
    scores = [(each["prediction"], each["score"]) for each in card.answers]
    assert [each[:2] for each in by_onnx(card.model, card.typed())] == scores
    (file := tmp_path / "card.pmml").write_bytes(export(card.model, "pmml").content)
    evaluator, consumer = make_evaluator(str(file), backend=jpmml).verify(), pypmml.Model.fromFile(str(file))
    rows = card.spelled(lambda value, _: str(value) if isinstance(value, date) else value)
    rows = [{name: row[name] for name in card.model.inputs} for row in rows]
    reasons = list(map(reasons_in, card.answers))
    assert any(reasons)
    for predict in (evaluator.evaluate, consumer.predict):
        found = [dict(predict(row)) for row in rows]
        assert [(each["prediction"], each["score"]) for each in found] == scores
        assert [[name for n in range(1, 5) if (name := each.get(f"reason_{n}"))] for each in found] == reasons


def test_onnx_in_both_runtimes(plain):
    rows = plain.typed()
    assert [(answer[0], answer[2]) for answer in by_onnxruntime(plain.model, rows)] == plain.expected
    inputs = [each for each in plain.model.schema.features if each.name in plain.model.inputs]
    tensors = {each.name: tensor(each, [row[each.name] for row in rows]) for each in inputs}
    evaluator = ReferenceEvaluator(export(plain.model, "onnx").content)
    predictions, rules = evaluator.run(["prediction", "rule_id"], tensors)
    assert list(zip(predictions.tolist(), rules.tolist(), strict=True)) == plain.expected


@pytest.mark.parametrize("bad", ["many", True, float("inf"), np.bool_(False)], ids=repr)
def test_what_is_no_number_is_refused_alike(case, bad):
    name = next(each for each in ("rate", "count") if each in case.model.inputs)
    module, row = {"__name__": "exported"}, {**case.rows[0], name: bad}
    exec(export(case.model, "python").content, module)
    for answer in (Explainer(case.model).answer, module["answer"]):
        with pytest.raises(ValueError, match=name):
            answer(row)


def test_a_datasets_markers_show_in_the_version_and_a_version_without_them_warns(server):
    rows = [
        {"debt": debt, "y": "bad" if debt == CODE or debt > 30 else "good"}
        for debt in [CODE] * 9 + [*range(40)]
    ]
    version = server.train(server.upload(records_as_csv(rows), missing=str(CODE)), "y")
    assert version["features"] == {"debt": {"special": [str(CODE)]}}
    assert ok(server.predict(version["model"], {"debt": CODE}))["prediction"] == "bad"

    # As release 0.1.0 stored it: the dataset shows the marker, and the model does not know it.
    dataset = server.upload(
        records_as_csv([{**row, "debt": None} if row["debt"] == CODE else row for row in rows])
    )
    old = server.train(dataset, "y")["model"]
    server.sql("UPDATE datasets SET read_as = ? WHERE id = ?", '{"missing": ["-999"]}', dataset)
    answer = ok(server.predict(old, {"debt": CODE}))
    assert (answer["prediction"], answer["warnings"][0]["code"]) == ("good", "missing_marker")


def test_codes_that_an_earlier_table_left_behind_are_named(server):
    table = records_as_csv([{"debt": debt, "y": "bad" if debt > 60 else "good"} for debt in range(100)])
    model = server.train(server.upload(table, missing="99"), "y")["model"]
    for options, is_warned in (({"missing": "99"}, False), ({}, True)):
        warnings = server.train(server.upload(table, **options), "y", model=model)["warnings"]
        assert ("inherited_special_codes" in [each["code"] for each in warnings]) is is_warned
