"""Single predictions on PostgreSQL, with fsync on, as a share of SQLite's rate in the same run."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.serving.ours import COMMAND, ONE, call, empty_whytree, whytree
from benchmarks.serving.processes import settle
from benchmarks.serving.target import BUILD, Server
from benchmarks.serving.throughput import bodies
from benchmarks.serving.tricks import compare
from tests.support.postgres import Postgres


@contextmanager
def serving_credit(folder: Path, model: bytes, url: str) -> Iterator[Server]:
    folder.mkdir()
    with empty_whytree(folder, COMMAND, "--no-worker", WHYTREE_DATABASE_URL=url) as server:
        call(server, "POST", "/models/credit/versions", model)
        settle(server)
        yield server


def credit_model(folder: Path) -> bytes:
    """Trained once, and kept for later runs."""
    if not (kept := BUILD / "credit.json").exists():
        with whytree(folder):
            shutil.copy(folder / "model.json", kept)
    return kept.read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving.databases", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="of a second each (default: 7)")
    rounds = max(2, parser.parse_args().rounds)
    BUILD.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(fsync="on"))
        # Beside PostgreSQL's folder, so that both wait for the same disk.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        model, urls = credit_model(folder), {"SQLite": "", "PostgreSQL": postgres.new_database()}
        (folder / "1.jsonl").write_bytes(b"\n".join(bodies(ONE, 1)))
        starting = [serving_credit(folder / name, model, url) for name, url in urls.items()]
        with ThreadPoolExecutor() as threads:
            servers = dict(zip(urls, threads.map(stack.enter_context, starting), strict=True))
        print("| work | database | a second | × SQLite | quartiles | 99th percentile |\n" + "|---" * 6 + "|")
        for work in ("singles-8", "singles-64"):
            compare(servers, work, rounds, folder, "SQLite")


if __name__ == "__main__":
    main()
