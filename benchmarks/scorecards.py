"""`scorecard` against optbinning's and InterpretML's EBM on the credit tables, and its cost on many rows."""

import argparse
import json
import os
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.accuracy import CREDIT, load
from benchmarks.growth_cost import in_a_new_process
from benchmarks.serving.peers import installed
from benchmarks.serving.processes import run
from whytree.core.estimators import ScorecardClassifier
from whytree.core.table.table import Array
from whytree.core.tree.lines import lines_of

Folds = list[tuple[Array, Array]]
# For each fold: the seconds, the lines, and the held-out probabilities.
Fits = list[tuple[float, int, Any]]


def ours(X: pd.DataFrame, y: pd.Series, folds: Folds, **params: Any) -> Fits:
    ScorecardClassifier(**params).fit(X, y)  # Loads the kernels.
    fits = []
    for kept, held in folds:
        start = time.perf_counter()
        card = ScorecardClassifier(**params).fit(X.iloc[kept], y.iloc[kept])
        seconds = time.perf_counter() - start
        fits.append((seconds, len(lines_of(card.model_)), card.predict_proba(X.iloc[held])[:, 1]))
    return fits


def theirs(X: pd.DataFrame, y: pd.Series, folds: Folds) -> dict[str, Fits]:
    task = {
        "X": X.astype(object).where(X.notna(), None).to_dict("list"),
        "y": y.tolist(),
        "categorical": list(X.select_dtypes("category")),
        "folds": [[each.tolist() for each in fold] for fold in folds],
    }
    with tempfile.TemporaryDirectory() as name:
        folder, script = Path(name), Path(__file__).with_name("scorecard_peers.py")
        (path := folder / "task.json").write_text(json.dumps(task))
        run(["python", "-P", script, path], folder, installed("scorecards", folder))
        return dict(json.loads(path.read_text()))


def against_peers() -> None:
    figures = []
    for name in CREDIT:
        X, y, _ = load(name)
        folds, rarer = (
            list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y)),
            y.value_counts().idxmin(),
        )
        fits = {
            "scorecard": ours(X, y, folds),
            "with adverse": ours(X, y, folds, adverse=int(rarer)),
            "with pairs": ours(X, y, folds, max_depth=2),
            **theirs(X, y, folds),
        }
        figures += [
            (name, model, roc_auc_score(y.iloc[held], risks), lines, seconds)
            for model, each in fits.items()
            for (seconds, lines, risks), (_, held) in zip(each, folds, strict=True)
        ]
    table = pd.DataFrame(figures, columns=["table", "model", "AUC", "lines", "seconds"])
    print(table.pivot_table("AUC", "table", "model", sort=False).round(4), end="\n\n")
    means = table.groupby("model", sort=False).agg({"AUC": "mean", "lines": "mean", "seconds": "sum"})
    print(means.assign(times_ours=means["seconds"] / means["seconds"]["with adverse"]).round(4))


def many_rows() -> None:
    X, y = make_classification(1_000_000, 30, n_informative=15, flip_y=0.05, random_state=0)
    card = ScorecardClassifier(adverse=1, n_jobs=2)
    (few, _), (many, megabytes) = (in_a_new_process(card, X[:rows], y[:rows], 2) for rows in (100_000, None))
    print(
        f"A million rows of 30 columns: {many:.2f} s, {many / few:.1f} times the {few:.2f} s of 100,000; "
        f"{megabytes:.0f} MB more, {megabytes * 1e6 / X.nbytes:.2f} of the table's own."
    )


if __name__ == "__main__":
    parts = {"peers": against_peers, "rows": many_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    warnings.simplefilter("ignore", UserWarning)  # Advice on what to declare.
    os.environ["PYTHONWARNINGS"] = "ignore::UserWarning"  # In the child processes too.
    for part in [only] if only else parts:
        parts[part]()
