"""The figures as ratios to their targets, and as Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from benchmarks.serving.measuring import ALONE, Figures
from benchmarks.serving.ours import HEAVY_WORK, PROTOCOLS, WHYTREE
from benchmarks.serving.peers import BARE_INSERT
from benchmarks.serving.target import BATCH, BATCH_RECORDED, SINGLE, SINGLE_BATCHED

WORKER_MEGABYTES = 150


@dataclass(frozen=True)
class Ratio:
    """More is better, so for a latency or a size ours is the divisor."""

    work: str
    ratio: float
    target: float


def ratios(measured: Sequence[Figures]) -> list[Ratio]:
    """Those for which both sides were measured."""
    return [
        Ratio(work, top / bottom, target) for work, top, bottom, target in _pairs(measured) if top and bottom
    ]


def _pairs(measured: Sequence[Figures]) -> Iterator[tuple[str, float, float, float]]:
    nobody = Figures("", "")
    named = {each.name: each for each in measured}
    peers = [each for each in measured if each.role == "peer"]

    def best(*works: str) -> Figures:
        return max(peers, key=lambda peer: peer.rate(*works), default=nobody)

    fastest = best(SINGLE, SINGLE_BATCHED)
    ours, bare = named.get(WHYTREE.name, nobody), named.get(BARE_INSERT.name, nobody)
    single, batching = ours.rate(SINGLE), best(SINGLE_BATCHED)
    yield f"single rows, against {best(SINGLE).name}", single, best(SINGLE).rate(SINGLE), 8
    against = f"{batching.name} with adaptive batching"
    yield f"single rows, against {against}", single, batching.rate(SINGLE_BATCHED), 8
    yield "single rows, against a bare insert", single, bare.rate(SINGLE), 0.5
    yield f"{BATCH}, against {best(BATCH).name}", ours.rate(BATCH), best(BATCH).rate(BATCH), 3
    yield f"{BATCH_RECORDED}, against our single rows", ours.rate(BATCH_RECORDED), single, 10
    for protocol in PROTOCOLS:
        rate = named.get(protocol.name, nobody).rate(SINGLE)
        yield f"{protocol.name}: single rows, against the API's", rate, single, 0.8

    if theirs := fastest.latencies.get(ALONE):
        if alone := ours.latencies.get(ALONE):
            yield f"p99, against the median of {fastest.name}", theirs.median_ms, alone.p99_ms, 1
        for work in HEAVY_WORK:
            if busy := ours.latencies.get(work):
                yield f"p99 during {work}, against the p99 of {fastest.name}", theirs.p99_ms, busy.p99_ms, 1
    largest = max(ours.megabytes.values(), default=0)
    yield f"a web worker's memory, against {WORKER_MEGABYTES} MB", WORKER_MEGABYTES, largest, 1


def markdown(measured: Sequence[Figures]) -> str:
    tables = [
        _table(
            ("server", "work", "rows a second", "payload", "connections"),
            (
                (each.name, work, f"{peak.rows_per_second:,.0f}", peak.form, peak.connections)
                for each in measured
                for work, peak in each.peaks.items()
            ),
        ),
        _table(
            ("server", "while running", "requests a second", "requests", "median, ms", "p99, ms"),
            (
                (each.name, work, f"{it.rate:,.0f}", it.requests, f"{it.median_ms:.1f}", f"{it.p99_ms:.1f}")
                for each in measured
                for work, it in each.latencies.items()
            ),
        ),
        _table(
            ("largest web worker", "resident MB"),
            ((when, f"{size:.0f}") for each in measured for when, size in each.megabytes.items()),
        ),
        _table(
            ("work", "ratio", "at least", "met"),
            (
                (it.work, f"{it.ratio:.2f}×", f"{it.target:g}×", "yes" if it.ratio >= it.target else "NO")
                for it in ratios(measured)
            ),
        ),
        _table(
            ("server", "FAILED at", "cause"),
            (
                (each.name, step, " ".join(cause.replace("|", " ").split()))
                for each in measured
                for step, cause in each.failures.items()
            ),
        ),
    ]
    return "\n\n".join(filter(None, tables))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if lines[1:] else ""
