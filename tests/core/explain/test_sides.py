"""Reasons name the side that hurt, and changes keep to directions and to values that people have."""

from dataclasses import replace

import orjson
import pytest

from tests.support.fitting import table_of, trained
from whytree.core.explain.explainer import Explainer
from whytree.core.tree.declarations import Declared
from whytree.core.tree.directions import Directions

OWN = {"reason": "Own words", "code": "R0"}


def model_of(values, is_bad, directions=None, **declared):
    table = table_of(x=values, y=["bad" if is_bad(each) else "ok" for each in values])
    model = trained(table, "cart").model
    return replace(
        model, adverse="bad", declared={"x": Declared(**declared)}, directions=directions or Directions()
    )


def why(model, value):
    explainer = Explainer(model)
    answer = explainer.answer({"x": value})
    assert explainer.encoded({"x": value})[2] == orjson.dumps(answer)
    for change in answer["explanation"]["changes"]:
        assert explainer.answer(change["set"])["prediction"] == "ok"
    return answer["explanation"]


def said(model, value):
    [reason] = why(model, value)["reasons"]
    return reason["text"], reason["code"]


def asked(model, value):
    return [change["set"]["x"] for change in why(model, value)["changes"]]


def test_a_declared_reason_goes_only_to_the_side_that_it_can_mean():
    def model(low, high, **declared):
        return model_of(list(range(100)), lambda x: x < low or x > high, **OWN, **declared)

    assert said(model(40, 97), 3) == ("Own words", "R0")
    assert said(model(40, 97), 99) == ("Your x (99) is above 97", None)
    assert said(model(20, 79), 3) == ("Your x (3) is too low: it is 19 or less", None)
    assert said(model(20, 79, direction="up"), 3) == ("Own words", "R0")
    assert said(model(20, 79, direction="up"), 99) == ("Your x (99) is above 79", None)


def test_having_answered_is_told_truthfully_and_never_undone():
    model = model_of([*range(20), *[None] * 20], lambda x: x is not None, **OWN)
    text, code = said(model, 0)
    assert text.startswith("Your x (0) is on record") and code is None and asked(model, 0) == []
    assert why(replace(model, directions=Directions(guards_blanks=True)), 0)["reasons"] == []


def test_text_and_code_follow_the_row_within_one_rule():
    sides = {"low": {"text": "Low", "code": "R1"}, "missing": {"text": "Lacking", "code": "R2"}}
    model = model_of([*range(20), None, None], lambda x: x is None or x < 10, reasons=sides, **OWN)
    assert (said(model, None), said(model, 1)) == (("Lacking", "R2"), ("Low", "R1"))
    assert said(replace(model, declared={"x": Declared(**OWN)}), None) == ("Your x was not provided", None)
    together = Explainer(model).encoded_together([{"x": 1}, {"x": None}] * 20)
    assert all(number % 2 == 0 and b'"R1"' in line for numbers, _, line in together for number in numbers)
    assert not any(letter.isdigit() for letter in why(model, None)["changes"][0]["text"])


def test_where_a_direction_is_obeyed_the_favourable_side_is_no_part_of_a_reason():
    model = model_of(list(range(30)), lambda x: 10 <= x < 20)
    assert said(model, 12)[0] == "Your x (12) is in the range above 9 and up to 19"
    assert asked(model, 12) == [9]
    model = replace(model, directions=Directions({"x": "decreasing"}))
    assert said(model, 12)[0] == "Your x (12) is too low: it is 19 or less"
    assert asked(model, 12) == [20]


def test_an_unfavourable_test_is_named_even_if_it_raised_nothing():
    model = model_of(list(range(30)), lambda x: x < 10, Directions({"x": "increasing"}))
    [reason] = why(replace(model, threshold=0.0), 20)["reasons"]
    assert (reason["text"], reason["weight"]) == ("Your x (20) is too high: it is above 9", 0)


def test_an_ordered_category_has_sides_and_moves_to_the_nearest_real_value():
    model = model_of(list("AAAABBCDDD"), lambda x: x > "B", order=list("ABCD"))
    assert said(model, "D")[0] == "Your x (“D”) is too high: it is above “B”"
    assert asked(model, "D") == ["B"]
    unseen_b = replace(model, spreads={"x": replace(model.spreads["x"], commonest=(0, 3, 2))})
    assert asked(unseen_b, "D") == ["A"]
    assert asked(replace(model, declared={"x": Declared(order=list("ABCD"), direction="up")}), "D") == []


@pytest.mark.parametrize(
    ("values", "new"), [([*range(400), 7.123], "173"), ([each + 1 / 3 for each in range(400)], "174")]
)
def test_a_change_keeps_the_usual_precision(values, new):
    [change] = why(model_of(values, lambda x: x < 173), 94.36666667)["changes"]
    assert f"were {new} instead of about 94.4," in change["text"]


def test_rounding_never_crosses_a_bound():
    model = model_of(list(range(200)), lambda x: x > 100)
    assert said(model, 100.50000001)[0] == "Your x (about 101) is too high: it is above 100"
    model = model_of([each / 100 for each in range(9900, 10100)], lambda x: x <= 99.96)
    assert said(model, 99.95812345)[0] == "Your x (about 99.96) is too low: it is 99.96 or less"
