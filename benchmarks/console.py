"""How long the console takes on a large service, against a small one.

`pages`: the service's answer for each main page with 500 models, 300 versions of one of them and a million
decisions, against the demo's data. `tree`: Chromium drawing MNIST's whole tree, against a small one.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.console_pages import time_pages
from benchmarks.end_to_end import KEY, running_service
from benchmarks.reading import write_mnist

_ROUNDS = 9
_TARGET = 3
_WAIT_FOR_PAINT = """async () => {
  while (!document.querySelector("#tree.drawn")) await new Promise(requestAnimationFrame);
}"""


def seconds_to_draw(page: Page, model: str) -> float:
    page.goto("about:blank")
    start = time.perf_counter()
    page.goto(f"/console/models/{model}/versions/1", wait_until="domcontentloaded")
    page.evaluate(_WAIT_FOR_PAINT)
    return time.perf_counter() - start


def time_tree() -> None:
    if not (chromium := shutil.which("chromium")):
        sys.exit("This benchmark needs chromium. Install it, and run it again.")
    with tempfile.TemporaryDirectory() as name, running_service(Path(name)) as client:
        write_mnist(Path(name, "mnist.csv"), 60_000)
        tables = {
            "loan": ((files("whytree.service.demo") / "loan.csv").read_bytes(), "decision"),
            "mnist": (Path(name, "mnist.csv").read_bytes(), "label"),
        }
        for model, (content, target) in tables.items():
            dataset = client.upload(content)["id"]
            client.train(model, dataset, target, task="classification", algorithm="cart", validation=None)
        leaves = {model: client.version(model)["leaves"] for model in tables}
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page(base_url=client.url)
            page.goto("/")
            page.fill("[name=key]", KEY)
            with page.expect_navigation():
                page.press("[name=key]", "Enter")
            seconds_to_draw(page, "loan")  # Neither tree is charged for fetching the scripts.
            rounds = [[seconds_to_draw(page, model) for model in tables] for _ in range(_ROUNDS)]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    print(f"| Tree | Leaves | Median of {_ROUNDS} | First opening |\n| --- | --- | --- | --- |")
    for model, median, first in zip(tables, (small, large), rounds[0], strict=True):
        print(f"| {model} | {leaves[model]:,} | {median * 1000:,.0f} ms | {first * 1000:,.0f} ms |")
    print(f"\nMNIST takes {large / small:.2f} times as long. The target is at most {_TARGET}.")


def main() -> None:
    parts = {"pages": lambda: time_pages(_TARGET), "tree": time_tree}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.console", description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
