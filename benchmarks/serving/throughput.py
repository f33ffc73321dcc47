"""A server's peak rate, by wrk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.serving.processes import run, settle
from benchmarks.serving.target import HOST, Failure, Form, Server, applicants, row_numbers

SCRIPT = Path(__file__).with_name("rotate.lua")
SINGLE_CONNECTIONS = (8, 64)
BATCH_CONNECTIONS = (2, 8)
TRIAL_SECONDS = 1
CHECKED_SINGLE_ROWS = 40


@dataclass(frozen=True)
class Peak:
    rows_per_second: float
    form: str
    connections: int


def bodies(form: Form, per_request: int) -> list[bytes]:
    rows = applicants()
    return [form.body([rows[number] for number in numbers]) for numbers in row_numbers(per_request)]


def check(server: Server, form: Form, per_request: int, requests: int) -> None:
    for numbers in row_numbers(per_request)[:requests]:
        answer = server.send("POST", form.path, form.body([applicants()[number] for number in numbers]))
        if form.classes(json.loads(answer)) != [server.expected[number] for number in numbers]:
            raise Failure(f"{form.path} did not give its model's answers: {answer[:300]!r}")


def wrk(server: Server, form: Form, file: Path, connections: int, seconds: int) -> dict[str, int]:
    """Sends the file's lines in turn, and returns the totals of rotate.lua."""
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", f"--script={SCRIPT}"]
    command += [f"--header={name}: {value}" for name, value in server.headers.items()]
    output = run([*command, f"http://{HOST}:{server.port}{form.path}", "--", file], server.folder)
    totals: dict[str, int] = json.loads(output.splitlines()[-1])
    if totals["failures"]:
        raise Failure(f"{totals['failures']} requests to {form.path} failed, on {connections} connections.")
    return totals


def peak(server: Server, forms: Sequence[Form], per_request: int, seconds: int) -> Peak:
    """Short trials warm the server and choose the form and the connections. Then those are timed."""
    single = per_request == 1
    files = {form: server.folder / f"{form.name}.jsonl" for form in forms}
    for form, file in files.items():
        check(server, form, per_request, CHECKED_SINGLE_ROWS if single else 2)
        file.write_bytes(b"\n".join(bodies(form, per_request)))

    def rate(form: Form, connections: int, duration: int) -> float:
        settle(server)
        totals = wrk(server, form, files[form], connections, duration)
        check(server, form, per_request, 1)
        return float(totals["requests"] * per_request / totals["microseconds"] * 1e6)

    choices = [
        (form, count) for form in forms for count in (SINGLE_CONNECTIONS if single else BATCH_CONNECTIONS)
    ]
    form, connections = max(choices, key=lambda choice: rate(*choice, TRIAL_SECONDS))
    if not (rows_per_second := rate(form, connections, seconds)):
        raise Failure(f"{form.path} gave no answer in {seconds} s.")
    return Peak(rows_per_second, form.name, connections)
