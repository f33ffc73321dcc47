import numpy as np
import pytest

from whytree.core.learn.growth.ordering import rank_numbers

ODD = [0.0, -0.0, np.nan, -np.nan, 5e-324, -5e-324, 1.7e308, -1.7e308, 1.0, -1.0]


@pytest.mark.parametrize("n_rows", [1, 2, 7, 300, 5000])
def test_ranks_are_those_of_a_plain_sort(n_rows):
    random = np.random.RandomState(n_rows)
    last_bits_apart = random.choice([-3.0, 1e9], n_rows) * (1 + random.randint(50, size=n_rows) * 2.0**-52)
    kinds = [random.normal(size=n_rows), random.choice(ODD, n_rows), last_bits_apart, np.full(n_rows, np.nan)]
    for values in [*kinds, np.choose(random.randint(4, size=n_rows), kinds)]:
        ranks, levels = rank_numbers(values)
        assert levels.tolist() == np.unique(values[~np.isnan(values)]).tolist()
        assert ranks.tolist() == np.searchsorted(levels, values).tolist()
