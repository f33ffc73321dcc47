"""Faults under load, and then the reckoning."""

import random
import time
from contextlib import nullcontext

from tests.faults.cluster import WORKERS, Cluster
from tests.faults.load import Load
from tests.faults.reckoning import CHECKS
from tests.service.servers import eventually


def run_trial(folder, database, faults, seed):
    """Prints what happens, and returns what was wrong. The seed fixes the faults, but not their timing."""
    chance, wrong, started = random.Random(seed), [], time.monotonic()
    with Cluster(folder, database) as cluster:
        with Load(cluster, seed) as load:
            ledger = load.ledger
            for number, (victim, harsh) in enumerate(cluster.plan(faults, seed), 1):
                time.sleep(chance.uniform(0.2, 1))
                with cluster.in_mid_training() if victim in WORKERS else nullcontext():
                    done = cluster.strike(victim, harsh)
                cluster.wait_until_ready()
                print(f"{time.monotonic() - started:5.0f} s  fault {number}: {done}", flush=True)
                answered = len(ledger.decisions)
                eventually(lambda answered=answered: len(ledger.decisions) > answered, 60)
                wrong += [f"{name} had ended by fault {number}." for name in cluster.ended_by_themselves()]
        server = cluster.webs()[0]
        wrong += [finding for check in CHECKS for finding in check(server, ledger)]
        wrong += [f"{name} has ended." for name in cluster.ended_by_themselves()]
        jobs = server.sql("SELECT state, attempts, count(*) FROM trainings GROUP BY 1, 2 ORDER BY 1, 2")
    print(
        f"Acknowledged: {len(ledger.decisions):,} decisions, {len(ledger.jobs):,} jobs, "
        f"{len(ledger.revisions):,} revisions, {len(ledger.promotions):,} promotions. "
        f"Unanswered: {ledger.unanswered['cut off']:,} cut off, {ledger.unanswered['503']:,} with 503."
    )
    print("Jobs: " + ", ".join(f"{count} {state} at attempt {attempts}" for state, attempts, count in jobs))
    return wrong + ledger.wrong_answers
