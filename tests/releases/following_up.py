"""What comes after the decisions: scorings, true outcomes, a dataset made of them, and a monitor."""

from tests.releases.recording import TABLE
from tests.service.servers import eventually, ok
from whytree.service.demo.applicants import ADVERSE


def result_of(server, scoring):
    path = f"/scorings/{scoring['id']}"
    eventually(lambda: ok(server.api.get(path))["finished_at"])
    return server.api.get(f"{path}/result").raise_for_status().text


def queue_scoring(recording, asked):
    return recording.send("POST", "/scorings", **asked)


def score(recording):
    """Needs a worker."""
    portfolio = recording.server.upload(b"".join(TABLE.splitlines(keepends=True)[:21]), name="portfolio")
    asked = {"model": "judged", "dataset": portfolio}
    scoring = queue_scoring(recording, asked)
    recording.paths.append(f"/scorings/{scoring['id']}")
    return {"asked": asked, "finished": scoring, "result": result_of(recording.server, scoring)}


def report_outcomes(recording):
    file = f"reference,outcome\nedited-judged,repaid\nruled,{ADVERSE}\n"
    assert ok(recording.server.api.post("/models/judged/outcomes", content=file))["attached"] == 2
    made = recording.send("POST", "/models/judged/datasets", name="from the record")
    recording.paths += [f"/datasets/{made['id']}{part}" for part in ("", "/rows")]


def raise_alert(recording):
    """For an alias that is gone, since an alert of drift would need hundreds of decisions."""
    monitor, alias = "/models/judged/monitor", "/models/judged/aliases/trial"
    recording.send("PUT", alias, version=2)
    recording.send("PUT", monitor, version="trial", window_days=7)
    recording.send("DELETE", alias)
    assert recording.send("POST", f"{monitor}/check")["firing"] == ["check_failed"]
    recording.paths += [monitor, "/alerts"]
