import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tests.support.demo_server import demo, user_environment
from whytree.service.cli import main

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = Path(sys.executable).parent


def blocks(language, text=README):
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert found
    return found


def test_the_shell_examples_print_what_is_shown(tmp_path):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    (tmp_path / "service").symlink_to(ROOT / "service")
    environment = user_environment(PATH=f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}")

    def run(script):
        return subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, env=environment, text=True)

    with demo(PROGRAMS / "whytree", tmp_path) as (url, printed):
        assert blocks("text")[0] in printed
        assert '"prediction":"reject"' in run(re.search(r"^  curl .*", printed, re.MULTILINE)[0])
        for block in blocks("console"):
            lines = block.replace("http://127.0.0.1:8000", url).splitlines()
            script = "\n".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
            shown = [line for line in lines if not line.startswith(("$ ", "> "))]
            # An ellipsis stands for anything.
            pattern = r"\s*".join(".*".join(map(re.escape, line.split("…"))) for line in shown)
            output = run(script).strip()
            assert re.fullmatch(pattern, output, re.DOTALL), output


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```pycon" in page.read_text(encoding="utf-8")], ids=str
)
def test_the_python_examples_print_what_is_shown(monkeypatch, page):
    monkeypatch.chdir(ROOT)
    source = "\n".join(blocks("pycon", page.read_text(encoding="utf-8")))
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(source, {}, page.name, None, 0))
    assert result.attempted and not result.failed


def test_every_page_is_listed_and_every_link_leads_somewhere():
    for page in PAGES:
        assert page.name == "README.md" or f"(docs/{page.name})" in README
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"


def test_every_command_and_option_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for name, command in main.commands.items():
        assert f"whytree {name}" in manual
        for option in command.params:
            assert not isinstance(option, click.Option) or option.opts[-1] in manual
