"""Training against its peers and its targets. The figures are saved in build/bench/training.json."""

import argparse
from collections.abc import Callable
from functools import partial

from benchmarks import end_to_end, growth_cost, races, tree_peers
from benchmarks.findings import RESULTS, Findings, Limit, Race

# Each is told whether to run the other peers.
BENCHMARKS: dict[str, Callable[[bool], Race | list[Race] | list[Limit]]] = {
    "mnist-gini": lambda _: races.mnist_gini(),
    "mnist-entropy": races.mnist_entropy,
    "mnist-id3": races.mnist_id3,
    "classes-8": partial(races.dense, "classification", 8),
    "classes-full": partial(races.dense, "classification", None),
    "regression-8": partial(races.dense, "regression", 8),
    "regression-full": partial(races.dense, "regression", None),
    "adult": races.adult,
    "forest": lambda _: races.forest(),
    "grid": lambda _: races.digits_grid(),
    "predict": lambda _: races.prediction(),
    "http": lambda _: end_to_end.over_http(),
    "cli": lambda _: end_to_end.command_line(),
    "memory": lambda _: growth_cost.mnist_memory(),
    "scale": lambda _: growth_cost.ten_times_the_rows(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=BENCHMARKS,
        metavar="NAME",
        help=f"run these, and keep the saved figures of the rest: {', '.join(BENCHMARKS)}",
    )
    parser.add_argument("--no-other-peers", action="store_true", help="leave out YDF, LightGBM and J48")
    options = parser.parse_args()
    findings = Findings(RESULTS / "training.json", merge=bool(options.only))
    print("“× ours” is a peer's time over whytree's on two threads. Below 1, the peer wins.")
    if not options.no_other_peers:
        print(tree_peers.NOTES)
    for name in options.only or BENCHMARKS:
        found = BENCHMARKS[name](not options.no_other_peers)
        for finding in found if isinstance(found, list) else [found]:
            findings.add(finding)


if __name__ == "__main__":
    main()
