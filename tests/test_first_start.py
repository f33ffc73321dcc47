"""What `make demo` installs, and that each thing which can stop a first start names its cure."""

import os
import re
import shutil
import socket
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.support.demo_server import user_environment

ROOT = Path(__file__).parents[1]
WHYTREE = Path(sys.executable).with_name("whytree")


def run(*command, cwd, **variables):
    environment = {name: value for name, value in user_environment(**variables).items() if "MAKE" not in name}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=120)


def refusal(*command, **options):
    done = run(*command, **options)
    assert done.returncode and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.fixture
def clone(tmp_path):
    for file in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / file, tmp_path)
    (tmp_path / "core").mkdir()
    return tmp_path


@pytest.fixture
def unprivileged():
    """What to put before a command so that permissions bind it, as they do not bind root."""
    if os.geteuid():
        return []
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("root cannot give up its right to write here")
    return prefix


def test_the_demo_installs_no_tools_and_the_tests_then_install_theirs(clone):
    planned = run("make", "--dry-run", "demo", cwd=clone).stdout
    assert "--editable ." in planned and "[dev]" not in planned

    for made in (".venv/bin/pip", ".venv/runnable", "build/typing/whytree/core"):
        (clone / made).parent.mkdir(parents=True, exist_ok=True)
        (clone / made).touch()
    assert "pip install" not in run("make", "--dry-run", "demo", cwd=clone).stdout
    assert re.search(
        r"\[dev\].*kernels.*pytest", run("make", "--dry-run", "test", cwd=clone).stdout, re.DOTALL
    )


def test_the_first_tree_compiles_with_only_what_is_installed_first(tmp_path):
    """Or the head start would fail unseen, and the demo would only be slower."""
    first = {*re.search(r"^ENGINE := (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()}
    there = first | {"llvmlite", "whytree"}
    absent = [name for name, providers in packages_distributions().items() if there.isdisjoint(providers)]
    program = f"""
import sys

class Absent:
    def find_spec(name, path, target=None):
        if name in {absent} and name not in sys.stdlib_module_names:
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent)
from whytree.service.demo.examples import main
main("loan")
"""
    done = run(sys.executable, "-c", program, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("target", ["demo", "test"])
def test_an_old_or_absent_python_is_told_how_to_name_another(clone, target):
    old = clone / "python3.9"
    old.write_text(f"#!{sys.executable}\nimport sys\nsys.version_info = (3, 9, 0)\nexec(sys.argv[2])\n")
    old.chmod(0o755)
    for python in (old, clone / "absent"):
        said = refusal("make", target, f"PYTHON={python}", cwd=clone)
        assert "needs Python 3.11 or later" in said and "PYTHON=python3.11" in said
    assert not (clone / ".venv").exists()


def test_a_python_without_venv_is_told_what_to_install(clone):
    python = clone / "python"
    python.write_text('#!/bin/sh\ntest "$1" = -c\n')
    python.chmod(0o755)
    assert "apt install python3-venv" in refusal("make", "demo", f"PYTHON={python}", cwd=clone)


@pytest.mark.parametrize("target", ["demo", "test"])
def test_a_failed_install_is_told_how_to_name_a_mirror(clone, target):
    pip = clone / ".venv/bin/pip"
    pip.parent.mkdir(parents=True)
    pip.write_text("#!/bin/sh\nexit 1\n")
    pip.chmod(0o755)
    assert "PIP_INDEX_URL" in refusal("make", target, cwd=clone)
    assert not (clone / ".venv/runnable").exists()


def test_a_read_only_clone_is_told_to_move(clone, unprivileged):
    clone.chmod(0o555)
    said = refusal(*unprivileged, "make", "demo", f"PYTHON={sys.executable}", cwd=clone)
    assert "read-only" in said and "a folder that you can write to" in said


@pytest.mark.parametrize("used_before", [False, True])
def test_a_read_only_home_is_told_to_move(tmp_path, unprivileged, used_before):
    home = tmp_path / "home"
    if used_before:
        (home / "uploads").mkdir(parents=True)
    (home if used_before else tmp_path).chmod(0o555)
    said = refusal(*unprivileged, WHYTREE, "serve", "--port", "0", cwd=tmp_path, WHYTREE_HOME=str(home))
    assert str(home) in said and "Set WHYTREE_HOME to a folder that you can write to" in said


def test_a_taken_port_is_told_how_to_choose_another(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        said = refusal(WHYTREE, "serve", "--demo", "--port", port, cwd=tmp_path, WHYTREE_HOME="home")
    assert port in said and "--port" in said and "make demo PORT=" in said


def test_a_missing_extra_is_named_with_the_command_that_installs_it(tmp_path):
    import pandas as pd

    pd.DataFrame({"x": [1, 2], "y": [0, 1]}).to_stata(tmp_path / "table.dta")
    program = "import sys; sys.modules['pyreadstat'] = None; from whytree.service.cli import main; main()"
    said = refusal(sys.executable, "-c", program, "train", "table.dta", "--target", "y", cwd=tmp_path)
    assert "pip install '.[stats]'" in said and ".venv/bin/pip" in said
