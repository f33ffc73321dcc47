import numpy as np
import pytest

from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train
from whytree.core.table.table import Column, Table
from whytree.core.tree.routing import Router
from whytree.core.tree.slices import slice_of, typical_row


@pytest.mark.parametrize(
    ("algorithm", "params"), [("cart", {}), ("c45", {}), ("forest", {"n_estimators": 3})]
)
def test_a_slice_answers_as_the_router_does_on_both_sides_of_every_boundary(algorithm, params):
    rng = np.random.default_rng(0)
    a, b, kind = rng.integers(0, 12, 150), rng.integers(0, 12, 150), rng.choice(list("pqrs"), 150)
    answer = np.where(a + b + 5 * (kind == "q") + rng.integers(0, 4, 150) > 13, "yes", "no")
    numbers = [Column.of_numbers("a", a), Column.of_numbers("b", b)]
    table = Table([*numbers, Column.of_texts("kind", kind.tolist()), Column.of_texts("y", answer.tolist())])
    model = train(table, TrainingRequest("y", algorithm=algorithm, params=params)).model
    held, routers = typical_row(model), [(tree, Router(tree)) for tree in model.trees]
    for free in (0, 1), (2, 0), (1,):
        found = slice_of(model, held, free, 10**6)
        assert found.answers[..., 0].size > 1
        for place in np.ndindex(found.answers.shape[:-1]):
            for is_at_top in True, False:
                row = list(held)
                for index, points, cell in zip(free, found.points, place, strict=True):
                    least = np.nextafter(points[cell - 1], np.inf) if cell else -1e9
                    row[index] = points[cell] if is_at_top or index == 2 else least
                expected = sum(
                    share * tree.value[leaf]
                    for tree, router in routers
                    for leaf, share in router.route(row).leaves.items()
                )
                assert found.answers[place] == pytest.approx(expected / len(routers))
    assert slice_of(model, held, (0, 1), 1) is None
