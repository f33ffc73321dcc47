"""Serves a credit_g tree from whytree and from its peers, one at a time, and compares them."""

import argparse
import json
import shutil
import sys
from dataclasses import asdict

from benchmarks.serving.measuring import Figures, measure
from benchmarks.serving.ours import OURS
from benchmarks.serving.peers import BARE_INSERT, PEERS
from benchmarks.serving.report import markdown, ratios
from benchmarks.serving.target import BUILD, WORKERS

# The peers go first, as the best of them sets the rate for our latencies.
TARGETS = [*PEERS, BARE_INSERT, *OURS]


def main() -> None:
    names = [target.name for target in TARGETS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names)
    )
    parser.add_argument("--seconds", type=int, default=4, help="the length of each measurement (default: 4)")
    options = parser.parse_args()
    if options.seconds < 1:
        parser.error("--seconds must be 1 or more.")
    if not shutil.which("wrk"):
        parser.error("wrk makes the load, and is not installed. On Debian: apt-get install wrk")

    BUILD.mkdir(parents=True, exist_ok=True)
    measured: list[Figures] = []
    for target in (each for each in TARGETS if each.name in options.only):
        print(f"Measuring {target.name}", file=sys.stderr)
        best_peer_rate = max((each.single_rate for each in measured if each.role == "peer"), default=0)
        measured.append(measure(target, options.seconds, best_peer_rate))

    print(markdown(measured))
    figures = {
        "ratios": [asdict(ratio) for ratio in ratios(measured)],
        "servers": [asdict(each) for each in measured],
        "seconds": options.seconds,
        "workers": WORKERS,
    }
    (BUILD / "serving.json").write_text(json.dumps(figures, indent=2) + "\n")
    if failed := [each.name for each in measured if each.failures]:
        sys.exit(f"Not fully measured: {', '.join(failed)}")


if __name__ == "__main__":
    main()
