"""What the service must do again after a fault, as its callers see it."""

import time
from contextlib import contextmanager

from tests.faults.cluster import WORKERS

_PATIENCE_SECONDS = 60


class Finding(Exception):
    """The service failed in a way that ends the trial."""


def expect(what, check):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (result := check()):
        if time.monotonic() > deadline:
            raise Finding(f"It did not happen within {_PATIENCE_SECONDS} s that {what}.")
        time.sleep(0.03)
    return result


def expect_answers(cluster, ledger):
    """To requests that are sent from now on."""
    since, webs = time.monotonic(), cluster.webs()

    def served(kind):
        return [ledger.served_at.get((kind, web.url), 0) > since for web in webs]

    expect("each server is ready", lambda: all(web.api.get(f"{web.url}/readyz").is_success for web in webs))
    expect("each server predicts", lambda: all(served("prediction")))
    expect("a version is promoted", lambda: any(served("promotion")))


@contextmanager
def every_worker_in_mid_training(cluster, ledger):
    """Earlier jobs must end first, so that neither a stranded job nor a stuck worker goes unnoticed."""
    earlier = [job["id"] for job in ledger.unfinished_jobs()]
    expect(f"the jobs {earlier} end", lambda: all(ledger.jobs[job]["finished_at"] for job in earlier))

    def underway():
        jobs = [job["id"] for job in ledger.unfinished_jobs() if job["state"] == "running"]
        return len(jobs) == len(WORKERS) and jobs

    with cluster.holds.on("trainings"):
        jobs = expect("each worker takes a job", underway)
        expect("a tree is being grown", lambda: cluster.holds.was_reached("trainings"))
        yield jobs


def expect_trainings(cluster, ledger):
    with every_worker_in_mid_training(cluster, ledger) as jobs:
        pass
    expect(f"the jobs {jobs} succeed", lambda: all(ledger.jobs[job]["state"] == "succeeded" for job in jobs))
