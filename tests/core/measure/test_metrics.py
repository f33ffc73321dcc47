import numpy as np

from tests.support.fitting import table_of, trained
from whytree.core.learn.request import Holdout
from whytree.core.measure.metrics import METRICS


def validation_scores(y, **fields):
    table = table_of(income=list(range(len(y))), y=y)
    return trained(table, "cart", request={"validation": Holdout(0.5), **fields}, max_depth=3).metrics[
        "validation"
    ]


def test_every_score_is_declared_with_what_it_depends_on():
    noisy = np.arange(300) + np.random.default_rng(0).normal(0, 80, 300)
    classes = np.where(noisy < 120, "bad", "good").tolist()
    numbers, plain = validation_scores(noisy.tolist()), validation_scores(classes)
    low, high = (validation_scores(classes, adverse="bad", threshold=each) for each in (0.1, 0.9))

    assert {*numbers, *low} - {"method"} == set(METRICS)  # The method says how the rows were held out.
    assert {*low} - {*plain} == {name for name, each in METRICS.items() if each.by_adverse_class}
    assert {name for name in low if low[name] != high[name]} == {
        name for name, each in METRICS.items() if each.by_cut_off
    }
