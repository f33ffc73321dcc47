"""Run by `benchmarks.scorecards` in the peers' own environment, whose pins are not ours.

It reads tables and their folds from a file, and writes each fold's time, lines and probabilities beside it.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression


def fit_optbinning(X: pd.DataFrame, y: pd.Series, categorical: list[str]) -> tuple[Any, int]:
    binning = BinningProcess(list(X.columns), categorical_variables=categorical)
    # By default a blank would get no points, whatever its rows say.
    card = Scorecard(binning, LogisticRegression(max_iter=1000)).fit(X, y, metric_missing="empirical")
    return card, int((card.table("detailed")["Count"] > 0).sum())


def fit_ebm(X: pd.DataFrame, y: pd.Series, categorical: list[str]) -> tuple[Any, int]:
    machine = ExplainableBoostingClassifier(interactions=0, n_jobs=2, random_state=0).fit(X, y)
    return machine, sum(int((each > 0).sum()) for each in machine.bin_weights_)


def main(path: Path) -> None:
    task = json.loads(path.read_text())
    X, y, results = pd.DataFrame(task["X"]), pd.Series(task["y"]), {}
    X = X.astype({name: object if name in task["categorical"] else float for name in X.columns})
    for name, fit in {"optbinning": fit_optbinning, "EBM": fit_ebm}.items():
        fit(X[:300], y[:300], task["categorical"])  # Loads what is loaded on first use.
        folds = []
        for kept, held in task["folds"]:
            start = time.perf_counter()
            model, lines = fit(X.iloc[kept], y.iloc[kept], task["categorical"])
            seconds = time.perf_counter() - start
            folds.append((seconds, lines, model.predict_proba(X.iloc[held])[:, 1].tolist()))
        results[name] = folds
    path.write_text(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
