import math
import random
import re
from string import Formatter

import pytest

from whytree.core.explain.merging import Allowed
from whytree.core.explain.sentences import Sentences, number_text
from whytree.core.languages import CATALOGUES
from whytree.core.problems import InputError
from whytree.core.tree.declarations import Declared, Spread
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature, Schema

TOWNS = tuple("abcdefghijkl")
INCOME, HOUSE, TOWN = range(3)
SCHEMA = Schema(
    (
        Feature("monthly_income", "number"),
        Feature("owns_house", "category", ("no", "yes")),
        Feature("Town", "category", TOWNS),
    )
)
LOW = Allowed(at_most=5000, missing=False)


def sentences(lang="en", **income):
    return Sentences(Model((), SCHEMA, "y", declared={"monthly_income": Declared(**income)}), lang)


def shape(catalogue):
    return {
        (section, key): {part[1] for part in Formatter().parse(text)} - {None}
        if isinstance(text, str)
        else type(text)
        for section, messages in catalogue.items()
        for key, text in messages.items()
    }


@pytest.mark.parametrize("lang", CATALOGUES)
def test_each_catalogue_has_every_key_with_the_same_placeholders(lang):
    assert shape(CATALOGUES[lang]) == shape(CATALOGUES["en"])


def test_an_unknown_language_lists_the_choices():
    with pytest.raises(InputError, match=r"'en'.*'zh'"):
        sentences("xx")


def test_a_reason_with_and_without_declarations():
    declared = {"label": {"en": "pay", "zh": "月收入"}, "unit": "¥"}
    assert (
        sentences(**declared).reason(INCOME, LOW).for_row(4200, None)
        == "Your pay (¥4,200) is too low: it is ¥5,000 or less"
    )
    assert (
        sentences("zh", **declared).reason(INCOME, LOW).for_row(4200, None)
        == "您的月收入（¥4,200）过低：未超过¥5,000"
    )
    assert sentences().reason(INCOME, LOW).general == "Your monthly income is too low: it is 5,000 or less"
    house = sentences().reason(HOUSE, Allowed(categories=("no",)))
    assert house.for_row(0, None) == "Your answer for “owns house” is “no” rather than “yes”"


@pytest.mark.parametrize(
    ("unit", "value", "text"),
    [
        ("HK$", -1200.5, "-HK$1,200.5"),
        ("%", 35, "35%"),
        ("months", 24, "24 months"),
        ("months", 1, "1 month"),
        ("$/month", 9, "$9/month"),
        ("{0}", 2, "2 {0}"),
    ],
)
def test_units_stand_where_they_belong(unit, value, text):
    assert f"({text})" in sentences(unit=unit).reason(INCOME, LOW).for_row(value, None)


def test_a_number_reads_back_as_exactly_itself():
    chance = random.Random(0)
    for _ in range(2000):
        value = chance.uniform(-1, 1) * 10.0 ** chance.randint(-20, 20)
        text = number_text(value, "en")
        assert re.fullmatch(r"-?\d{1,3}(,\d{3})*(\.\d+)?", text)
        assert float(text.replace(",", "")) == value


def test_a_declared_reason_is_not_used_for_a_missing_value_or_in_another_language():
    reason = sentences().reason(INCOME, Allowed(at_most=5000), ["Income too low"])
    assert reason.for_row(1, None) == "Income too low"
    assert reason.for_row(math.nan, None) == "Your monthly income was not provided"
    only_missing = sentences().reason(INCOME, Allowed(present=False), ["Income too low"])
    assert only_missing.general == "Your monthly income was not provided"
    assert "未超过5,000" in sentences("zh").reason(INCOME, LOW, [{"en": "Too low"}]).general


def test_a_long_list_is_shortened_truthfully():
    most = sentences().reason(TOWN, Allowed(categories=TOWNS[:10], missing=False))
    assert most.general == "Your town is something other than “k” or “l”"
    half = sentences().reason(TOWN, Allowed(categories=TOWNS[:6]))
    assert half.general == "Your town is “a”, “b”, “c” or one of 3 others, or was not provided"
    assert half.for_row(5, None) == "Your town is “f”"
    assert half.for_row(math.nan, "z\n").startswith("Your town (“z\\n”) is not one that we recognise")


def test_a_change():
    assert sentences(unit="¥").change([(INCOME, 4200, 5001), (TOWN, math.nan, 1)], "approve") == (
        "If your monthly income were ¥5,001 instead of ¥4,200 and we had your town, which was lacking, "
        "the outcome could be “approve”, depending on what that information shows"
    )


def test_blanks_come_last_in_a_change_and_together():
    mixed = [(TOWN, math.nan, 1), (INCOME, 4200, 5001)]
    assert sentences().change(mixed, "approve") == sentences().change(mixed[::-1], "approve")
    assert sentences().change([(INCOME, math.nan, 5001), (TOWN, math.nan, 1)], "approve") == (
        "If we had your monthly income and your town, which were lacking, "
        "the outcome could be “approve”, depending on what that information shows"
    )


@pytest.mark.parametrize("label", ["assets", "other payment plans", "years in the job"])
def test_is_never_follows_a_plural(label):
    assert sentences(label=label).reason(INCOME, LOW).general.startswith(f"Your answer for “{label}” is")


@pytest.mark.parametrize("label", ["status", "address", "number of accounts", "time in years"])
def test_a_singular_that_ends_in_s_stays_plain(label):
    assert sentences(label=label).reason(INCOME, LOW).general.startswith(f"Your {label} is")


def test_a_band_that_holds_one_whole_number_names_it():
    model = Model((), SCHEMA, "y", spreads={"monthly_income": Spread(decimals=0)})
    reason = Sentences(model, "en").reason(INCOME, Allowed(above=15, at_most=16))
    assert reason.for_row(16, None) == "Your monthly income is 16"
    assert reason.for_row(15.5, None) == "Your monthly income (15.5) is in the range above 15 and up to 16"
