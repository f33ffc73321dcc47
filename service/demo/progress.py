"""Shows that a long step is still at work."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

_SECONDS_PER_DOT = 2


@contextmanager
def step(doing: str) -> Iterator[None]:
    """One line that grows by a dot at a time, which suits a terminal and a log alike."""
    began, ended = time.monotonic(), threading.Event()

    def tick() -> None:
        while not ended.wait(_SECONDS_PER_DOT):
            click.echo(".", nl=False)

    click.echo(f"{doing}...", nl=False)
    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        ended.set()
        ticker.join()
        click.echo(f" {time.monotonic() - began:.0f} s")
