"""Training time against scikit-learn: warm, from the same array, with the preparation counted."""

from sklearn.tree import DecisionTreeClassifier

from benchmarks.data import dense_classes, mnist
from benchmarks.timing import best_time
from whytree.core.estimators import CARTClassifier
from whytree.core.table.table import Array


def compare(name: str, X: Array, y: Array, X_test: Array, y_test: Array) -> None:
    peer, ours = DecisionTreeClassifier(random_state=0), CARTClassifier()
    theirs = best_time(lambda: peer.fit(X, y), 2)
    two = best_time(lambda: ours.set_params(n_jobs=2).fit(X, y), 4)
    one = best_time(lambda: ours.set_params(n_jobs=1).fit(X, y), 3)
    print(
        f"| {name} | {theirs:.2f} s | {two:.2f} s, {theirs / two:.1f}× | {one:.2f} s, {theirs / one:.1f}× "
        f"| {peer.score(X_test, y_test):.2%}, {ours.score(X_test, y_test):.2%} |",
        flush=True,
    )


def main() -> None:
    print("| full tree | scikit-learn | whytree, 2 threads | 1 thread | test accuracy: theirs, ours |")
    print("|---|---|---|---|---|")
    compare("MNIST", *mnist(), *mnist("t10k"))
    X, y = dense_classes(220_000)
    compare("dense 200,000 × 28", X[:200_000], y[:200_000], X[200_000:], y[200_000:])


if __name__ == "__main__":
    main()
