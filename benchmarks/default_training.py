"""`whytree train` with its defaults: against another release, and on a wide table against `cart`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.data import PUBLIC_DATA, table_index

OURS = Path(sys.executable).with_name("whytree")
_REPEATS = 2


def measured(
    command: Path, file: Path, target: str, *flags: str, repeats: int = _REPEATS
) -> tuple[float, float]:
    """The least seconds, and the least peak of resident megabytes. A first run may compile."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            words = [command, "train", file, "--target", target, "-o", Path(folder, "model.json"), *flags]
            start = time.perf_counter()
            process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit(f"This failed: {' '.join(map(str, words))}")
            runs.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(each[0] for each in runs), min(each[1] for each in runs)


def against(other: Path) -> None:
    for name in ("credit_g", "hmeq"):
        file, target = PUBLIC_DATA / "tables" / table_index()[name]["file"], table_index()[name]["target"]
        (ours, own), (theirs, memory) = (measured(each, file, target) for each in (OURS, other))
        print(f"{name}: {ours:.1f} s, {own:.0f} MB; theirs {theirs:.1f} s, {memory:.0f} MB")
        print(f"  {theirs / ours:.1f} times as fast (target 4)")


def wide() -> None:
    X, y = make_classification(5000, 2000, n_informative=20, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "wide.parquet")
        pd.DataFrame(X).add_prefix("x").assign(y=y.astype(bool)).to_parquet(file)
        (ours, own), (cart, memory) = (
            measured(OURS, file, "y", *each) for each in ((), ["--algorithm=cart"])
        )
    print(f"5,000 × 2,000: {ours:.1f} s, {own:.0f} MB; cart {cart:.1f} s, {memory:.0f} MB")
    print(f"  {ours / cart:.1f} times as long (at most 5)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="the `whytree` command of another release")
    if other := parser.parse_args().against:
        against(other)
    wide()
