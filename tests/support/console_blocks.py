"""The examples of a page, run as a reader would type them."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.demo_server import user_environment

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(sys.executable).parent


def blocks(language, text):
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert found
    return found


def shell_in(folder, **variables):
    """A function that runs a script in what looks like a clone, and gives all that it printed."""
    (folder / "service").symlink_to(ROOT / "service")
    environment = user_environment(PATH=f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}", **variables)

    def run(script, succeeds=True):
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        ended = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, text=True, **merged)
        assert (ended.returncode == 0) == succeeds, f"{script}\n{ended.stdout}"
        return ended.stdout

    return run


def check_console_blocks(text, run):
    """Each block must print what it shows, and fail exactly if it shows an error."""
    for block in blocks("console", text):
        lines = block.splitlines()
        script = "\n".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
        shown = [line for line in lines if not line.startswith(("$ ", "> "))]
        # An ellipsis stands for anything.
        pattern = r"\s*".join(".*".join(map(re.escape, line.split("…"))) for line in shown if line)
        output = run(script, succeeds=not any(line.startswith("Error: ") for line in shown)).strip()
        assert re.fullmatch(pattern, output, re.DOTALL), f"{script}\n{output}"
