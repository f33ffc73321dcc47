"""`whytree serve --demo`, run as a user would run it."""

import os
import re
import subprocess
import time
from contextlib import contextmanager

REFUSAL = "IF owns_house = no AND monthly_income <= 5000 THEN reject"


def user_environment(**more):
    """Without the developer's own settings, which could name a real database."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("WHYTREE_", "PYTHON"))}
    return {**kept, "no_proxy": "127.0.0.1", **more}


@contextmanager
def demo(whytree, folder):
    """Gives the service's URL and all that it printed, once the demo has finished."""
    log = folder / "demo.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [whytree, "serve", "--demo", "--port", "0", "--workers", "1"],
            cwd=folder,
            env=user_environment(WHYTREE_HOME=".demo"),
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + 300
        while "Ctrl-C stops" not in (printed := log.read_text()):
            assert process.poll() is None and "demo stopped" not in printed, printed
            assert time.monotonic() < deadline, printed
            time.sleep(0.1)
        yield re.search(r"http://127\.0\.0\.1:\d+", printed)[0], printed
    finally:
        process.terminate()
        process.wait(60)
