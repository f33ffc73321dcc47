"""Steady callers, who write down everything that the service acknowledges."""

import random
import threading
import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx
import numpy as np

from tests.faults.cluster import WORKERS
from tests.service.servers import ok

SERVED, TRAINED = "served", "trained"
BATCH_ROWS = 20
_RETRY_SECONDS = 120


@dataclass
class Ledger:
    decisions: dict = field(default_factory=dict)  # The answer, by reference.
    keyed: dict = field(default_factory=lambda: defaultdict(list))  # (path, request, answer), by kind.
    jobs: dict = field(default_factory=dict)  # As last seen, by id.
    revisions: list = field(default_factory=list)
    promotions: dict = field(default_factory=dict)  # The answer, by note.
    reviews: set = field(default_factory=set)  # Their notes.
    notices: dict = field(default_factory=dict)  # The text, by id.
    served_at: dict = field(default_factory=dict)  # When the last acknowledged was sent, by (kind, server).
    wrong_answers: Counter = field(default_factory=Counter)
    unanswered: Counter = field(default_factory=Counter)

    def unfinished_jobs(self):
        return [job for job in list(self.jobs.values()) if not job["finished_at"]]


def noise_table(seed):
    """It has nothing to learn, so its trees have many rules to store. Each new standby copies them all."""
    cells = np.random.default_rng(seed).integers(0, 1000, (600, 4))
    cells[:, -1] %= 2
    return ("a,b,c,decision\n" + "\n".join(",".join(map(str, row)) for row in cells)).encode()


class Load:
    def __init__(self, cluster, seed):
        self.ledger = Ledger()
        self._cluster, self._seed = cluster, seed
        self._stopping, self._giving_up = threading.Event(), threading.Event()
        self._last_decision = None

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
            (0.4, lambda chance: self._predict_batch(chance, keyed=chance.random() < 0.5)),
            (0.2, self._train),
            (0.2, self._promote),
            (1.0, self._revise),
            (0.3, self._review),
            (0.3, self._issue_notice),
        ]
        self._pool = ThreadPoolExecutor(len(callers))
        self._callers = [self._pool.submit(self._repeat, n, *each) for n, each in enumerate(callers)]
        return self

    def __exit__(self, failure, *_):
        """Unless the trial has failed, each caller first gets its last request acknowledged."""
        if failure:
            self._giving_up.set()
        self._stopping.set()
        self._pool.shutdown()
        for caller in self._callers:
            caller.result()

    def _repeat(self, number, pause, call):
        chance = random.Random(f"{self._seed} {number}")
        while not self._stopping.wait(pause):
            call(chance)

    def _send(self, chance, kind, method, path, **request):
        """The answer, if it was an acknowledgement."""
        server, sent_at = chance.choice(self._cluster.webs()), time.monotonic()
        try:
            response = server.api.request(method, path, **request)
        except httpx.TransportError:
            self.ledger.unanswered["cut off"] += 1
            return None
        if response.is_success:
            self.ledger.served_at[kind, server.url] = sent_at
            return response.json()
        if is_unavailable(response):
            self.ledger.unanswered["503"] += 1
        else:
            self.ledger.wrong_answers[f"A {kind} got {response.status_code} {response.text}"] += 1
        return None

    def _insist(self, chance, kind, method, path, body):
        """Sends the request under one Idempotency-Key until it is acknowledged."""
        request = {"json": body, "headers": {"Idempotency-Key": uuid.uuid4().hex}}
        deadline = time.monotonic() + _RETRY_SECONDS
        while (answer := self._send(chance, kind, method, path, **request)) is None:
            assert time.monotonic() < deadline, f"{path} was never answered: {self.ledger.wrong_answers}"
            if self._giving_up.wait(0.1):
                return None
        if method == "POST":  # A PUT that is sent again after later ones rightly moves the alias back.
            self.ledger.keyed[kind].append((path, request, answer))
        return answer

    def _ask(self, chance, kind, path, body, keyed):
        """Only a request with a key is sent again."""
        if keyed:
            return self._insist(chance, kind, "POST", path, body)
        return self._send(chance, kind, "POST", path, json=body)

    def _predict(self, chance, keyed):
        asked = question(chance)
        if answer := self._ask(chance, "prediction", f"/models/{SERVED}/predict", asked, keyed):
            self.ledger.decisions[asked["reference"]] = answer
            self._last_decision = f"/decisions/{answer['decision_id']}"

    def _predict_batch(self, chance, keyed):
        rows = [question(chance) for _ in range(BATCH_ROWS)]
        if answer := self._ask(chance, "batch", f"/models/{SERVED}/predict/batch", {"rows": rows}, keyed):
            for row, result in zip(rows, answer["results"], strict=True):
                self.ledger.decisions[row["reference"]] = result

    def _train(self, chance):
        """Keeps a job going for each worker."""
        for job in self.ledger.unfinished_jobs():
            if seen := self._send(chance, "look at a job", "GET", f"/trainings/{job['id']}"):
                self.ledger.jobs[job["id"]] = seen
        body = {"model": TRAINED, "dataset": self._dataset, "target": "decision", "algorithm": "cart"}
        for _ in range(len(WORKERS) - len(self.ledger.unfinished_jobs())):
            if job := self._insist(chance, "training", "POST", "/trainings", body):
                self.ledger.jobs[job["id"]] = job

    def _revise(self, chance):
        path, body = f"/models/{SERVED}/versions/1/revise", {"threshold": chance.uniform(0.3, 0.7)}
        if version := self._insist(chance, "revision", "POST", path, body):
            self.ledger.revisions.append(version)

    def _promote(self, chance):
        body = {"version": chance.choice(self.ledger.revisions)["version"], "note": uuid.uuid4().hex}
        move = self._insist(chance, "promotion", "PUT", f"/models/{SERVED}/aliases/production", body)
        if move and move["previous_version"] != move["version"]:
            self.ledger.promotions[body["note"]] = move

    def _review(self, chance):
        decision, body = self._last_decision, {"note": uuid.uuid4().hex}
        if decision and self._insist(chance, "review", "POST", f"{decision}/reviews", body):
            self.ledger.reviews.add(body["note"])

    def _issue_notice(self, chance):
        decision = self._last_decision
        if decision and (notice := self._insist(chance, "notice", "POST", f"{decision}/notices", {})):
            self.ledger.notices[notice["id"]] = notice["text"]


def question(chance):
    return {"features": {name: chance.randrange(1000) for name in "abc"}, "reference": uuid.uuid4().hex}


def is_unavailable(response):
    return response.status_code == 503 and "Retry-After" in response.headers
