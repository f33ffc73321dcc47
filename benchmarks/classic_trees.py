"""C4.5 against J48, and how the time of `absolute_error` grows with the rows."""

from functools import partial

import pandas as pd
from sklearn.datasets import make_regression

from benchmarks.data import public_table
from benchmarks.timing import best_time
from benchmarks.weka import j48
from whytree.core.estimators import C45Classifier, CARTRegressor


def main() -> None:
    table = public_table("adult_train")
    frame = pd.DataFrame({column.name: column.cells() for column in table.columns})
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    theirs = min(j48(table, table).seconds for _ in range(3))
    two, one = (best_time(partial(C45Classifier(n_jobs=n).fit, X, y), 5) for n in (2, 1))
    print(
        f"C4.5, adult_train: J48 {theirs:.2f} s; ours {two:.3f} s, {theirs / two:.1f}×; "
        f"one thread {theirs / one:.1f}×"
    )

    for depth in (8, None):
        fit = CARTRegressor(criterion="absolute_error", max_depth=depth).fit
        small, large = (
            best_time(partial(fit, *make_regression(rows, 10, noise=20, random_state=0)), 3)
            for rows in (20_000, 80_000)
        )
        print(
            f"absolute_error, depth {depth}: 20,000 rows {small:.2f} s; "
            f"80,000 rows {large:.2f} s, {large / small:.1f}×"
        )


if __name__ == "__main__":
    main()
