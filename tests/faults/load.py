"""Steady callers, who write down everything that the service acknowledges."""

import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx
import numpy as np

from tests.service.servers import ok

SERVED, TRAINED = "served", "trained"
BATCH_ROWS = 20
_RETRY_SECONDS = 120


@dataclass
class Ledger:
    decisions: dict = field(default_factory=dict)  # The answer, by reference.
    keyed: list = field(default_factory=list)  # (path, request, answer)
    jobs: dict = field(default_factory=dict)  # As last seen, by id.
    revisions: list = field(default_factory=list)
    promotions: dict = field(default_factory=dict)  # The answer, by note.
    wrong_answers: list = field(default_factory=list)
    unanswered: Counter = field(default_factory=Counter)


def noise_table(seed):
    """It has nothing to learn, so its trees have many rules to store."""
    cells = np.random.default_rng(seed).integers(0, 1000, (3000, 4))
    cells[:, -1] %= 2
    return ("a,b,c,decision\n" + "\n".join(",".join(map(str, row)) for row in cells)).encode()


class Load:
    def __init__(self, cluster, seed):
        self.ledger = Ledger()
        self._cluster, self._seed = cluster, seed
        self._stopping = threading.Event()

    def __enter__(self):
        server = self._cluster.webs()[0]
        self._dataset = server.upload(noise_table(self._seed))
        server.train(self._dataset, model=SERVED, params={"max_depth": 3}, adverse="1", validation=None)
        self.ledger.revisions.append(
            ok(server.api.post(f"/models/{SERVED}/versions/1/revise", json={"threshold": 0.4}), 201)
        )
        callers = [
            (0.03, lambda chance: self._predict(chance, keyed=False)),
            (0.03, lambda chance: self._predict(chance, keyed=True)),
            (0.2, lambda chance: self._predict_batch(chance, keyed=chance.random() < 0.5)),
            (0.2, self._train),
            (0.2, self._promote),
            (1.0, self._revise),
        ]
        self._pool = ThreadPoolExecutor(len(callers))
        self._callers = [self._pool.submit(self._repeat, n, *each) for n, each in enumerate(callers)]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown()
        for caller in self._callers:
            caller.result()

    def _repeat(self, number, pause, call):
        chance = random.Random(f"{self._seed} {number}")
        while not self._stopping.wait(pause):
            call(chance)

    def _send(self, chance, method, path, **request):
        """The answer, if it was an acknowledgement."""
        try:
            response = chance.choice(self._cluster.webs()).api.request(method, path, **request)
        except httpx.TransportError:
            self.ledger.unanswered["cut off"] += 1
            return None
        if response.is_success:
            return response.json()
        if response.status_code == 503 and "Retry-After" in response.headers:
            self.ledger.unanswered["503"] += 1
        else:
            self.ledger.wrong_answers.append(f"{method} {path}: {response.status_code} {response.text}")
        return None

    def _ask(self, chance, path, body, keyed):
        """Only a request with a key is sent again."""
        if not keyed:
            return self._send(chance, "POST", path, json=body)
        request = {"json": body, "headers": {"Idempotency-Key": uuid.uuid4().hex}}
        deadline = time.monotonic() + _RETRY_SECONDS
        while (answer := self._send(chance, "POST", path, **request)) is None:
            assert time.monotonic() < deadline, f"{path} was never answered: {self.ledger.wrong_answers[-1:]}"
            time.sleep(0.1)
        self.ledger.keyed.append((path, request, answer))
        return answer

    def _predict(self, chance, keyed):
        question = _question(chance)
        if answer := self._ask(chance, f"/models/{SERVED}/predict", question, keyed):
            self.ledger.decisions[question["reference"]] = answer

    def _predict_batch(self, chance, keyed):
        rows = [_question(chance) for _ in range(BATCH_ROWS)]
        if answer := self._ask(chance, f"/models/{SERVED}/predict/batch", {"rows": rows}, keyed):
            for row, result in zip(rows, answer["results"], strict=True):
                self.ledger.decisions[row["reference"]] = result

    def _train(self, chance):
        """Keeps a job going for each worker."""
        unfinished = [job for job in self.ledger.jobs.values() if not job["finished_at"]]
        seen = [self._send(chance, "GET", f"/trainings/{job['id']}") for job in unfinished]
        if len(unfinished) < 2:
            body = {"model": TRAINED, "dataset": self._dataset, "target": "decision", "algorithm": "cart"}
            seen.append(self._send(chance, "POST", "/trainings", json=body))
        self.ledger.jobs.update({job["id"]: job for job in seen if job})

    def _revise(self, chance):
        body = {"threshold": chance.uniform(0.3, 0.7)}
        if version := self._send(chance, "POST", f"/models/{SERVED}/versions/1/revise", json=body):
            self.ledger.revisions.append(version)

    def _promote(self, chance):
        body = {"version": chance.choice(self.ledger.revisions)["version"], "note": uuid.uuid4().hex}
        move = self._send(chance, "PUT", f"/models/{SERVED}/aliases/production", json=body)
        if move and move["previous_version"] != move["version"]:
            self.ledger.promotions[body["note"]] = move


def _question(chance):
    return {"features": {name: chance.randrange(1000) for name in "abc"}, "reference": uuid.uuid4().hex}
