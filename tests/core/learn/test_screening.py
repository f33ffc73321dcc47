import numpy as np
import pytest

from whytree.core.learn.request import TrainingRequest, check_request
from whytree.core.problems import InputError
from whytree.core.table.table import Column


def words(distinct, n_rows, blank=0):
    return Column.of_texts("x", [f"w{row % distinct}" for row in range(n_rows - blank)] + [None] * blank)


def numbers(values):
    return Column.of_numbers("x", values)


def plan_for(column, *, target=None, **request):
    rows = np.arange(len(column))
    others = [
        Column.of_numbers("z", rows % 3),
        Column.of_numbers("y", rows % 2 if target is None else target),
    ]
    summaries = [each.summary() for each in (column, *others)]
    return check_request(TrainingRequest("y", **request), summaries, len(column), None)


@pytest.mark.parametrize(
    ("column", "request_", "is_used", "codes"),
    [
        (words(50, 50), {}, False, ["id_column"]),
        (words(49, 49), {}, True, ["many_categories"]),
        (words(96, 100), {}, False, ["id_column"]),
        (words(95, 100), {}, True, ["many_categories"]),
        (words(500, 1000, blank=500), {}, False, ["id_column"]),
        (words(10, 1000, blank=990), {}, True, []),
        (words(60, 60), {"keep": ["x"]}, True, ["many_categories"]),
        (words(60, 60), {"ignore": ["x"]}, False, []),
        (words(2000, 30_000), {}, True, ["many_categories"]),
        (words(50, 30_000), {}, True, []),
        (numbers(np.arange(1001, 1061)[::-1]), {}, True, ["row_counter"]),
        (numbers(np.arange(60)), {"keep": ["x"]}, True, []),
        (numbers(np.arange(49)), {}, True, []),
        (numbers(np.arange(60) * 137), {}, True, []),
        (numbers(np.arange(60) / 2), {}, True, []),
        (numbers(np.arange(3000) % 300), {"categorical": ["x"]}, True, ["many_categories"]),
    ],
)
def test_doubtful_columns_are_left_out_or_warned_of(column, request_, is_used, codes):
    plan = plan_for(column, **request_)
    assert ("x" in plan.features) == is_used
    assert [(warning.code, warning.feature) for warning in plan.warnings] == [(code, "x") for code in codes]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"ignore": ["z"]}, "'x'.*`keep`"),
        ({"keep": ["w"]}, "no column 'w'"),
        ({"keep": ["x"], "ignore": ["x"]}, "both name 'x'"),
    ],
)
def test_a_refusal_says_what_keep_can_do(request_, message):
    with pytest.raises(InputError, match=message):
        plan_for(words(60, 60), **request_)


@pytest.mark.parametrize(
    "asked", [{"params": {"criterion": "poisson"}}, {"search": {"criterion": ["squared_error", "poisson"]}}]
)
def test_poisson_needs_counts_in_every_cell(asked):
    request = {"algorithm": "cart", "task": "regression", **asked}
    assert plan_for(words(2, 3), target=[0, 1, 2], **request).task == "regression"
    for target in ([-1, 1, 2], [0, 0, 0]):
        with pytest.raises(InputError, match="squared_error"):
            plan_for(words(2, 3), target=target, **request)


def test_a_plan_holds_every_cell_of_a_search():
    assert plan_for(words(2, 20)).grid == ()
    plan = plan_for(words(2, 20), algorithm="cart", search={"max_depth": [2, None]})
    assert [cell["max_depth"] for cell in plan.grid] == [2, None]
    assert plan.params == plan.grid[0]
