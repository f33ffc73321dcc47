import ast
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.demo_server import REFUSAL, demo, user_environment

ROOT = Path(__file__).parents[1]
FOLDERS = ("core", "service", "migrations")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, so that no earlier build in the checkout can supply a file."""
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    return source


@pytest.fixture(scope="module")
def wheel(source):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=source, check=True)
    [wheel] = (source / "dist").glob("*.whl")
    return wheel


def test_the_wheel_holds_every_file_of_the_source_under_one_name(source, wheel):
    files = [file for folder in FOLDERS for file in (source / folder).rglob("*") if file.is_file()]
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {f"whytree/{file.relative_to(source)}" for file in files}


def lend_compiled_kernels(installed):
    """Saves minutes. Numba trusts its cache for a source of the same time and size, and compiles the rest."""
    for cache in (ROOT / "core").rglob("__pycache__"):
        folder = installed / cache.parent.relative_to(ROOT)
        shutil.copytree(
            cache, folder / cache.name, ignore=shutil.ignore_patterns("*.pyc*", "*.tmp.*"), dirs_exist_ok=True
        )
        for source in cache.parent.glob("*.py"):
            shutil.copystat(source, folder / source.name)


@pytest.mark.slow
def test_the_wheel_runs_the_demo_twice_outside_the_checkout(wheel, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    install = [sys.executable, "-m", "uv", "pip", "install", "--offline", "--no-deps", "--no-cache"]
    subprocess.run([*install, "--python", python, wheel], check=True)
    # The dependencies are borrowed. A folder added this way brings no editable install with it.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    where = [python, "-c", "import whytree.core; print(whytree.core.__file__)"]
    assert str(packages) in subprocess.check_output(where, cwd=tmp_path, env=user_environment(), text=True)

    lend_compiled_kernels(packages / "whytree")
    for trainings in (2, 0):
        with demo(tmp_path / "env/bin/whytree", tmp_path) as (_, printed):
            assert REFUSAL in printed
            assert printed.count("\nTraining ") == trainings


def imported_packages():
    for folder in FOLDERS:
        for file in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (each.name.partition(".")[0] for each in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module.partition(".")[0]


def test_every_package_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = [*project["dependencies"], *project["optional-dependencies"]["stats"]]
    declared = {canonicalize_name(Requirement(each).name) for each in required}
    providers = packages_distributions()
    undeclared = {
        package
        for package in set(imported_packages()) - sys.stdlib_module_names - {"whytree"}
        if declared.isdisjoint(map(canonicalize_name, providers.get(package, [package])))
    }
    assert not undeclared


def test_the_lock_file_pins_every_dependency_and_names_no_index():
    lock = (ROOT / "requirements.lock").read_text()
    pinned = dict(re.findall(r"^([\w.-]+)==(\S+)", lock, re.MULTILINE))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        assert pinned[canonicalize_name(needed.name)] in needed.specifier
    assert "://" not in lock
