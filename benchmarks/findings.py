"""What the training benchmarks find, as Markdown and as the file that the chart is drawn from."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

RESULTS = Path(__file__).resolve().parents[1] / "build" / "bench"


@dataclass(frozen=True)
class Timing:
    """One program at one piece of work. With no `seconds`, `remark` says why."""

    program: str
    seconds: float | None
    leaves: int | None = None
    score: str = ""
    remark: str = ""
    target: float | None = None  # how many times as long as whytree it should take


@dataclass(frozen=True)
class Race:
    """`one_thread` is whytree's time on one thread, where that can be asked for."""

    HEAD: ClassVar = (
        "work",
        "program",
        "time",
        "× ours",
        "× ours on 1 thread",
        "target",
        "leaves",
        "held out",
    )

    work: str
    ours: Timing
    one_thread: float | None
    peers: list[Timing]

    def rows(self) -> list[list[str]]:
        one = f" ({_seconds(self.one_thread)} on 1 thread)" if self.one_thread else ""
        rows = [[self.work, "whytree", _seconds(self.ours.seconds) + one, "", "", "", *_quality(self.ours)]]
        for peer in self.peers:
            two, single = (_ratio(peer.seconds, each) for each in (self.ours.seconds, self.one_thread))
            target = f"{peer.target:g}×, {_verdict(two >= peer.target)}" if peer.target and two else ""
            ratios = [f"{each:.{2 if each < 2 else 1}f}×" if each else "" for each in (two, single)]
            rows.append(["", peer.program, peer.remark or _seconds(peer.seconds), *ratios, target])
            rows[-1] += _quality(peer)
        return rows

    def entries(self) -> dict[str, list[dict[str, Any]]]:
        judged = [peer for peer in self.peers if peer.target]
        ratios = [
            {
                "work": self.work if len(judged) == 1 else f"{self.work}, against {peer.program}",
                "ratio": _ratio(peer.seconds, self.ours.seconds),
                "target": peer.target,
            }
            for peer in judged
        ]
        return {"ratios": ratios, "races": [asdict(self)]}


@dataclass(frozen=True)
class Limit:
    HEAD: ClassVar = ("work", "measured", "at most", "from")

    work: str
    measured: float
    most: float
    unit: str
    detail: str

    def rows(self) -> list[list[str]]:
        most = f"{self.most:g}{self.unit}, {_verdict(self.measured <= self.most)}"
        return [[self.work, f"{self.measured:.1f}{self.unit}", most, self.detail]]

    def entries(self) -> dict[str, list[dict[str, Any]]]:
        return {"limits": [asdict(self)]}


class Findings:
    """Prints and saves each finding as it comes, so that an interrupted run loses little."""

    def __init__(self, path: Path, *, merge: bool) -> None:
        self._path, self._head = path, tuple[str, ...]()
        self._saved = json.loads(path.read_text()) if merge and path.exists() else {"ratios": []}

    def add(self, finding: Race | Limit) -> None:
        if self._head != finding.HEAD:
            self._head = finding.HEAD
            print(f"\n| {' | '.join(self._head)} |\n{'|---' * len(self._head)}|")
        for row in finding.rows():
            print(f"| {' | '.join(row)} |", flush=True)
        for key, entries in finding.entries().items():
            by_work = {each["work"]: each for each in [*self._saved.get(key, []), *entries]}
            self._saved[key] = list(by_work.values())
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(json.dumps(self._saved, indent=1))


def _ratio(theirs: float | None, ours: float | None) -> float | None:
    return theirs / ours if theirs and ours else None


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.{3 if seconds < 1 else 2}f} s"


def _quality(timing: Timing) -> list[str]:
    return [f"{timing.leaves:,}" if timing.leaves else "", timing.score]


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"
