"""Does memory level off? Steady load across 200 models, with every process weighed once a minute."""

import argparse
import random
import secrets
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.serving.ours import batch, call, decided, train, upload, whytree
from benchmarks.serving.processes import family, resident_megabytes
from benchmarks.serving.target import LABEL, TABLE, Server, applicants

CALLERS = 4
BATCH_ROWS = 100
TRAINING_PAUSE_SECONDS = 5
# A shorter run is still weighed this often.
FEWEST_WEIGHINGS = 10
# Level means that the last three weighings are within the larger of these of the three before them.
LEVEL_SHARE, LEVEL_MEGABYTES = 0.02, 2.0


def train_one(server: Server, dataset: str, model: str, chance: random.Random) -> None:
    params = {"max_leaf_nodes": chance.randint(8, 128)}
    train(server, model=model, dataset=dataset, target=LABEL, algorithm="cart", params=params, adverse="bad")


def keep_asking(server: Server, models: Sequence[str], seed: int, stop: threading.Event) -> int:
    """Returns how many decisions it got."""
    chance, decisions = random.Random(seed), 0
    while not stop.is_set():
        path, kind = f"/models/{chance.choice(models)}", chance.random()
        if kind < 0.02:
            rows = batch(chance.sample(applicants(), BATCH_ROWS))
            answers = call(server, "POST", f"{path}/predict/batch", rows)["results"]
        else:
            retry_key = {"Idempotency-Key": secrets.token_hex()} if kind < 0.3 else {}
            caller = replace(server, headers={**server.headers, **retry_key})
            answers = [call(caller, "POST", f"{path}/predict", {"features": chance.choice(applicants())})]
        decisions += len([decided(answer) for answer in answers])
        if kind > 0.98:
            call(server, "GET", f"/decisions/{answers[0]['decision_id']}")
    return decisions


def keep_releasing(server: Server, dataset: str, models: Sequence[str], stop: threading.Event) -> int:
    """Returns how many versions it trained and promoted."""
    chance, releases = random.Random(0), 0
    while not stop.wait(TRAINING_PAUSE_SECONDS):
        model = chance.choice(models)
        train_one(server, dataset, model, chance)
        call(server, "PUT", f"/models/{model}/aliases/production", {"version": "latest"})
        releases += 1
    return releases


def weigh(pid: int, name: str = "supervisor") -> dict[str, float]:
    """Resident megabytes of a process and its descendants, by role and process id."""
    weights = {}
    with suppress(OSError):
        weights[f"{name} {pid}"] = resident_megabytes(pid)
        for child in family(pid)[1:]:
            if f"PPid:\t{pid}\n" in Path(f"/proc/{child}/status").read_text():
                weights |= weigh(child, _role(child, name))
    return weights


def _role(pid: int, parent: str) -> str:
    if parent == "supervisor":
        return "gunicorn" if b"\0web\0" in Path(f"/proc/{pid}/cmdline").read_bytes() else "worker"
    return "web" if parent == "gunicorn" else f"{parent}'s child"


def growth(weights: Sequence[float]) -> float:
    return median(weights[-3:]) - median(weights[-6:-3])


def is_level(weights: Sequence[float]) -> bool:
    return growth(weights) <= max(LEVEL_MEGABYTES, LEVEL_SHARE * median(weights[-6:-3]))


def report(weighings: Sequence[dict[str, float]], minutes: float) -> bool:
    """Prints a row for each process, and says whether all are level. The total covers the short-lived."""
    names = dict.fromkeys(name for weighing in weighings for name in weighing)
    rows = {name: [weighing.get(name, 0.0) for weighing in weighings] for name in names}
    rows["total"] = [sum(weighing.values()) for weighing in weighings]
    times = (minutes * step / (len(weighings) - 1) for step in range(len(weighings)))
    print(f"{'Resident MB at minute':26}" + "".join(f"{minute:7.2g}" for minute in times))
    level = True
    for name, weights in rows.items():
        verdict = "came or went"
        if all(weights[-6:]):
            level &= is_level(weights)
            verdict = f"{'level' if is_level(weights) else 'GROWING'} ({growth(weights):+.1f} MB)"
        print(f"{name:26}" + "".join(f"{weight or '':>7}" for weight in map(round, weights)), "", verdict)
    return level


def soak(server: Server, model_count: int, minutes: float) -> bool:
    dataset, chance = upload(server, TABLE), random.Random(0)
    models = [f"soak{number}" for number in range(model_count)]
    for model in models:
        train_one(server, dataset, model, chance)
    stop, weighings, started = threading.Event(), [weigh(server.pid)], time.monotonic()
    steps = max(round(minutes), FEWEST_WEIGHINGS)
    with ThreadPoolExecutor(CALLERS + 1) as pool:
        callers = [pool.submit(keep_asking, server, models, seed, stop) for seed in range(CALLERS)]
        releaser = pool.submit(keep_releasing, server, dataset, models, stop)
        for task in (*callers, releaser):
            task.add_done_callback(lambda _: stop.set())  # Only a failure ends one early.
        try:
            while len(weighings) <= steps:
                if stop.wait(started + 60 * minutes * len(weighings) / steps - time.monotonic()):
                    break
                weighings.append(weigh(server.pid))
        finally:
            stop.set()
    decisions = sum(caller.result() for caller in callers)
    print(f"{decisions:,} decisions and {releaser.result()} releases across {model_count} models")
    return report(weighings, minutes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--models", type=int, default=200)
    options = parser.parse_args()
    if options.minutes <= 0 or options.models < 1:
        parser.error("--minutes and --models must be above 0.")
    with tempfile.TemporaryDirectory() as folder, whytree(Path(folder)) as server:
        if not soak(server, options.models, options.minutes):
            sys.exit("Memory did not level off.")
    print("Memory levelled off.")


if __name__ == "__main__":
    main()
