"""Rows that two tables share by copying are told from those that they share by chance."""

from types import SimpleNamespace

import numpy as np
import pytest

from whytree.core.learn.overlap import overlap
from whytree.core.table.table import Column, Table

MODEL = SimpleNamespace(target="y", schema=SimpleNamespace(index_of=dict.fromkeys(["id", "a", "b", "c"])))


def table(cells, first_id=0):
    columns = [Column.of_numbers(name, each) for name, each in zip("abcy", cells.T, strict=True)]
    return Table([Column.of_numbers("id", np.arange(len(cells)) + first_id), *columns])


@pytest.mark.parametrize("levels", [2, 4, 8, 30, 1000])
@pytest.mark.parametrize("sizes", [(20, 10), (500, 200), (200, 3000)])
def test_two_samples_of_one_population_are_not_accused(levels, sizes):
    for seed in range(30):
        chance = np.random.default_rng(seed)
        old, new = (chance.binomial(levels - 1, 0.3, (size, 4)) for size in sizes)
        assert overlap(MODEL, table(old), table(new)) is None


@pytest.mark.parametrize("repeats", [1, 3])
def test_copies_are_found_under_new_ids_and_after_oversampling(repeats):
    cells = np.random.default_rng(0).random((700, 4))
    found = overlap(MODEL, table(np.repeat(cells[:500], repeats, axis=0)), table(cells[400:], 9000))
    assert (found.shared, found.rows) == (100, 300)
