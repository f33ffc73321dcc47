"""Prices each speed trick: serves from a copy of the source that has it switched off, beside the real one."""

import argparse
import random
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.serving.ours import COMMAND, ONE, PLAIN, RECORDED, call, empty_whytree, whytree
from benchmarks.serving.processes import settle
from benchmarks.serving.target import BUILD, Failure, Form, Server
from benchmarks.serving.throughput import bodies, check, wrk

SOURCE = Path(__file__).resolve().parents[2]
UNCHANGED = "unchanged"


class Edit(NamedTuple):
    file: str
    on: str
    off: str


class Load(NamedTuple):
    form: Form
    rows: int
    connections: int


GUNICORN, DATABASE, EXPLAINER = (
    "service/server/gunicorn_app.py",
    "service/storage/db.py",
    "core/explain/explainer.py",
)
WORKER = "service/server/serving/patient_worker.py"
RUN = '"""One statement that commits itself."""'
RUN_POOLED = """with self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as pooled:
            result = pooled.exec_driver_sql(*statement)
            return result.all() if result.returns_rows else []"""
APPEND = "sql, parameters = insert.statement(self._dialect, rows)"
APPEND_PLAINLY = """from contextlib import nullcontext
        with self.write() if within is None else nullcontext(within) as joined:
            joined.execute(insert._table.insert(), [row._asdict() for row in rows])
        return"""
SWITCHES: dict[str, list[Edit]] = {
    "even-accepting": [Edit(GUNICORN, "if self.nr_conns > min(self.loads) * _UNEVEN:", "if False:")],
    "lingering": [Edit(WORKER, "may_stay = lane is", "may_stay = False and lane is")],
    "affinity": [Edit(GUNICORN, "if CORES and arbiter", "if False and arbiter")],
    "second-pool": [Edit("service/storage/direct_sql.py", RUN, RUN_POOLED)],
    "split-insert": [Edit(DATABASE, APPEND, APPEND_PLAINLY)],
    "joined-lookups": [Edit("service/registry/lookup.py", "db.expect(_lookup(model, ref))", "pass")],
    "shortcut": [Edit("service/app.py", "Observer(shortcut,", "Observer(app.wsgi_app,")],
    "templates": [
        Edit(EXPLAINER, "elif row.warnings or leaf.formula", "elif True or leaf.formula"),
        Edit(EXPLAINER, '("none", "standard") if self.model', '("none",) if self.model'),
    ],
}
# Of loads that run at once, the first is measured.
WORKS = {
    "singles-8": [Load(ONE, 1, 8)],
    "singles-64": [Load(ONE, 1, 64)],
    "singles-beside-batches": [Load(ONE, 1, 8), Load(RECORDED, 1000, 2)],
    "bare-batches": [Load(PLAIN, 1000, 4)],
    "recorded-batches": [Load(RECORDED, 1000, 4)],
}


def copy_source(folder: Path, edits: Sequence[Edit]) -> None:
    for package in ("core", "service", "migrations"):
        shutil.copytree(SOURCE / package, folder / "whytree" / package)
    for edit in edits:
        file = folder / "whytree" / edit.file
        if (text := file.read_text()).count(edit.on) != 1:
            raise Failure(f"{edit.file} must have {edit.on!r} once. Bring SWITCHES up to date.")
        file.write_text(text.replace(edit.on, edit.off))


@contextmanager
def build(name: str, folder: Path, trained: Server, other: Path | None) -> Iterator[Server]:
    """Serves the model that `trained` made. A name that is not a switch's or UNCHANGED is `other`."""
    folder.mkdir()
    if other and name == str(other):
        starting = empty_whytree(folder, other, "--no-worker")
    else:
        copy_source(folder, SWITCHES.get(name, ()))
        starting = empty_whytree(folder, COMMAND, "--no-worker", PYTHONPATH=str(folder))
    with starting as server:
        call(server, "POST", "/models/credit/versions", (trained.folder / "model.json").read_bytes())
        server = replace(server, expected=trained.expected)
        for form, rows, requests in ((ONE, 1, 40), (PLAIN, 1000, 2), (RECORDED, 1000, 2)):
            check(server, form, rows, requests)
        yield server


def one_round(server: Server, loads: Sequence[Load], folder: Path) -> tuple[float, float]:
    """Rows a second, and the 99th percentile in milliseconds."""

    def send(load: Load) -> dict[str, int]:
        return wrk(server, load.form, folder / f"{load.rows}.jsonl", load.connections, 1)

    with ThreadPoolExecutor() as threads:
        totals, *_ = threads.map(send, loads)
    if any(load.rows > 1 for load in loads):
        settle(server)  # It is still answering the batches that wrk left behind.
    return totals["requests"] * loads[0].rows / totals["microseconds"] * 1e6, totals["p99_microseconds"] / 1e3


def compare(servers: dict[str, Server], work: str, rounds: int, folder: Path, base: str = UNCHANGED) -> None:
    """Each round gives every build a second, in a new order, so that a slow spell falls on all alike."""
    rates, tails, chance = defaultdict(list), defaultdict(list), random.Random(0)
    for _ in range(rounds):
        for name in chance.sample(list(servers), len(servers)):
            rate, tail = one_round(servers[name], WORKS[work], folder)
            rates[name].append(rate)
            tails[name].append(tail)
    for name in servers:
        ratios = [own / unchanged for own, unchanged in zip(rates[name], rates[base], strict=True)]
        low, middle, high = statistics.quantiles(ratios, method="inclusive")
        rate, tail = statistics.median(rates[name]), statistics.median(tails[name])
        print(f"| {work} | {name} | {rate:,.0f} | {middle:.2f} | {low:.2f}–{high:.2f} | {tail:.0f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving.tricks", description=__doc__)
    parser.add_argument("--without", nargs="*", choices=SWITCHES, default=list(SWITCHES), help="the tricks")
    parser.add_argument("--work", nargs="+", choices=WORKS, default=list(WORKS))
    parser.add_argument("--beside", type=Path, metavar="WHYTREE", help="another installation's command")
    parser.add_argument("--rounds", type=int, default=9, help="of a second each (default: 9)")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("--rounds must be 2 or more.")
    if not shutil.which("wrk"):
        parser.error("wrk makes the load, and is not installed. On Debian: apt-get install wrk")
    other = options.beside and options.beside.absolute()
    names = [UNCHANGED, *options.without, *([str(other)] if other else [])]

    BUILD.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=BUILD, ignore_cleanup_errors=True)))
        # An earlier release may not read a later one's model.
        with whytree(folder, other or COMMAND) as trained:
            for form, rows in ((ONE, 1), (RECORDED, 1000)):
                (folder / f"{rows}.jsonl").write_bytes(b"\n".join(bodies(form, rows)))
        builds = [build(name, folder / str(place), trained, other) for place, name in enumerate(names)]
        with ThreadPoolExecutor(2) as threads:
            servers = dict(zip(names, threads.map(stack.enter_context, builds), strict=True))
        print(
            "| work | build | rows a second | × unchanged | quartiles | 99th percentile |\n"
            + "|---" * 6
            + "|"
        )
        for work in options.work:
            compare(servers, work, options.rounds, folder)


if __name__ == "__main__":
    main()
