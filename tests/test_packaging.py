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

import onnx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.demo_server import REFUSAL, demo, user_environment
from whytree.service.client import Client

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


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The dependencies are borrowed. A folder added this way brings no editable install with it."""
    environment = tmp_path_factory.mktemp("environment")
    venv.create(environment, symlinks=True)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return environment


def install(environment, requirement):
    """In place of whatever was installed there before. Returns the command."""
    [packages] = environment.glob("lib/*/site-packages")
    shutil.rmtree(packages / "whytree", ignore_errors=True)
    python, outside = environment / "bin/python", {"cwd": environment, "env": user_environment()}
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--ignore-installed"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *options, requirement], check=True, **outside)
    where = [python, "-c", "import whytree.core; print(whytree.core.__file__)"]
    assert str(packages) in subprocess.check_output(where, text=True, **outside)
    lend_compiled_kernels(packages / "whytree")
    return environment / "bin/whytree"


@pytest.mark.slow
def test_the_wheel_runs_the_demo_twice_outside_the_checkout(wheel, environment, tmp_path):
    whytree = install(environment, wheel)
    for trainings in (3, 0):
        with demo(whytree, tmp_path) as (_, printed):
            assert printed.count("\nTraining ") == trainings
            shown = [
                REFUSAL,
                "The tree follows one rule, and says: refuse",
                "The scorecard adds up points, and says: refuse",
                "The answer is: refer",
                "Example Bank",
                "Your debt ratio (0.55) is too high",
                "If your debt ratio were",
            ]
            assert re.search(".*".join(map(re.escape, shown)), printed, re.DOTALL), printed
            points = [int(each) for each in re.findall(r"^ +([+-]?\d+)  \S", printed, re.MULTILINE)]
            assert len(points) > 3 and sum(points[:-1]) == points[-1]


@pytest.mark.slow
def test_an_install_from_a_git_url_runs_the_demo_and_exports(source, environment, tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(source, repository, ignore=shutil.ignore_patterns("dist"))
    shutil.copy(ROOT / ".gitignore", repository)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Everything"]):
        subprocess.run([*git, *command], cwd=repository, check=True)
    whytree = install(environment, f"git+{repository.as_uri()}")
    shutil.rmtree(repository)

    with demo(whytree, tmp_path) as (url, printed):
        assert REFUSAL in printed
        with Client(url, (tmp_path / ".demo/admin.key").read_text().strip(), use_proxy=False) as client:
            onnx.checker.check_model(client.export("loan", format="onnx"))


def test_a_plain_install_can_still_export_onnx():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert "onnx" in {Requirement(each).name for each in project["dependencies"]}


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
