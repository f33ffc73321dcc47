"""MNIST as CSV to a typed table: time beside pandas, peak memory, and ten times the rows."""

import argparse
import re
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path


def write_mnist(path: Path, n_rows: int) -> None:
    from benchmarks.data import mnist

    pixels, digits = mnist()
    spelled = [str(value) for value in range(256)]
    with path.open("w") as file:
        print("label", *(f"pixel{position}" for position in range(pixels.shape[1])), sep=",", file=file)
        for digit, row in zip(digits[:n_rows], pixels, strict=False):
            print(digit, ",".join(map(spelled.__getitem__, row.tolist())), sep=",", file=file)


def peak_megabytes() -> float:
    if sys.platform == "linux":  # there, ru_maxrss starts from the parent's
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def read_once(reader: str, path: Path) -> tuple[float, float, float]:
    """Wall-clock seconds, CPU seconds and peak MB. Each reader pays for its own imports in memory only."""
    if reader == "pandas":
        from pandas import read_csv as read
    else:
        from whytree.core.table.reading import read_table as read
    # A first, small file loads whatever is imported late.
    read(path.with_name("warm.csv"))
    wall, cpu = time.perf_counter(), time.process_time()
    read(path)
    return time.perf_counter() - wall, time.process_time() - cpu, peak_megabytes()


def measure(reader: str, path: Path, repeats: int) -> tuple[float, float]:
    """The least wall-clock and CPU times, each run in a new process."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        walls, cpus, peaks = zip(*pool.map(read_once, [reader] * repeats, [path] * repeats), strict=True)
    size = path.stat().st_size / 1e6
    print(f"{reader:8} {size:4.0f} MB: {min(walls):5.2f} s, CPU {min(cpus):5.2f} s, peak {max(peaks):.0f} MB")
    return min(walls), min(cpus)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        whole, tenth = Path(folder, "whole.csv"), Path(folder, "tenth.csv")
        for path, n_rows in ((whole, 60_000), (tenth, 6_000), (Path(folder, "warm.csv"), 10)):
            write_mnist(path, n_rows)
        ours = measure("whytree", whole, repeats)
        for label, other in (
            ("against pandas (at most 1)", measure("pandas", whole, repeats)),
            ("against a tenth of the rows (at most 12)", measure("whytree", tenth, repeats)),
        ):
            print(f"Time {label}: {ours[0] / other[0]:.2f}, CPU {ours[1] / other[1]:.2f}")


if __name__ == "__main__":
    main()
