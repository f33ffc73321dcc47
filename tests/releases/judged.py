"""What a team adds to a model: rules, bands, edits, a person's rulings, letters, notes and a gate."""

from tests.releases.recording import LENDING, applicants
from tests.service.servers import ok
from whytree.service.demo.applicants import ADVERSE, TARGET

TREE = {
    "adverse": ADVERSE,
    "params": {"max_depth": 2, "min_samples_leaf": 30},
    "validation": {"holdout": 0.25},
    "outcome_words": {ADVERSE: "declined", "repaid": "approved"},
    "derived": {"burden": "amount / monthly_income"},
    "features": {
        "burden": {"label": "loan in months of income"},
        "amount": {"min": 0, "direction": "down", "reasons": {"high": {"text": "Too large", "code": "R01"}}},
        "housing": {"order": ["own", "mortgage", "with family", "rent"]},
        "years_in_job": {"special": {"-9": "no employer on file"}},
    },
    "policy": [
        {
            "name": "arrears",
            "when": [{"feature": "late_payments", "op": ">=", "value": 4}],
            "action": "refuse",
            "reason": "You have too many late payments",
            "code": "P01",
        },
        {"name": "no_job_record", "when": [{"feature": "years_in_job", "op": "missing"}], "action": "refer"},
    ],
    "bands": [
        {"name": "A", "from": 0, "action": "accept"},
        {"name": "B", "from": 0.4, "action": "refer"},
        {"name": "C", "from": 0.7, "action": "refuse"},
    ],
}
CARD = {
    "algorithm": "scorecard",
    "adverse": ADVERSE,
    "features": LENDING["features"],
    "bands": [
        {"name": "A", "from_score": 540, "action": "accept"},
        {"name": "B", "from_score": 500, "action": "refer"},
        {"name": "C", "action": "refuse"},
    ],
}
LETTERHEAD = {
    "sender": {"en": "Example Bank", "zh": "示例银行"},
    "address": "1 Example Street",
    "contact": "Write to us at the address above.",
    "time_zone": "America/Chicago",
    "paragraphs": {"privacy": "We keep this letter on file."},
}
GATE = [
    {"metric": "auc", "at_least": 0.55},
    {"metric": "bad_rate", "at_most": 0.5},
    {"metric": "approval_ratio", "column": "years_in_job", "cuts": [5], "at_least": 0.1},
]


def train(recording, dataset):
    recording.server.train(dataset, TARGET, model="judged", **TREE)
    recording.server.train(dataset, TARGET, model="points", **CARD)
    return ["judged", "points"]


def edit(recording):
    line = recording.send("GET", "/models/points/versions/1/rules")["items"][0]
    split = {"feature": "burden", "op": "<=", "value": 3}
    for model, change in (
        ("judged", {"node": 1, "split": split}),
        ("points", {"node": line["id"], "points": line["points"] + 5}),
    ):
        recording.send("POST", f"/models/{model}/versions/1/edit", edits=[change], note="As in our policy.")
        answer = recording.server.predict(model, applicants()[0], f"edited-{model}", version=2)
        recording.decisions[ok(answer)["decision_id"]] = answer.text
        recording.paths += [f"/models/{model}/versions/2{part}" for part in ("", "/rules")]


def refuse_in_person(recording):
    """Of two cases that a special code refers, one is refused and written to, and the other still waits."""
    case = applicants()[0] | {"years_in_job": -9, "late_payments": 0, "debt_ratio": 0.1}
    answers = [ok(recording.server.predict("judged", case, name)) for name in ("ruled", "waiting")]
    assert [each["action"] for each in answers] == ["refer", "refer"]
    ruled, waiting = (f"/decisions/{each['decision_id']}" for each in answers)
    recording.send("PUT", "/models/judged/letterhead", **LETTERHEAD)
    recording.send("POST", f"{ruled}/reviews", outcome=ADVERSE, reasons=["We could not verify your job."])
    recording.send("POST", f"{ruled}/notices", fields={"name": "A. Example", "address": "2 Sample Road"})
    recording.paths += [ruled, waiting, f"{ruled}/notices", "/models/judged/letterhead"]


def govern(recording, dataset):
    notes, gate = "/models/judged/notes", "/models/judged/aliases/production/gate"
    recording.send("PUT", notes, purpose="Small loans.", owner="Credit risk", limits="Made-up data.")
    recording.send("PUT", gate, dataset=dataset, conditions=GATE)
    recording.paths += [notes, gate, "/audit?model=judged"]
