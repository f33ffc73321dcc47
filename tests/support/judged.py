"""A small model with formulas, policy and bands, and rows to ask it."""

from dataclasses import replace
from functools import cache

import numpy as np

from tests.support.fitting import table_of, trained
from whytree.core.tree.amending import with_judgement
from whytree.core.tree.judging import check_judgement


def rule(name, action, *when, **more):
    conditions = [dict(zip(("feature", "op", "value", "or_missing"), each, strict=False)) for each in when]
    return {"name": name, "when": conditions, "action": action, **more}


POLICY = [
    rule("arrears", "refuse", ("arrears", ">=", 4), reason={"en": "Too many arrears"}, code="P1"),
    rule("stretched", "refuse", ("ltv", ">", 1.2), ("job", "not in", ["clerk"])),
    rule("young", "refer", ("age", "<", 23, True)),
]
BANDS = [
    {"name": "A", "from": 0, "action": "accept"},
    {"name": "B", "from": 0.2, "action": "refer"},
    {"name": "C", "from": 0.55, "action": "refuse"},
]


def applicants(count, seed=0, blanks=0.0):
    chance = np.random.default_rng(seed)
    columns = {
        "loan": chance.integers(5, 60, count).tolist(),
        "value": chance.integers(20, 90, count).tolist(),
        "arrears": chance.integers(0, 5, count).tolist(),
        "age": chance.integers(18, 60, count).tolist(),
        "job": chance.choice(["clerk", "sales", "none"], count).tolist(),
    }
    return [
        {name: None if chance.random() < blanks else cell for name, cell in zip(columns, cells, strict=True)}
        for cells in zip(*columns.values(), strict=True)
    ]


@cache
def _grown(algorithm):
    rows = applicants(500)
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    ltv = np.divide(columns["loan"], columns["value"])
    risk = ltv + 0.3 * np.equal(columns["job"], "none") - np.divide(columns["age"], 100)
    y = np.where(risk + np.random.default_rng(1).normal(0, 0.25, len(rows)) > 0.55, "bad", "good")
    params = {
        "forest": {"n_estimators": 3, "max_depth": 3},
        "cart": {"max_leaf_nodes": 12, "min_samples_leaf": 25},
    }.get(algorithm, {})
    table = table_of(**columns, ltv=ltv.tolist(), y=y.tolist())
    model = trained(table, algorithm, request={"adverse": "bad"}, **params).model
    return replace(model, judgement=replace(model.judgement, derived={"ltv": "loan / value"}))


def judged(algorithm="cart", *, declared=None, **given):
    """The trees split on `ltv`, which is `loan / value`."""
    model = _grown(algorithm)
    features = {each.name: each for each in model.schema.features if each.name != "ltv"}
    given = {"derived": {"ltv": "loan / value"}, "policy": POLICY, "bands": BANDS} | given
    checked = check_judgement(given, adverse="bad", threshold=None, columns=features, feature_of=features.get)
    return replace(with_judgement(model, checked), declared=declared or {})
