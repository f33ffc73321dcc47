import math
import operator
import random

import numpy as np
import pytest

from tests.support.judged import BANDS, judged, rule
from whytree.core.problems import InputError
from whytree.core.tree.amending import with_judgement
from whytree.core.tree.binding import Binder
from whytree.core.tree.deriving import of_columns, of_row
from whytree.core.tree.expressions import term_of
from whytree.core.tree.firing import Policy
from whytree.core.tree.judging import check_judgement
from whytree.core.tree.schema import Feature, Schema

FEATURES = {
    **{name: Feature(name, "number") for name in ("a", "b", "月 income")},
    "job": Feature("job", "category", ("clerk", "none")),
    "day": Feature("day", "date"),
}
SCHEMA, NAN = Schema(tuple(FEATURES.values())), math.nan
FORMS = [
    *(f"({{}} {op} {{}})" for op in ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "and", "or")),
    *("min({}, {})", "max({}, {}, {})", "abs({})", "(-{})", "(not {})"),
    *("if({}, {}, {})", "({} if {} else {})", "default({}, {})", "is_blank({})"),
]
ATOMS = ["a", "b", "`月 income`", "0", "2.5", "1e300", "(job == 'none')", "days('1970-01-02', day)"]


def term(formula):
    return term_of("x", formula, FEATURES, FEATURES.get)


def checked(adverse="bad", threshold=None, **given):
    return check_judgement(
        given, adverse=adverse, threshold=threshold, columns=FEATURES, feature_of=FEATURES.get
    )


def random_formula(chance, depth):
    if not depth or chance.random() < 0.15:
        return chance.choice(ATOMS)
    return chance.choice(FORMS).format(*(random_formula(chance, depth - 1) for _ in range(3)))


def test_a_row_and_a_column_give_the_same_result_on_random_formulas():
    chance, amounts = random.Random(0), [NAN, 0.0, 1.0, -3.0, 0.1, 1e300, -1e-300]
    rows = [
        [*chance.choices(amounts, k=3), chance.choice([NAN, 0.0, 1.0]), chance.choice([NAN, 1.0, 20000.0])]
        for _ in range(30)
    ]
    for _ in range(300):
        read = term(formula := random_formula(chance, 3))
        by_row = list(map(of_row(read, SCHEMA), rows))
        assert np.array_equal(by_row, of_columns(read, SCHEMA, np.array(rows).T, 30), equal_nan=True), formula
        assert not np.isinf(by_row).any()


@pytest.mark.parametrize(
    ("formula", "result"),
    [
        *[("a / 4 + 1", 2.5), ("a / 0", NAN), ("a + b", NAN), ("max(a, b)", NAN), ("a * 1e307 * 100", NAN)],
        *[("default(b, 7)", 7), ("is_blank(b)", 1), ("if(a > 5, 1, b)", 1), ("if(b > 5, 1, 2)", NAN)],
        *[("a < 18 or a / 0 > 3", 1), ("b or a", 1), ("b or 0", NAN), ("0 or 0", 0), ("not (b and 0)", 1)],
        *[("b and a > 9", 0), ("a and b", NAN), ("a and 2", 1), ("min(50, 100)", 50), ("max(1,1000)", 1000)],
        *[("job not in ['none']", 1), ("days('1970-01-01', day)", 10), ("day < '1970-01-05'", 0)],
    ],
)
def test_what_a_formula_gives(formula, result):
    assert of_row(term(formula), SCHEMA)([6.0, NAN, 1.0, 0.0, 10.0]) == pytest.approx(result, nan_ok=True)


@pytest.mark.parametrize(
    ("derived", "told"),
    [
        ({"x": "a + jbo"}, "character 5: there is no column 'jbo'"),
        ({"x": "`月 income` + job"}, "character 14: job is a category"),
        ({"x": "day * 2"}, "character 1: day is a date"),
        ({"x": "job == 'cook'"}, "is never 'cook'"),
        ({"x": "min(a)"}, "takes 2 to 20"),
        ({"x": "min(a, 50,000)"}, "character 8: 50,000 could be one number or several. Write 50000"),
        ({"x": "job == '1,000'"}, "is never '1,000'"),
        ({"x": "min(`1,000`, b1,100)"}, "no column '1,000'"),
        ({"x": "(a + "}, "cannot be read"),
        ({"x": "y + 1", "y": "x + 1"}, "x → y → x"),
        ({"x": "a" + " + a" * 200}, "500 characters"),
        ({"x": "-" * 40 + "a"}, "nested over 30"),
        ({"x": 3}, "must be a text"),
        ({"a": "b"}, "a column already"),
        ({f"x{at}": f"x{at - 1} + 1" if at else "a" for at in range(12)}, "build on one another"),
    ],
)
def test_a_wrong_formula_is_refused_with_its_place(derived, told):
    with pytest.raises(InputError) as refusal:
        checked(derived=derived)
    assert told in refusal.value.message


@pytest.mark.parametrize(
    "formula",
    [
        *("print(a)", "a.real", "a[0]", "(lambda: 1)()", "[a for a in b]", "f'{a}'", "(a := 1)", "a ** 2"),
        *("a; b", "a # b", "a\0", "min(*a)", "abs(x=a)", "1j", "None", "b'a'", "1e999", "(" * 240 + "a"),
    ],
)
def test_python_that_is_not_the_language_is_refused(formula):
    with pytest.raises(InputError):
        term(formula)


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"bands": [BANDS[0], BANDS[2], BANDS[1]]}, "out of order"),
        ({"bands": [*BANDS, {"name": "D", "from": 0.9, "action": "accept"}]}, "out of order"),
        ({"bands": BANDS[1:]}, "must start from 0"),
        ({"bands": [BANDS[0], BANDS[1] | {"from": NAN}]}, "must be a probability"),
        ({"bands": BANDS, "threshold": 0.3}, "is the `threshold`"),
        ({"bands": BANDS, "adverse": None}, "needs the `adverse`"),
        ({"policy": [rule("r", "refuse", ("a", "<", 1), ("a", ">=", 1))]}, "can never fire"),
        ({"policy": [rule("r", "refer", ("job", "in", ["none"]), ("job", "missing"))]}, "can never fire"),
        ({"policy": [rule("r", "refuse", ("job", "<", 1))]}, "is a category"),
        ({"policy": [rule("r", "refuse", ("a", "<", "many"))]}, "finite number"),
        ({"policy": [rule("r", "refuse", ("a", "<", [21]))]}, "one finite number such as 21, not [21]."),
        ({"policy": [rule("r", "refuse", ("job", "in", [None, {}]))]}, "A blank is no category"),
        ({"policy": [rule("r", "refuse", ("job", "in", [{}]))]}, "{} is no category"),
        ({"policy": [rule("r", "refuse", ("c", "<", 1))]}, "'c'"),
        ({"policy": [rule("r", "accept", ("a", "<", 1))]}, "'accept'"),
        ({"policy": [rule("r", "refuse")]}, "1 to 20 conditions"),
        ({"policy": [rule("r", "refuse", ("a", "<", 1))] * 2}, "twice"),
    ],
)
def test_wrong_rules_and_bands_are_refused(given, told):
    with pytest.raises(InputError) as refusal:
        checked(**given)
    assert told in refusal.value.message


def test_a_comparison_is_exact_at_its_bound_and_a_blank_meets_it_only_if_told_to():
    ops = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
    cases = [(op, blank) for op in ops for blank in (False, True)]
    rules = [rule(f"r{at}", "refuse", ("a", op, 0.3, blank)) for at, (op, blank) in enumerate(cases)]
    policy = Policy(checked(policy=rules).judgement.policy, SCHEMA)
    values = [math.nextafter(0.3, 0), 0.3, math.nextafter(0.3, 1), NAN]
    among = policy.fired_among(np.array([values]))
    for row, value in enumerate(values):
        met = [blank if math.isnan(value) else ops[op](value, 0.3) for op, blank in cases]
        assert policy.fired([value], {}) == among[row] == tuple(np.flatnonzero(met))


def test_a_category_that_training_never_saw_is_no_blank_to_a_rule():
    tests = [("in", ["cook"]), ("not in", ["cook"]), ("missing",), ("present",)]
    model = judged(policy=[rule(f"r{at}", "refer", ("job", *each)) for at, each in enumerate(tests)])
    policy, binder = Policy(model.judgement.policy, model.schema), Binder(model)
    for job, fired in {"cook": (0, 3), "pilot": (1, 3), "clerk": (1, 3), None: (2,)}.items():
        row = binder.bind(dict.fromkeys(model.inputs) | {"job": job})
        assert policy.fired(row.values, row.unseen) == fired


def test_a_judgement_adds_features_at_the_end_and_keeps_the_formulas_that_splits_rest_on():
    before = judged()
    after = judged(derived={"ltv": "loan / value", "spare": "value - loan"})
    assert list(after.schema.index_of) == [*before.schema.index_of, "spare"]
    with pytest.raises(InputError, match="rest on the formula of 'ltv'"):
        with_judgement(before, checked(derived={"ltv": "a / b"}))
