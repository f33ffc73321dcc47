import json
import re

import pandas as pd
import pytest

from whytree.core.estimators import CARTClassifier
from whytree.core.learn.order_hints import suggested_order

ORDERED = [
    list("ABCDEFG"),
    [f"{letter}{step}" for letter in "ABCDEFG" for step in range(1, 6)],
    ["AAA", "AA+", "AA", "A", "A-", "BBB", "B"],
    ["<0", "0<=X<200", ">=200"],
    ["... < 100 DM", "100 <= ... < 500 DM", "... >= 500 DM"],
    ["< 1 year", "1 year", "2 years", "9 years", "10+ years"],
    ["0", "1-3", "4 - 10", "over 10"],
    ["under $5,000", "$5,000 to $10,000", "$10k+"],
    ["(-5, 0]", "(0,100]", "(100,200]"],
    ["1年以下", "1-3年", "3至5年", "5年以上"],
    ["very_low", "Low", "medium", "HIGH"],
    ["poor", "fair", "good", "excellent"],
    ["低", "中", "高"],
    ["差", "一般", "良好", "优秀"],
]


@pytest.mark.parametrize("order", ORDERED)
@pytest.mark.parametrize("odd", [[], ["no checking"]])
def test_ordered_values_are_put_in_order(order, odd):
    assert suggested_order(sorted(order + odd, reverse=True)) == order


@pytest.mark.parametrize(
    "values",
    [
        "yes no unknown",
        "AL AK AZ CA DE GA",
        "A11 A12 A13 A14",
        "A1 B7 C3 D9",
        "C Q S",
        "A B AB O",
        "A B C X",
        "555-1234 556-2000 557-3000",
        "2020-01 2020-02 2020-03",
        "id-1 id-2 id-3",
        "101 205 307",
        "low high own rent",
    ],
)
def test_names_and_codes_are_left_alone(values):
    assert suggested_order(values.split()) is None


@pytest.mark.filterwarnings("error")
def test_the_warning_needs_an_adverse_class_and_its_suggestion_ends_it():
    rows = pd.DataFrame({"balance": ["<0", "0<=X<200", ">=200", "no account"] * 10})
    outcomes = ["bad", "bad", "good", "good"] * 10
    CARTClassifier().fit(rows, outcomes)
    with pytest.warns(UserWarning, match="look ordered") as caught:
        CARTClassifier(adverse="bad").fit(rows, outcomes)
    features = json.loads(re.search(r"\{.*\}", str(caught[0].message))[0])
    assert features["balance"]["order"] == ["<0", "0<=X<200", ">=200"]
    CARTClassifier(adverse="bad", features=features).fit(rows, outcomes)
