"""The time from `make demo` in a fresh clone to its first refusal, beside that of an earlier commit.

    python -m benchmarks.first_minutes fb671e8

Each side starts with no environment and no compiled kernel. Packages come from wherever pip gets them, and
through its cache, so HEAD goes first: an empty cache then counts against it. Use `--runs 2` on a new machine.
"""

import argparse
import os
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
_MILESTONES = {"serving": "whytree is serving", "refusal": "THEN reject", "end": "Ctrl-C stops"}
_MOST_SECONDS = 1200


class Run(NamedTuple):
    seconds: dict[str, float]
    installed_bytes: int


def first_demo(commit: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        clone, log = Path(folder, "clone"), Path(folder, "demo.log")
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", "--detach", commit], cwd=clone, check=True)
        own = ("WHYTREE_", "NUMBA_", "PYTHON", "MAKE", "VIRTUAL_ENV")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        with log.open("w") as output:
            make = subprocess.Popen(
                ["make", "demo", "PORT=0"],
                cwd=clone,
                env=environment,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            seconds = _watch(make, log)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(make.pid, signal.SIGTERM)
            make.wait()
        files = (each for each in (clone / ".venv").rglob("*") if not each.is_symlink() and each.is_file())
        return Run(seconds, sum(each.stat().st_size for each in files))


def _watch(make: subprocess.Popen[bytes], log: Path) -> dict[str, float]:
    began, seconds = time.monotonic(), {}
    while len(seconds) < len(_MILESTONES):
        printed, passed = log.read_text(errors="replace"), time.monotonic() - began
        if make.poll() is not None or "demo stopped" in printed or passed > _MOST_SECONDS:
            raise SystemExit(f"The demo did not finish:\n{printed[-4000:]}")
        seconds = {name: passed for name, words in _MILESTONES.items() if words in printed} | seconds
        time.sleep(0.1)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("earlier", nargs="?", help="The commit to compare with. Without one, HEAD alone.")
    parser.add_argument("--runs", type=int, default=1, help="Of each side, in turn.")
    arguments = parser.parse_args()
    refusals: dict[str, list[float]] = {side: [] for side in ("HEAD", arguments.earlier) if side}
    for _ in range(arguments.runs):
        for side, times in refusals.items():
            commit = subprocess.check_output(["git", "rev-parse", side], cwd=ROOT, text=True).strip()
            run = first_demo(commit)
            times.append(run.seconds["refusal"])
            reached = ", ".join(f"{name} {run.seconds[name]:.0f} s" for name in _MILESTONES)
            print(f"{side}: {reached}; .venv holds {run.installed_bytes / 1e6:,.0f} MB", flush=True)
    if len(refusals) == 2:
        now, before = map(statistics.median, refusals.values())
        print(f"The refusal comes in {now / before:.2f} of the time that {arguments.earlier} takes.")


if __name__ == "__main__":
    main()
