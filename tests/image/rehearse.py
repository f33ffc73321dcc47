"""`python -m tests.image.rehearse [PYTHON]` runs the Dockerfile's commands without Docker, in minutes.

Each stage's folders are moved under a temporary one, and the service listens on a free loopback port.
Root gives way to the image's user, who is not added to the machine and must be able to run PYTHON.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tests.service.servers import KEY, eventually
from whytree.service.client import Client
from whytree.service.demo import applicants

ROOT = Path(__file__).parents[2]
USER = 10001 if os.getuid() == 0 else os.getuid()
TRAININGS = [
    *((applicants.TARGET, name, {}) for name in ("auto", "cart", "id3", "c45", "forest")),
    *(("debt_ratio", name, {}) for name in ("auto", "cart", "model_tree", "forest")),
    ("purpose", "auto", {}),
    ("purpose", "cart", {"criterion": "entropy", "prune": "reduced_error"}),
    (applicants.TARGET, "cart", {"monotone": {"amount": "increasing"}, "class_weight": "balanced"}),
    ("debt_ratio", "cart", {"criterion": "absolute_error", "max_leaf_nodes": 9}),
    ("amount", "cart", {"criterion": "poisson", "splitter": "random"}),
]


class Image:
    def __init__(self, top, port):
        self.top, self.root, self.port = top, top / "root", port
        (top / "bin").mkdir()
        (top / "bin/python").symlink_to(Path(sys.argv[1] if sys.argv[1:] else sys.executable).resolve())
        self.variables = {"PATH": f"{top}/bin:/usr/bin:/bin"}
        self.folder, self.user, self.commands = top, None, {}

    def build(self):
        text = re.sub(r"(?m)^#.*\n", "", (ROOT / "Dockerfile").read_text()).replace("\\\n", " ")
        text = re.sub(r"(?<=[ =])(?=/(opt|source|data)\b)", str(self.root), text)
        for old, new in (("10001", USER), ("8000", self.port), ("0.0.0.0", "127.0.0.1")):
            text = re.sub(rf"\b{re.escape(old)}\b", str(new), text)
        for line in filter(None, text.splitlines()):
            print(line, flush=True)
            self._follow(*line.split(maxsplit=1))

    def _follow(self, instruction, rest):
        match instruction:
            case "FROM" if self.root.exists():
                self.root.rename(self.top / "build")
                self.folder, self.variables = self.top, {"PATH": self.variables["PATH"]}
            case "ENV":
                self.variables |= dict(
                    pair.split("=") for pair in rest.replace("$PATH", self.variables["PATH"]).split()
                )
            case "WORKDIR":
                self.folder = Path(rest)
                self.folder.mkdir(parents=True, exist_ok=True)
            case "COPY":
                self._copy(rest)
            case "RUN" if not rest.startswith("useradd"):
                for_pip = {
                    name: value for name, value in os.environ.items() if re.match(r"(?i)pip_|.*_proxy$", name)
                }
                subprocess.run(rest, shell=True, check=True, cwd=self.folder, env=for_pip | self.variables)
            case "USER":
                self.user = int(rest)
            case "HEALTHCHECK" | "ENTRYPOINT" | "CMD":
                self.commands[instruction] = json.loads(rest[rest.index("[") :])

    def _copy(self, rest):
        *sources, target = (word for word in rest.split() if not word.startswith("--"))
        for source in sources:
            origin = self.top / "build" / Path(source).relative_to(self.root) if "--from" in rest else None
            if origin is None and (ROOT / source).is_file():
                shutil.copy(ROOT / source, self.folder / target)
                continue
            # Without their times, which an image's layers do not keep exactly.
            ignore = None if origin else shutil.ignore_patterns("__pycache__")
            shutil.copytree(origin or ROOT / source, self.folder / target, True, ignore, shutil.copy)
        if "--chown" in rest:
            subprocess.run(["chown", "-R", str(USER), target], check=True)

    def start(self, command, output, **variables):
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.variables | variables,
            user=self.user,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def is_healthy(self):
        return self.start(self.commands["HEALTHCHECK"], subprocess.DEVNULL).wait() == 0


def train_in_every_way(url):
    with Client(url, KEY, use_proxy=False) as client:
        dataset = client.upload(applicants.made_up_applicants())["id"]
        for number, (target, algorithm, params) in enumerate(TRAININGS):
            began = time.monotonic()
            adverse = {"adverse": applicants.ADVERSE} if target == applicants.TARGET else {}
            client.train(f"m{number}", dataset, target, algorithm=algorithm, params=params, **adverse)
            print(f"{algorithm} on {target}: {time.monotonic() - began:.1f} s", flush=True)
        client.request("GET", "models", "m1", "versions", 1, "nodes", 0, "candidates")
        client.evaluate("m3", 1, dataset)
        counts = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (300, 100))).add_prefix("c")
        dataset = client.upload(counts.to_csv(index=False).encode())["id"]
        for algorithm in ("cart", "c45"):
            client.train(algorithm, dataset, "c0", algorithm=algorithm, task="classification")


def rehearse(top):
    top.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as free:
        image = Image(top, free.getsockname()[1])
    image.build()
    shutil.rmtree(top / "build")
    assert image.user, "the service would run as root"
    assert not image.is_healthy()
    log = top / "log"
    with log.open("w") as output:
        command = image.commands["ENTRYPOINT"] + image.commands["CMD"]
        service = image.start(command, output, WHYTREE_ADMIN_KEY=KEY, NUMBA_DEBUG_CACHE="1")
    try:
        eventually(lambda: service.poll() is not None or image.is_healthy())
        assert service.poll() is None, log.read_text()
        train_in_every_way(f"http://127.0.0.1:{image.port}")
        service.terminate()
        assert service.wait(60) == 0
    finally:
        if service.poll() is None:
            os.killpg(service.pid, signal.SIGKILL)
    loaded, compiled = (
        re.findall(f"data {verb} (.*)", log.read_text()) for verb in ("loaded from", "saved to")
    )
    print(f"{len(set(loaded))} kernels were loaded, and {len(compiled)} compiled.", *compiled, sep="\n")
    assert loaded and not compiled


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rehearse(Path(folder))
