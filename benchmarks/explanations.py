"""A standard explanation of a refusal, against scikit-learn's bare `predict_proba` on a one-row frame."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from benchmarks.data import public_table
from benchmarks.timing import best_time
from whytree.core.explain.explainer import Explainer
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.training import train


def main() -> None:
    *features, target = (table := public_table("credit_g")).columns
    request = TrainingRequest(target.name, "cart", params={"max_leaf_nodes": 32}, validation=None)
    explainer = Explainer(replace(train(table, request).model, adverse="bad"))
    rows = pd.DataFrame({each.name: each.cells() for each in features}).to_dict("records")
    refused = [row for row in rows if explainer.answer(row)["prediction"] == "bad"]
    ours = best_time(lambda: [explainer.answer(row) for row in refused], 9) / len(refused)

    # Category codes as numbers: the peer is spared any encoding.
    frame = pd.DataFrame({each.name: each.values.astype(np.float64) for each in features})
    peer = DecisionTreeClassifier(max_leaf_nodes=32, random_state=0).fit(frame, target.values)
    singles = [frame.iloc[[row]] for row in range(len(refused))]
    theirs = best_time(lambda: [peer.predict_proba(row) for row in singles], 9) / len(singles)
    print(f"Explained: {ours * 1e6:.0f} µs; predict_proba: {theirs * 1e6:.0f} µs; ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
