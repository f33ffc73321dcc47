"""The service bounds its memory by the most that each explainer can hold, and by dropping them."""

import gc
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.fitting import table_of, trained
from tests.support.handmade_models import random_model
from tests.support.judged import applicants, judged
from whytree.core.explain import sentences
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.memory import most_bytes
from whytree.core.tree.document import dumps, loads

ROWS = 400
KINDS = {
    "small": ("cart", "class", 5, {"max_leaf_nodes": 8}),
    "full": ("cart", "class", 5, {}),
    "many categories": ("cart", "class", 120, {"max_leaf_nodes": 40}),
    "multiway": ("c45", "class", 12, {}),
    "regression": ("cart", "number", 5, {}),
    "forest": ("forest", "class", 5, {"n_estimators": 4, "max_depth": 5}),
    "scorecard": ("scorecard", "class", 5, {}),
    "scorecard with pairs": ("scorecard", "class", 120, {"max_depth": 2}),
    "scorecard of amounts": ("scorecard", "number", 5, {}),
}


@pytest.fixture
def uncollected():
    gc.collect()
    gc.disable()
    yield
    gc.enable()
    tracemalloc.stop()


def answer_all(explainer, rows):
    for row in rows:
        for lang in ("en", "zh"):
            explainer.encoded(row, lang=lang)


@pytest.mark.parametrize("kind", KINDS)
def test_an_explainers_size_is_foreseen_and_it_is_freed_as_soon_as_it_is_dropped(kind, request):
    algorithm, target, categories, params = KINDS[kind]
    chance = np.random.default_rng(0)
    columns = {name: chance.integers(0, 500, ROWS).tolist() for name in ("income", "debt", "months")}
    columns["town"] = [f"town {code}" for code in chance.integers(0, categories, ROWS)]
    risk = np.subtract(columns["debt"], columns["income"]) + chance.normal(0, 200, ROWS)
    y = risk if target == "number" else np.where(risk > 0, "bad", "good")
    fields = {"keep": ["town"]} | ({"adverse": "bad"} if target == "class" else {})
    document = dumps(trained(table_of(**columns, y=y.tolist()), algorithm, request=fields, **params).model)
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    answer_all(Explainer(loads(document)), rows)  # What all explainers share is not theirs to count.

    request.getfixturevalue("uncollected")
    tracemalloc.start()
    explainer = Explainer(loads(document, trusted=True))
    answer_all(explainer, rows)
    assert 0.5 < most_bytes(explainer.model) / tracemalloc.get_traced_memory()[0] < 2
    del explainer
    assert gc.collect() == 0


def test_so_is_that_of_one_with_formulas_policy_and_bands(request):
    document, rows = dumps(judged()), applicants(ROWS)
    answer_all(Explainer(loads(document)), rows)
    request.getfixturevalue("uncollected")
    tracemalloc.start()
    explainer = Explainer(loads(document, trusted=True))
    answer_all(explainer, rows)
    assert 0.5 < most_bytes(explainer.model) / tracemalloc.get_traced_memory()[0] < 4
    del explainer
    assert gc.collect() == 0


def test_threads_that_word_a_feature_at_once_keep_one_wording(monkeypatch):
    """Its caches refer to it weakly, so one that was replaced would be freed while in use."""
    shared, build = sentences.Sentences(random_model(0), "en"), sentences.Topic.__init__
    both_missed = threading.Barrier(2, timeout=30)

    def build_together(*arguments):
        both_missed.wait()
        build(*arguments)

    monkeypatch.setattr(sentences.Topic, "__init__", build_together)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(shared._topic, (0, 0))
    assert first is second
