"""Holds what the service has against what it acknowledged. Each check yields what is wrong."""

import time
from collections import Counter, defaultdict
from itertools import pairwise

from tests.faults.load import SERVED, TRAINED

_JOB_SECONDS = 240
_KEYS_SENT_AGAIN = 50


def check_jobs(server, ledger):
    deadline = time.monotonic() + _JOB_SECONDS
    while True:
        jobs = {job["id"]: job for job in server.all_items("/trainings") if job["model"] == TRAINED}
        if all(job["finished_at"] for job in jobs.values()) or time.monotonic() > deadline:
            break
        time.sleep(0.2)
    for job_id, seen in ledger.jobs.items():
        if job_id not in jobs or (seen["finished_at"] and seen != jobs[job_id]):
            yield f"The job {seen} is now {jobs.get(job_id)}."
    for job in jobs.values():
        if job["state"] != "succeeded" and "broke off 3 times" not in (job["error"] or ""):
            yield f"A job neither succeeded nor was hit three times: {job}"
    made = sorted((job["version"], job["id"]) for job in jobs.values() if job["state"] == "succeeded")
    kept = server.all_items(f"/models/{TRAINED}/versions") if made else []
    if not made or made != [(version["version"], version["training"]) for version in kept]:
        yield f"{len(made)} jobs succeeded, and they do not match the {len(kept)} versions one to one."


def check_revisions(server, ledger):
    kept = {each["version"]: each["sha256"] for each in server.all_items(f"/models/{SERVED}/versions")}
    copies = Counter(kept.values())
    for version in ledger.revisions:
        if kept.get(version["version"]) != version["sha256"] or copies[version["sha256"]] != 1:
            yield f"Version {version['version']} is not there exactly once."


def check_promotions(server, ledger):
    moves = server.all_items(f"/models/{SERVED}/aliases/production/history")
    for note, answer in ledger.promotions.items():
        found = [(move["from_version"], move["to_version"]) for move in moves if move["note"] == note]
        if found != [(answer["previous_version"], answer["version"])]:
            yield f"The promotion {answer} is on record as {found}."
    for earlier, later in pairwise(moves):
        if earlier["to_version"] != later["from_version"]:
            yield f"The alias's history has a gap between {earlier} and {later}."
    if server.api.get(f"/models/{SERVED}/versions/production").json()["version"] != moves[-1]["to_version"]:
        yield "The alias is not where its last move put it."


def check_decisions(server, ledger):
    for path, request, answer in ledger.keyed[:: len(ledger.keyed) // _KEYS_SENT_AGAIN + 1]:
        if server.api.post(path, **request).json() != answer:
            yield f"{request['headers']} got another answer when it was sent again."
    kept = defaultdict(list)
    for decision in server.all_items("/decisions"):
        kept[decision["reference"]].append(decision)
    for reference, answer in ledger.decisions.items():
        if "decision_id" not in answer or not any(each.items() >= answer.items() for each in kept[reference]):
            yield f"The decision on {reference} is not on record as it was given: {answer}"
    for reference, decisions in kept.items():
        if len(decisions) > 1:
            yield f"The decision on {reference} is on record {len(decisions)} times."


CHECKS = (check_jobs, check_revisions, check_promotions, check_decisions)
