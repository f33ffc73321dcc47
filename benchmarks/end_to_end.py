"""From a file to a model, as users get there: over HTTP, and at the command line."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.data import PUBLIC_DATA, mnist
from benchmarks.findings import Race, Timing
from benchmarks.races import scikit_learn_on_mnist
from benchmarks.reading import write_mnist
from benchmarks.timing import best_time
from whytree.service.client import Client

_WHYTREE = str(Path(sys.executable).with_name("whytree"))
KEY = "benchmark"
# What `whytree train --algorithm cart` does: grow a tree, print it, score it by five folds, and save it.
_SCRIPT = """
import sys
import joblib
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier, export_text

X = pd.read_csv(sys.argv[1])
y = X.pop("class")
X = pd.get_dummies(X)
tree = DecisionTreeClassifier(random_state=0).fit(X, y)
print(export_text(tree, feature_names=X.columns))
print(tree.score(X, y), cross_val_score(tree, X, y, cv=5).mean())
joblib.dump(tree, sys.argv[2])
"""


def over_http(n_rows: int = 60_000) -> Race:
    """From the first byte of the upload to the first answer, on a server that has trained once before."""
    with tempfile.TemporaryDirectory() as name, running_service(Path(name)) as client:
        files = []
        for size in (500, n_rows):
            write_mnist(Path(name, "mnist.csv"), size)
            files.append(Path(name, "mnist.csv").read_bytes())
        row = {f"pixel{index}": value for index, value in enumerate(mnist("t10k")[0][0].tolist())}
        _upload_train_ask(client, "warm", files[0], row)
        # Once only: the service would know the file a second time.
        seconds = best_time(partial(_upload_train_ask, client, "mnist", files[1], row), 1)
        leaves = client.version("mnist")["leaves"]
    peer = replace(scikit_learn_on_mnist(), program="scikit-learn, `fit` alone", score="", target=1)
    return Race("MNIST as CSV over HTTP, until it serves", Timing("whytree", seconds, leaves), None, [peer])


def command_line() -> list[Race]:
    """The default algorithm does far more than the script: it trains boosted models in every fold."""
    file = str(PUBLIC_DATA / "tables" / "credit_g.csv")
    with tempfile.TemporaryDirectory() as folder:
        train = [_WHYTREE, "train", file, "--target", "class", "-o", f"{folder}/model.json"]
        commands = [
            [sys.executable, "-c", _SCRIPT, file, f"{folder}/model.joblib"],
            train,
            [*train, "--algorithm=cart"],
        ]
        runs = [partial(subprocess.run, each, check=True, capture_output=True) for each in commands]
        # The first round may compile, and is not counted.
        rounds = [[best_time(run, 1) for run in runs] for _ in range(5)][1:]
    script, auto, cart = map(min, zip(*rounds, strict=True))
    peer = Timing("a pandas and scikit-learn script", script, target=1)
    return [
        Race(f"whytree train on credit_g, {algorithm}", Timing("whytree", seconds), None, [peer])
        for algorithm, seconds in (("CART", cart), ("the default", auto))
    ]


def _upload_train_ask(client: Client, model: str, content: bytes, row: dict[str, int]) -> None:
    dataset = client.upload(content)["id"]
    client.train(model, dataset, "label", task="classification", algorithm="cart", validation=None)
    client.predict(model, row)


@contextmanager
def running_service(folder: Path) -> Iterator[Client]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WHYTREE_")}
    settings = {"WHYTREE_HOME": str(folder / "home"), "WHYTREE_ADMIN_KEY": KEY}
    log, command = folder / "server.log", [_WHYTREE, "serve", "--port", "0", "--workers", "2"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=inherited | settings, stdout=output, stderr=output) as server,
    ):
        try:
            while not (announced := re.search(r"serving at (\S+)", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.05)
            with Client(announced[1], KEY) as client:
                yield client
        finally:
            server.terminate()
