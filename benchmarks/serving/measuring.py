"""Takes one target through all its measurements, with no other server running."""

import http.client
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks.serving.latency import Latency, latency
from benchmarks.serving.ours import HEAVY_WORK, ONE, WHYTREE, web_worker_megabytes
from benchmarks.serving.processes import settle
from benchmarks.serving.target import BUILD, ROWS_PER_REQUEST, SINGLE, SINGLE_BATCHED, Failure, Server, Target
from benchmarks.serving.throughput import Peak, peak

ALONE = "nothing else"


@dataclass
class Figures:
    name: str
    role: str
    peaks: dict[str, Peak] = field(default_factory=dict)
    latencies: dict[str, Latency] = field(default_factory=dict)
    megabytes: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def rate(self, *works: str) -> float:
        """The best of its peaks at these kinds of work, or 0 if it has none."""
        return max((self.peaks[work].rows_per_second for work in works if work in self.peaks), default=0)

    @property
    def single_rate(self) -> float:
        return self.rate(SINGLE, SINGLE_BATCHED)

    @contextmanager
    def attempting(self, step: str) -> Iterator[None]:
        try:
            yield
        except (Failure, OSError, http.client.HTTPException) as error:
            self.failures[step] = str(error) or repr(error)


def measure(target: Target, seconds: int, best_peer_rate: float) -> Figures:
    """`best_peer_rate` is the most single rows a second of any peer so far."""
    figures = Figures(target.name, target.role)
    # Not the system's temporary folder, which may be in memory, where a commit costs nothing.
    with (
        figures.attempting("setting up"),
        tempfile.TemporaryDirectory(dir=BUILD, ignore_cleanup_errors=True) as folder,
        target.serve(Path(folder)) as server,
    ):
        for work, forms in target.forms.items():
            with figures.attempting(work):
                figures.peaks[work] = peak(server, forms, ROWS_PER_REQUEST[work], seconds)
            if target is WHYTREE:
                figures.megabytes[f"after {work}"] = web_worker_megabytes(server)
        if target.role == "peer" and figures.single_rate > best_peer_rate:
            _pace_peer(target, server, figures, seconds)
        if target is WHYTREE and best_peer_rate:
            _pace_ours(server, figures, seconds, best_peer_rate / 2)
            figures.megabytes["after the heavy work"] = web_worker_megabytes(server)
    return figures


def _pace_peer(target: Target, server: Server, figures: Figures, seconds: int) -> None:
    work = max((SINGLE, SINGLE_BATCHED), key=figures.rate)
    [form] = [each for each in target.forms[work] if each.name == figures.peaks[work].form]
    with figures.attempting("latency"):
        settle(server)
        figures.latencies[ALONE] = latency(
            server, form, figures.single_rate / 2, partial(time.sleep, seconds)
        )


def _pace_ours(server: Server, figures: Figures, seconds: int, rate: float) -> None:
    with figures.attempting("latency"):
        settle(server)
        figures.latencies[ALONE] = latency(server, ONE, rate, partial(time.sleep, seconds))
    for name, (prepare, repeatable) in HEAVY_WORK.items():
        with figures.attempting(f"latency during {name}"):
            work = prepare(server)
            settle(server)
            figures.latencies[name] = latency(
                server, ONE, rate, partial(_repeat, work, seconds) if repeatable else work
            )


def _repeat(work: Callable[[], object], seconds: int) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        work()
