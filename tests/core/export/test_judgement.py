"""Ranges, formulas, policy rules and bands, in every format."""

import json
import random
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tests.core.export.test_python import loaded
from tests.core.export.test_sql import TABLE, database, postgresql, sqlite  # noqa: F401
from tests.support.handmade_models import model_of, node
from whytree.core.export import export
from whytree.core.problems import InputError
from whytree.core.tree.amending import with_judgement
from whytree.core.tree.binding import Binder
from whytree.core.tree.declarations import Declared
from whytree.core.tree.firing import Policy
from whytree.core.tree.judging import check_judgement
from whytree.core.tree.routing import Router
from whytree.core.tree.schema import Feature

ODD = 'it\'s "x"; -- */ \\ %s é'
FEATURES = [
    Feature("a", "number", low=-3, high=9, special=("-999",)),
    Feature("b", "number", low=-3, high=9),
    Feature("job", "category", ("Own", "own", "clerk", ODD, "a\r\n b"), special=("XX", "-1")),
    Feature("opened", "date", low=0, high=30000, special=("9999-12-31",)),
    Feature("step 1", "date", low=0, high=30000),
]
DAYS = ["1969-12-31", "2020-01-01", "2020-02-29", "2024-03-31", None]
VALUES = {
    "a": [-999, -3, 0, 0.1, 1, 2, 7, None],
    "b": [-0.7, 0, 0.3, 1, 2, 3, None],
    "job": [*FEATURES[2].categories, "OWN", " Clerk", "pilot", "PILOT ", "boat", "XX", "-1.0", "", " ", None],
    "opened": [*DAYS, "9999-12-31"],
    "step 1": DAYS,
}
BANDS = [
    {"name": ODD, "from": 0, "action": "accept"},
    {"name": "B", "from": 0.3, "action": "refer"},
    {"name": "C", "from": 0.7, "action": "refuse"},
]
FORMULAS = [
    "a / b",
    "(a > 0) / ((b > 0) + (a > 0) + 1) - -a * 0.354",
    "1 / 0 + a",
    "min(a, b, 1.5) + max(a, -b) * abs(a)",
    "(a > 0 and b) + 2 * (not b)",
    "a or b or 0",
    "if(a, b, 1 / b)",
    "default(a / b, 5) + is_blank(job) + 2 * is_blank(opened)",
    "(job == 'clerk') + 2 * (job not in ['Own', 'clerk']) + (job in [])",
    "(a == b) + 2 * (a != 1) + 4 * (a <= b) + 8 * (a >= 2) + 16 * (a < b)",
    "days(opened, `step 1`) / 7 + (opened < '2020-02-29')",
    "days('2000-01-01', max(default(opened, '2021-01-01'), if(a, `step 1`, '2022-02-02')))",
    "min(opened, `step 1`)",
    "b",
    "2.5",
]


def judged(trees=1, missing=0, declared=None, **given):
    plain = model_of(
        [node(-1, 0, 0.5, missing=missing), node(0), node(0, 1, 1.0), node(2), node(2)], FEATURES
    )
    value = plain.trees[0].value.copy()
    value[[1, 3, 4]] = [[0.9, 0.1], [0.7, 0.3], [0.2, 0.8]]
    plain = replace(plain, trees=(replace(plain.trees[0], value=value),) * trees, adverse=plain.classes[1])
    by_name = {each.name: each for each in FEATURES}
    checked = check_judgement(
        given, adverse=plain.adverse, threshold=None, columns=by_name, feature_of=by_name.__getitem__
    )
    return replace(with_judgement(plain, checked), declared=declared or {})


def rule(name, feature, op, value=None, action="refer", **more):
    return {"name": name, "when": [{"feature": feature, "op": op, "value": value, **more}], "action": action}


def drawn(count):
    chance = random.Random(0)
    return [{name: chance.choice(values) for name, values in VALUES.items()} for _ in range(count)]


def decisions(model, rows):
    """The engine's prediction, band, action and fired rules, or None where it refuses the row."""
    binder, router, judgement = Binder(model), Router(model.trees[0]), model.judgement
    policy = Policy(judgement.policy, model.schema)
    for row in rows:
        try:
            bound = binder.bind(row)
        except InputError:
            yield None
            continue
        value = sum(tree.value[router.leaf(bound.values)] for tree in model.trees) / len(model.trees)
        fired = [judgement.policy[at] for at in policy.fired(bound.values, bound.unseen)]
        own, band = model.prediction(value), judgement.band_of(value[1])
        action = judgement.action(band, own == model.adverse, fired)
        names = [each.name for each in fired]
        yield model.adverse if action == "refuse" else own, band and band.name, action, names


def by_sql(database, model, rows, types=None, **options):  # noqa: F811
    usual = {"number": "double precision", "category": "text", "date": "date"}
    database.load(rows, types or {each.name: usual[each.type] for each in FEATURES})
    query = export(model, "sql", dialect=database.dialect, table=TABLE, **options).content.decode()
    wrapped = f"SELECT prediction, band, action, policy FROM ({query}) AS scored ORDER BY place"
    found = database.connection.execute(wrapped).fetchall()
    return [(*each[:3], json.loads(each[3])) if any(each) else None for each in found]


def by_python(model, rows):
    answer = loaded(model)["answer"]
    for row in rows:
        try:
            yield tuple(map(answer(row).get, ("prediction", "band", "action", "policy")))
        except ValueError:
            yield None


def assert_alike(database, model, rows):  # noqa: F811
    expected = list(decisions(model, rows))
    assert by_sql(database, model, rows) == expected
    assert list(by_python(model, rows)) == expected
    return expected


def revealing(derived, rows):
    """A model with a rule for each value that `f` takes, which fires at just those bits."""
    model = judged(derived=derived, policy=[rule("blank", "f", "missing")])
    index, binder = model.schema.index_of["f"], Binder(model)
    numbers = {each for row in rows if (each := binder.bind(row).values[index]) == each}
    policy = [rule("blank", "f", "missing")]
    for at, value in enumerate(map(model.schema.features[index].to_json, numbers)):
        when = [{"feature": "f", "op": op, "value": value} for op in ("<=", ">=")]
        policy.append({"name": str(at), "when": when, "action": "refer"})
    return judged(derived=derived, policy=policy)


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_gives_the_same_bits(database, formula):  # noqa: F811
    rows = drawn(100)
    assert_alike(database, revealing({ODD: formula, "f": "`in between`", "in between": formula}, rows), rows)


def test_a_result_too_large_to_hold_is_blank(sqlite):  # noqa: F811
    rows = drawn(40)
    assert_alike(sqlite, revealing({"f": "1 / (a * 9e307) + b / 1e-320"}, rows), rows)


def test_the_deepest_formulas_run_and_stay_small(database):  # noqa: F811
    derived, before = {}, "a"
    for name in [*"ghijklmno", "f"]:
        derived[name], before = "abs(" * 26 + f"min({before}, {before} + b) / 3" + ")" * 26, name
    rows = drawn(10)
    assert_alike(database, model := revealing(derived, rows), rows)
    assert len(export(model, "sql").content) < 500_000


@pytest.mark.parametrize("trees", [1, 3])
@pytest.mark.parametrize("parts", [["policy"], ["bands"], ["policy", "bands"]], ids=" ".join)
def test_rules_and_bands_decide_alike(database, parts, trees):  # noqa: F811
    policy = [
        rule(ODD, "job", "in", ["pilot", "Own", ODD]),
        rule("stranger", "job", "not in", ["own", "clerk", "pilot", "Own"], "refuse"),
        rule("own or blank", "job", "in", ["own"], or_missing=True),
        rule("late", "opened", ">=", "2024-03-31", "refuse"),
        rule("small", ODD, "<", -3, or_missing=True),
        {
            "name": "both",
            "action": "refer",
            "when": [{"feature": "job", "op": "missing"}, {"feature": "a", "op": "present"}],
        },
        {
            "name": "known",
            "action": "refer",
            "when": [{"feature": "job", "op": "present"}, {"feature": "b", "op": ">", "value": 2}],
        },
    ]
    given = {name: {"policy": policy, "bands": BANDS}[name] for name in parts}
    expected = assert_alike(database, judged(trees, derived={ODD: "b - 1"}, **given), drawn(300))
    assert {each[2] for each in expected} == {"accept", "refer", "refuse"}


def test_a_row_outside_a_range_gets_no_answer(database):  # noqa: F811
    declared = {
        "a": Declared(min=0),
        "opened": Declared(min="2020-01-01", max="2020-02-29"),
        "ratio": Declared(max=2),
        "sum": Declared(required=True),
    }
    model = judged(declared=declared, derived={"ratio": "a / b", "sum": "b + 1"}, bands=BANDS)
    assert 20 < assert_alike(database, model, drawn(200)).count(None) < 180
    assert loaded(model)["answer"]({"a": 1, "b": 1})["band"] == "B"


def test_a_blended_row_gets_no_action_in_sql(database):  # noqa: F811
    model = judged(missing=-1, policy=[rule("big", "b", ">", 1, "refuse")], bands=BANDS)
    rows = [drawn(1)[0] | {"a": a, "b": 2} for a in (None, 0)]
    found = by_sql(database, model, rows, blend="no_answer")
    assert found == [None, (model.adverse, ODD, "refuse", ["big"])]


def test_too_many_operations_are_refused_for_sql():
    derived = {f"f{at}": " + ".join(["a * b"] * 10) for at in range(100)}
    model = judged(derived=derived, policy=[rule(name, name, "missing") for name in derived])
    with pytest.raises(InputError, match=r"operations of formulas.*'python'"):
        export(model, "sql")


@pytest.mark.parametrize("format", ["pmml", "onnx"])
@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"declared": {"a": Declared(min=0)}}, "valid ranges"),
        ({"derived": {"f": "a"}}, "formulas"),
        ({"policy": [rule("r", "a", "missing")], "bands": BANDS}, "policy rules and bands"),
    ],
)
def test_a_format_that_cannot_carry_it_names_it(format, given, named):
    with pytest.raises(InputError, match=f"model's {named}. Use the format 'sql', 'python'"):
        export(judged(**given), format)


def test_the_outline_lists_it_and_a_picture_says_that_it_applies():
    policy = [rule("jobless", "job", "not in", ["clerk"], "refuse", or_missing=True)]
    model = judged(declared={"a": Declared(min=0)}, derived={"f": "a /\nb"}, policy=policy, bands=BANDS)
    lines = export(model, "text").content.decode().splitlines()
    assert {"  a: at least 0", "  f = a /\\nb", "  B: refer from 0.3"} <= set(lines)
    assert '  jobless: refuse if (job not in ["clerk"] or is missing)' in lines
    svg = "".join(ElementTree.fromstring(export(model, "svg").content).itertext())
    for picture in (svg, export(model, "dot").content.decode()):
        assert "valid ranges, formulas, policy rules and bands" in picture and "on top of the tree" in picture


@pytest.mark.parametrize(
    "formula", ["a > 0 or b / 0 > 3", "a > 0 and b / 0 > 3", "a or b or 0", "a and b and 1"]
)
def test_one_part_settles_and_and_or_whatever_is_blank(database, formula):  # noqa: F811
    rows = drawn(60)
    decided = assert_alike(database, revealing({"f": formula}, rows), rows)
    assert {each[3] == ["blank"] for each in decided} == {True, False}
