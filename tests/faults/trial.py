"""Faults under load, and then the reckoning."""

import random
import time
from collections import defaultdict
from statistics import mean

from tests.faults.cluster import Cluster
from tests.faults.kinds import KINDS, Strike, kinds_for, plan
from tests.faults.load import Load
from tests.faults.reckoning import CHECKS
from tests.faults.recovery import Finding, expect_answers


def run_trial(folder, database, faults, seed, kinds=None):
    """Prints what happens, and returns what was wrong. The seed fixes the faults, but not their timing."""
    with Cluster(folder, database) as cluster:
        load = Load(cluster, seed)
        ledger = load.ledger
        try:
            with load:
                expect_answers(cluster, ledger)
                _strike_all(cluster, ledger, plan(kinds or kinds_for(database), faults, seed), seed)
        except Finding as finding:
            return [str(finding), *_wrong_answers(ledger)]
        server = cluster.webs()[0]
        wrong = [finding for check in CHECKS for finding in check(server, ledger)]
        wrong += [f"{name} has ended." for name in cluster.ended_by_themselves()]
        jobs = server.sql("SELECT state, attempts, count(*) FROM trainings GROUP BY 1, 2 ORDER BY 1, 2")
    print(
        f"Acknowledged: {len(ledger.decisions):,} decisions, {len(ledger.jobs):,} jobs, "
        f"{len(ledger.revisions):,} revisions, {len(ledger.promotions):,} promotions, "
        f"{len(ledger.reviews):,} reviews, {len(ledger.notices):,} notices. "
        f"Unanswered: {ledger.unanswered['cut off']:,} cut off, {ledger.unanswered['503']:,} with 503."
    )
    print("Jobs: " + ", ".join(f"{count} {state} at attempt {attempts}" for state, attempts, count in jobs))
    return _wrong_answers(ledger) + wrong


def _strike_all(cluster, ledger, faults, seed):
    chance, seconds = random.Random(seed), defaultdict(list)
    for number, (kind, turn) in enumerate(faults, 1):
        started = time.monotonic()
        time.sleep(chance.uniform(0, 0.3))  # So that faults meet the jobs at every stage.
        try:
            done = KINDS[kind](Strike(cluster, ledger, chance, turn))
            if cluster.ended_by_themselves():
                raise Finding("Not every process outlived it.")
        except Finding as finding:
            ended = "".join(f" The process {name} has ended." for name in cluster.ended_by_themselves())
            raise Finding(f"Fault {number} ({kind}): {finding}{ended}") from None
        seconds[kind].append(time.monotonic() - started)
        print(f"{time.strftime('%X')}  fault {number}, {seconds[kind][-1]:4.1f} s: {done}", flush=True)
    print(
        "Faults: " + ", ".join(f"{len(each)} {kind} ({mean(each):.1f} s)" for kind, each in seconds.items())
    )


def _wrong_answers(ledger):
    return [f"{answer.strip()} ({count:,} times)" for answer, count in ledger.wrong_answers.items()]
