from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import minimize

from tests.support.fitting import table_of
from whytree.core.learn.monotone import _isotonic
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.problems import InputError
from whytree.core.tree.regions import ANYTHING, Regions

MONOTONE = {"income": "decreasing", "debt": "increasing"}


def noisy_table(seed, n_classes):
    random = np.random.RandomState(seed)
    income, debt, other = random.randint(30, size=(3, 240)).astype(float)
    job = random.choice(list("abcd"), 240)
    risk = (debt - income) / 8 + 2 * np.sin(income / 2) + (job == "a") + other / 20 + random.normal(size=240)
    income[random.rand(240) < 0.1] = other[random.rand(240) < 0.1] = np.nan
    target = (
        np.array(["good", "bad", "unsure"])[np.digitize(risk, [1, 3][: n_classes - 1])] if n_classes else risk
    )
    return table_of(
        income=income.tolist(), debt=debt.tolist(), other=other.tolist(), job=job.tolist(), y=target.tolist()
    )


def violations(model):
    """Every pair of leaves that one row can reach by a rise in one feature, and that answer the wrong way."""
    [tree], found = model.trees, 0
    regions, risk = Regions(model, tree), tree.value[:, model.adverse_index or 0]
    boxes = {leaf: regions.box(leaf) for leaf in np.flatnonzero(tree.is_leaf)}
    for (first, low), (second, high) in permutations(boxes.items(), 2):
        for name, way in MONOTONE.items():
            moved = model.schema.index_of[name]
            before, after = low.get(moved, ANYTHING), high.get(moved, ANYTHING)
            can_rise = before.members and after.members and before.above < after.at_most
            if can_rise and all(low[each].overlaps(high[each]) for each in (low.keys() & high) - {moved}):
                found += (risk[second] - risk[first]) * (1 if way == "increasing" else -1) < 0
    return found


@pytest.mark.parametrize("algorithm", ["cart", "auto"])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_no_rise_anywhere_moves_the_answer_the_wrong_way(algorithm, n_classes):
    def model(seed, monotone):
        options = {"adverse": "bad" if n_classes else None, "validation": None}
        request = TrainingRequest("y", algorithm, params={"monotone": monotone}, **options)
        return train(noisy_table(seed, n_classes), request).model

    assert violations(model(0, {}))
    for seed in range(6 if algorithm == "cart" else 2):
        kept = model(seed, MONOTONE)
        assert violations(kept) == 0
        assert {"income", "debt"} <= set(kept.inputs)
        assert not n_classes or np.allclose(kept.trees[0].value.sum(axis=1), 1)


@pytest.mark.parametrize("seed", range(20))
def test_the_leaves_move_as_little_as_they_can(seed):
    random = np.random.RandomState(seed)
    given, weight = random.rand(8), random.randint(1, 20, 8)
    pairs = np.array([random.permutation(pair) for pair in np.argwhere(np.triu(random.rand(8, 8) < 0.4, 1))])
    ordered = _isotonic(given, weight, pairs)
    in_order = {"type": "ineq", "fun": lambda values: values[pairs[:, 1]] - values[pairs[:, 0]]}
    best = minimize(
        lambda values: weight @ (values - given) ** 2, np.zeros(8), constraints=in_order, tol=1e-10
    )
    assert (in_order["fun"](ordered) >= 0).all()
    assert ordered == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize(
    ("monotone", "adverse", "words"),
    [
        ({"job": "increasing"}, "bad", "is a category"),
        (MONOTONE, None, "Name that class"),
        ({"incom": "increasing"}, "bad", "'income'"),
        ({"income": "upward"}, "bad", "'increasing', 'decreasing' or 'free'"),
        (["income"], "bad", "an object"),
    ],
)
def test_a_declaration_with_no_meaning_is_refused(monotone, adverse, words):
    with pytest.raises(InputError, match=words) as refusal:
        train(noisy_table(0, 2), TrainingRequest("y", params={"monotone": monotone}, adverse=adverse))
    assert refusal.value.field == "params.monotone"


@pytest.mark.parametrize("seed", range(4))
def test_no_split_is_left_between_leaves_that_answer_alike(seed):
    params = {"monotone": MONOTONE, "min_samples_leaf": 3}
    request = TrainingRequest("y", "cart", params=params, adverse="bad", validation=None)
    [tree] = train(noisy_table(seed, 2), request).model.trees
    for children in filter(None, map(tree.children, range(tree.n_nodes))):
        if tree.is_leaf[children].all():
            assert len(set(tree.value[children, 0])) == 2


def test_a_node_without_the_adverse_class_is_split_either_way():
    """No direction is at stake there, and the node's totals have no place for that class."""
    debt = list(range(90))
    y = ["good"] * 20 + ["unsure"] * 20 + ["good"] * 20 + ["bad"] * 30
    for way, values in (("increasing", debt), ("decreasing", [-each for each in debt])):
        request = TrainingRequest(
            "y", "cart", params={"monotone": {"debt": way}}, adverse="bad", validation=None
        )
        [tree] = train(table_of(debt=values, y=y), request).model.trees
        assert tree.n_leaves == 4
        assert not tree.impurity[tree.is_leaf].any()
