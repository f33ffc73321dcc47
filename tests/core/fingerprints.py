"""`python -m tests.core.fingerprints CASE...` trains each case, and prints a hash of all that it gives."""

import hashlib
import json
import random
import sys

import numpy as np

from tests.releases.release import RELEASES, read
from tests.support.fitting import table_of
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.rules import rules, with_layers
from whytree.core.learn.candidates import candidates
from whytree.core.learn.request import Holdout, TrainingRequest
from whytree.core.learn.training import train
from whytree.core.measure.stability import stability
from whytree.core.tree.document import loads, to_document

# The algorithm, the target and the parameters.
CASES = {
    "gini": ("cart", "two", {"prune": "cost_complexity"}),
    "entropy": ("cart", "three", {"criterion": "entropy"}),
    "squares": ("cart", "amount", {}),
    "poisson": ("cart", "amount", {"criterion": "poisson", "max_depth": 6}),
    "id3": ("id3", "three", {"max_depth": 4}),
    "c45": ("c45", "two", {}),
    "model_tree": ("model_tree", "amount", {"max_depth": 3}),
    "forest": ("forest", "two", {"n_estimators": 5}),
    "auto_two": ("auto", "two", {"max_leaf_nodes": 8}),
    "auto_three": ("auto", "three", {"max_leaf_nodes": 8}),
    "auto_amount": ("auto", "amount", {"max_leaf_nodes": 8}),
    "card_two": ("scorecard", "two", {"max_depth": 2}),
    "card_amount": ("scorecard", "amount", {}),
}


def made_up_row(chance):
    row = {f"x{each}": chance.uniform(-1, 1) for each in range(10)} | {"kind": chance.choice("abcde")}
    signal = sum(row[f"x{each}"] for each in range(8)) + row["x0"] * row["x1"] + (row["kind"] in "ad")
    signal += chance.uniform(-0.5, 0.5)
    targets = {
        "two": "bad" if signal > 0.5 else "good",
        "three": "bad" if signal > 1 else "good" if signal < 0 else "refer",
        "amount": signal * signal + 1,
    }
    return row | {"x2": None if chance.random() < 0.1 else row["x2"]}, targets


def of_training(algorithm, target, params):
    chance = random.Random(0)
    rows, targets = zip(*(made_up_row(chance) for _ in range(400)), strict=True)
    table = table_of(
        **{name: [row[name] for row in rows] for name in rows[0]},
        y=[each[target] for each in targets],
        w=[chance.uniform(0.5, 2) for _ in rows],
    )
    adverse = None if target == "amount" else "bad"
    request = TrainingRequest(
        "y", algorithm, params=params, weight="w", validation=Holdout(0.3), adverse=adverse
    )
    trained = train(table, request)
    model, explainer = trained.model, Explainer(trained.model)
    return {
        "document": to_document(model),
        "metrics": trained.metrics,
        "report": trained.report,
        "importances": model.importances(),
        "rules": list(with_layers(model, rules(model))),
        "candidates": None if model.points else candidates(table, request, model, trained.params, 0),
        "answers": [explainer.answer(row, explain="full") for row in rows[:20]],
    }


def of_stored_models():
    return {
        f"{release.name} {name}": [
            Explainer(loads((release / "models" / f"{name}.json").read_bytes())).answer(row, explain="full")
            for row, _ in cases
        ]
        for release in RELEASES
        for name, cases in read(release, "answers").items()
    }


def fingerprints(cases):
    counts = np.random.RandomState(0).randint(1000, size=(50, 2, 20))
    found = {case: of_training(*CASES[case]) for case in cases}
    found |= {"stored": of_stored_models(), "drift": {"psi": [stability(*each) for each in counts]}}
    return {
        f"{case} {name}": hashlib.sha256(json.dumps(part).encode()).hexdigest()
        for case, parts in found.items()
        for name, part in parts.items()
    }


if __name__ == "__main__":
    print(json.dumps(fingerprints(sys.argv[1:])))
