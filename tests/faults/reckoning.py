"""Holds what the service has against what it acknowledged. Each check yields what is wrong."""

import time
import uuid
from collections import Counter, defaultdict
from itertools import pairwise

from tests.faults.load import SERVED, TRAINED

_JOB_SECONDS = 240
_KEYS_SENT_AGAIN = 25  # Of each kind of request.


def check_keys(server, ledger):
    """It comes first, so that the other checks find whatever it makes a second time."""
    for kind, sent in ledger.keyed.items():
        for path, request, answer in sent[:: len(sent) // _KEYS_SENT_AGAIN + 1]:
            again = server.api.post(path, **request).json()
            # A job has moved on since, and so may the aliases of a version.
            same = {"training": ["id"], "revision": ["version", "sha256"]}.get(kind, answer.keys() | again)
            if any(again.get(name) != answer.get(name) for name in same):
                yield f"A {kind} got another answer when it was sent again: {answer}, then {again}"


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
    for job_id in jobs.keys() - ledger.jobs.keys():
        yield f"A job was made twice: {jobs[job_id]}"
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
    for number in kept.keys() - {1, *(version["version"] for version in ledger.revisions)}:
        yield f"Version {number} is a revision that was made twice."


def check_reviews(server, ledger):
    kept = Counter(note for (note,) in server.sql("SELECT note FROM reviews"))
    for note in ledger.reviews | kept.keys():
        if kept[note] != 1:
            yield f"The review {note} is on record {kept[note]} times."


def check_notices(server, ledger):
    kept = {str(uuid.UUID(str(key))): text for key, text in server.sql("SELECT id, text FROM notices")}
    for notice_id, text in ledger.notices.items():
        if kept.get(notice_id) != text:
            yield f"The notice {notice_id} is not on record as it was issued."
    for notice_id in kept.keys() - ledger.notices.keys():
        yield f"The notice {notice_id} was issued twice."


def check_promotions(server, ledger):
    moves = server.all_items(f"/models/{SERVED}/aliases/production/history")
    by_note = defaultdict(list)
    for move in moves:
        by_note[move["note"]].append((move["from_version"], move["to_version"]))
    for note, answer in ledger.promotions.items():
        if by_note[note] != [(answer["previous_version"], answer["version"])]:
            yield f"The promotion {answer} is on record as {by_note[note]}."
    for note, found in by_note.items():
        if len(found) > 1:
            yield f"The promotion {note} was made {len(found)} times."
    for earlier, later in pairwise(moves):
        if earlier["to_version"] != later["from_version"]:
            yield f"The alias's history has a gap between {earlier} and {later}."
    if server.api.get(f"/models/{SERVED}/versions/production").json()["version"] != moves[-1]["to_version"]:
        yield "The alias is not where its last move put it."


def check_decisions(server, ledger):
    kept = defaultdict(list)
    for decision in server.all_items("/decisions"):
        kept[decision["reference"]].append(decision)
    for reference, answer in ledger.decisions.items():
        if "decision_id" not in answer or not any(each.items() >= answer.items() for each in kept[reference]):
            yield f"The decision on {reference} is not on record as it was given: {answer}"
    for reference, decisions in kept.items():
        if len(decisions) > 1:
            yield f"The decision on {reference} is on record {len(decisions)} times."


CHECKS = (
    check_keys,
    check_jobs,
    check_revisions,
    check_reviews,
    check_notices,
    check_promotions,
    check_decisions,
)
