import numpy as np
import orjson
import pytest

from tests.support.brute_force import random_table, rows_by_node
from tests.support.fitting import table_of, trained
from whytree.core.problems import InputError
from whytree.core.tree.binding import Binder
from whytree.core.tree.document import digest, dumps, loads
from whytree.core.tree.routing import Router
from whytree.core.tree.scoring import align, find_visits


@pytest.mark.parametrize("seed", range(15))
def test_the_conditions_the_row_router_and_the_table_router_agree_after_a_round_trip(seed):
    table = random_table(np.random.default_rng(seed), 300, seed % 4, most_categories=16)
    original = trained(table.take(slice(120))).model
    model = loads(dumps(original))
    assert digest(model) == digest(original)
    tree, binder = model.trees[0], Binder(model)
    rows = [
        dict(zip(table.names, cells, strict=True))
        for cells in zip(*(each.cells() for each in table.columns), strict=True)
    ]
    one_by_one = [Router(tree).leaf(binder.bind(row).values) for row in rows]
    assert find_visits(tree, align(model, table), np.arange(300)).leaf.tolist() == one_by_one
    for node, members in enumerate(rows_by_node(model, table.take(slice(120)))):
        assert not tree.is_leaf[node] or {one_by_one[row] for row in members} == {node}


def test_a_chain_thousands_deep_grows_stores_and_routes():
    table = table_of(x=range(5001), y=[index % 2 for index in range(5001)])
    model = loads(dumps(trained(table).model))
    assert model.trees[0].max_depth == 5000
    assert model.prediction(model.trees[0].value[Router(model.trees[0]).leaf([4999])]) == "1"


@pytest.mark.parametrize(
    ("change", "words"),
    [({"format": 99}, "Upgrade"), ({"classes": ["b", "a"]}, "SHA-256"), ({"format": None}, "not a")],
)
def test_a_document_that_cannot_be_trusted_is_refused(change, words):
    document = orjson.loads(dumps(trained(table_of(x=[1, 2], y="ab")).model))
    with pytest.raises(InputError, match=words):
        loads(orjson.dumps(document | change))


@pytest.mark.parametrize(
    ("categories", "sent", "bound"),
    [
        (["no", "yes"], " No ", "no"),
        (["NO", "no"], "no", "no"),
        (["NO", "no"], "No", None),
        (["1", "x"], 1.0, "1"),
        (["001", "01", "1"], 1, "1"),
        (["001", "01"], "1", None),
        (["false", "true"], True, "true"),
        (["12345678901234567890", "x"], "12345678901234567891", None),
    ],
)
def test_an_exact_category_wins_and_a_looser_one_must_be_unique(categories, sent, bound):
    model = trained(table_of(x=categories, y=categories)).model
    row = Binder(model).bind({"x": sent})
    if bound is None:
        assert [warning.code for warning in row.warnings] == ["unseen_category"]
    else:
        assert (row.values, row.warnings) == ([categories.index(bound)], [])


@pytest.mark.parametrize(
    "sent",
    ["abc", True, [1], {}, float("inf"), "inf", "nan", "1e999", 10**400, "1_000"],
    ids=lambda sent: repr(sent)[:9],
)
def test_what_is_no_number_is_refused_by_name(sent):
    with pytest.raises(InputError, match="'income' must be a finite number"):
        Binder(trained(table_of(income=[1, 9], y="ab")).model).bind({"income": sent})
