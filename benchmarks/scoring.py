"""Scoring a portfolio: from file to file against pandas and scikit-learn, and recorded against batches."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

from benchmarks.serving.ours import COMMAND, LABEL, LEAVES, TABLE, call, empty_whytree, train, upload
from benchmarks.serving.processes import Server

BATCH_ROWS = 1000
PEER = """
import sys, joblib, pandas
pipeline, frame = joblib.load(sys.argv[1]), pandas.read_csv(sys.argv[2])
shares = pipeline.predict_proba(frame)
frame["prediction"] = pipeline.classes_[shares.argmax(axis=1)]
frame[[f"probability_{name}" for name in pipeline.classes_]] = shares
frame.to_csv(sys.stdout, index=False)
"""


def repeated(frame: pd.DataFrame, rows: int, file: Path) -> Path:
    block = frame.sample(10_000, replace=True, random_state=0)
    text = block.to_csv(index=False, header=False)
    with file.open("w") as output:
        output.write(block.head(0).to_csv(index=False))
        output.writelines([text] * max(1, rows // len(block)))
    return file


def measured(command: list[object], folder: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident megabytes."""
    with (folder / "scores.csv").open("wb") as output:
        start, process = time.perf_counter(), subprocess.Popen(list(map(str, command)), stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def recorded_rates(server: Server, model: str, dataset: str, file: Path) -> tuple[float, float]:
    """Rows a second, explained and recorded: by a scoring, and by JSON batches, one after another.

    The scoring's time includes its wait in the queue and the start of its processes.
    """
    rows = [{"features": row} for row in pd.read_csv(file, nrows=BATCH_ROWS).to_dict("records")]
    asked = {"model": model, "dataset": dataset, "explain": True, "record": True}
    start = time.perf_counter()
    job = call(server, "POST", "/scorings?wait=60", asked)
    while not job["finished_at"]:
        job = call(server, "GET", f"/scorings/{job['id']}?wait=60")
    if job["state"] != "succeeded":
        raise SystemExit(f"The scoring failed: {job['error']}")
    ours, body = job["rows"] / (time.perf_counter() - start), json.dumps({"rows": rows}).encode()
    path, rounds = f"/api/v1/models/{model}/predict/batch", 30
    server.send("POST", path, body)
    start = time.perf_counter()
    for _ in range(rounds):
        server.send("POST", path, body)
    return ours, rounds * BATCH_ROWS / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="scored from file to file")
    parser.add_argument("--recorded", type=int, default=500_000, help="rows that are explained and recorded")
    parser.add_argument("--ten-million", action="store_true")
    asked = parser.parse_args()
    frame = pd.read_csv(TABLE)
    labels = frame.pop(LABEL)
    words = list(frame.select_dtypes(exclude="number"))
    coding = make_column_transformer((OrdinalEncoder(), words), remainder="passthrough")
    pipeline = make_pipeline(coding, DecisionTreeClassifier(max_leaf_nodes=LEAVES)).fit(frame, labels)
    with tempfile.TemporaryDirectory() as name, empty_whytree(folder := Path(name)) as server:
        joblib.dump(pipeline, folder / "peer")
        file = repeated(frame, asked.rows, folder / "rows.csv")
        peer, memory = measured([sys.executable, "-c", PEER, folder / "peer", file], folder)
        print(f"pandas and scikit-learn, {asked.rows:,} rows: {peer:.1f} s, {memory:.0f} MB", flush=True)
        past = {"dataset": upload(server, TABLE), "target": LABEL, "adverse": "bad"}
        few = repeated(frame, 50_000, folder / "few.csv")
        dataset = upload(server, repeated(frame, asked.recorded, folder / "recorded.csv"))
        many = repeated(frame, 10_000_000, folder / "many.csv") if asked.ten_million else None
        for kind, params in (("cart", {"max_leaf_nodes": LEAVES}), ("scorecard", {})):
            train(server, model=kind, algorithm=kind, params=params, **past)
            model = folder / "model.json"
            model.write_bytes(server.send("GET", f"/api/v1/models/{kind}/versions/1/export"))
            measured([COMMAND, "predict", model, few], folder)  # The kernels are compiled once for good.
            seconds, memory = measured([COMMAND, "predict", model, file], folder)
            print(
                f"{kind}: {seconds:.1f} s, {memory:.0f} MB; {peer / seconds:.2f} of their rate (target 1)",
                flush=True,
            )
            ours, batches = recorded_rates(server, kind, dataset, file)
            print(
                f"{kind}, recorded: {ours:,.0f} rows/s; {ours / batches:.2f} of batches' rate (target 2)",
                flush=True,
            )
            if many:
                seconds, memory = measured([COMMAND, "predict", model, many], folder)
                print(f"{kind}, ten million rows: {seconds:.1f} s, {memory:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
