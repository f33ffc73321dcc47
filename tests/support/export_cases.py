"""Trained models with rows that probe them, and the service's answers: what every export is held to."""

import math
import random
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

from tests.support.fitting import table_of, trained
from whytree.core.explain.explainer import Explainer
from whytree.core.table.reading import read_table
from whytree.core.tree.binding import Binder
from whytree.core.tree.model import Model
from whytree.core.tree.routing import Router
from whytree.core.tree.tree import BLEND, PRESENCE

UNSEEN = "never seen"

_TARGETS = {"credit_data": "Status", "hmeq": "BAD", "abalone": "rings", "awkward": "y", "awkward_amount": "y"}
_ALGORITHMS = {
    "credit_data": ("auto", "cart", "id3", "c45", "forest"),
    "hmeq": ("auto", "cart", "id3", "c45", "forest"),
    "abalone": ("auto", "cart", "model_tree", "forest"),
    "awkward": ("cart", "id3", "c45", "forest"),
    "awkward_amount": ("cart", "model_tree"),
}
_PARAMS = {
    "auto": {"prune": "none"},
    "cart": {"max_leaf_nodes": 120},
    "id3": {"max_depth": 7},
    "forest": {"n_estimators": 3, "max_leaf_nodes": 30},
}
_AWKWARD_CLASSES = ['it\'s "fine"', "no -- */ ]]>\n<&>", "再审"]
_CUT_OFFS = {
    "credit_data-auto": {"adverse": "bad", "threshold": 0.3},
    "credit_data-forest": {"adverse": "bad", "threshold": 0.35},
    "hmeq-c45": {"adverse": "1", "threshold": 0.25},
    "hmeq-cart": {"adverse": "1", "threshold": 0.2},
    "awkward-forest": {"adverse": _AWKWARD_CLASSES[1], "threshold": 0.25},
}
_SOURCES = {
    f"{table.replace('awkward_', 'awkward-')}-{algorithm}": (table, algorithm)
    for table, algorithms in _ALGORITHMS.items()
    for algorithm in algorithms
}
CASES = list(_SOURCES)


@dataclass(frozen=True)
class Case:
    """A row has every feature, by name: None if it is missing, and a date as ISO text."""

    model: Model
    rows: list[dict]
    answers: list[dict]


@cache
def case(id, shared_data):
    name, algorithm = _SOURCES[id]
    table = _table(name, shared_data)
    model = trained(
        table, algorithm, target=_TARGETS[name], request=_CUT_OFFS.get(id), **_PARAMS.get(algorithm, {})
    ).model
    names = list(model.schema.index_of)
    cells = zip(*(table[name].cells() for name in names), strict=True)
    rows = [dict(zip(names, each, strict=True)) for each in cells]
    rows += _probes(model, rows)
    return Case(model, rows, answers_of(model, rows))


def answers_of(model, rows):
    """The service's `{prediction, probabilities, rule_id}` for each row."""
    explainer, binder, router = Explainer(model), Binder(model), Router(model.trees[0])
    answers = []
    for row in rows:
        # An explanation takes far longer than its `rule_id`, which is the router's leaf.
        answer = explainer.answer(row, explain="none")
        leaf = router.leaf(binder.bind(row).values) if len(model.trees) == 1 else BLEND
        answers.append(
            {
                "prediction": answer["prediction"],
                "probabilities": answer["probabilities"],
                "rule_id": None if leaf == BLEND else leaf,
            }
        )
    return answers


def _probes(model, rows):
    """For each split, a row that reaches it, with each value that the split could get wrong."""
    binder = Binder(model)
    bound = sorted(((binder.bind(row).values, row) for row in rows), key=lambda pair: _blanks(pair[1]))
    probes = [dict.fromkeys(rows[0])]
    for tree in model.trees:
        router, reaching = Router(tree), {}
        for values, row in bound:
            for node in router.route(values).nodes:
                reaching.setdefault(node, row)
        for node, row in reaching.items():
            if not tree.is_leaf[node]:
                feature = model.schema.features[tree.feature[node]]
                probes += [row | {feature.name: value} for value in _edges(feature, tree.threshold[node])]
    return probes


def _blanks(row):
    return sum(value is None for value in row.values())


def _edges(feature, threshold):
    if feature.type == "category":
        return [None, UNSEEN, *feature.categories]
    if threshold == PRESENCE:
        return [None, feature.to_json(feature.low)]
    if feature.type == "date":
        return [None, feature.to_json(threshold), feature.to_json(threshold + 1)]
    return [None, float(threshold), math.nextafter(threshold, math.inf)]


@cache
def _table(name, shared_data):
    if name.startswith("awkward"):
        return _awkward_table(is_regression=name == "awkward_amount")
    return read_table(shared_data / "tables" / f"{name}.csv").table


def _awkward_table(is_regression):
    """Every column bears on the target, one of them only by being blank."""
    chance = random.Random(0)
    kinds = [
        "O'Brien",
        'say "hi"',
        "two\nlines",
        "-- /* #",
        "]]> <!-- &amp;",
        "back\\",
        '"""',
        "自有",
        "%s ?",
    ]
    rows = []
    for _ in range(600):
        amount, kind, days = chance.uniform(-3, 3), chance.randrange(len(kinds)), chance.randrange(400)
        is_blank = chance.random() < 0.3
        score = amount / 3 + kind % 3 + (days > 170) + 2 * is_blank
        rows.append(
            {
                'it\'s "x"; --': amount if chance.random() < 0.9 else None,
                'kind\n*/ ]]> <!-- """ \\': kinds[kind] if chance.random() < 0.9 else None,
                "开户日 #": date(2023, 6, 1) + timedelta(days) if chance.random() < 0.9 else None,
                "größe <&>": None if is_blank else chance.randrange(20),
                "y": score if is_regression else _AWKWARD_CLASSES[(score > 1.4) + (score > 2.7)],
            }
        )
    return table_of(**{name: [row[name] for row in rows] for name in rows[0]})
