import doctest
import re
import shutil
from pathlib import Path

import click
import httpx
import pytest

from tests.support.console_blocks import PROGRAMS, blocks, check_console_blocks, shell_in
from tests.support.demo_server import demo
from whytree.service.cli import main

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
COMMAND_LINE = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.slow
def test_the_shell_examples_print_what_is_shown(tmp_path):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    run = shell_in(tmp_path)
    with demo(PROGRAMS / "whytree", tmp_path) as (url, printed):
        assert blocks("text", README)[0] in printed
        link = re.search(r"\S+ticket=\S+", printed)[0]
        first, second = (httpx.get(link, follow_redirects=True, trust_env=False) for _ in range(2))
        assert "made-up-credit" in first.text
        assert second.url.path == "/console/sign-in"
        assert '"prediction":"reject"' in run(re.search(r"^  curl .*", printed, re.MULTILINE)[0])
        check_console_blocks(README.replace("http://127.0.0.1:8000", url), run)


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


def commands(group, called="whytree"):
    for name, command in group.commands.items():
        yield f"{called} {name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{called} {name}")


def passages_about(called):
    """The sections that name the command. A table row about one command counts for no other."""
    for page in PAGES:
        for section in re.split(r"^(?=#+ )", page.read_text(encoding="utf-8"), flags=re.MULTILINE):
            lines = section.splitlines()
            own = [
                line
                for line in lines
                if not line.startswith("| `whytree ") or line.startswith(f"| `{called}")
            ]
            if re.search(rf"{called}(?![\w-])", passage := "\n".join(own)):
                yield passage


def documented_flags(called):
    """A passage may borrow those of another command, by saying that it takes "the options of" it."""
    text = "\n".join(passages_about(called))
    flags = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))
    for lender in re.findall(r"the options of `(whytree [a-z ]+)`", text):
        flags |= documented_flags(lender)
    if "reading options" in text:
        listed = re.search(r"\[reading options\]\S+ as (.*?)\. ", COMMAND_LINE, re.DOTALL)[1]
        flags |= set(re.findall(r"--[\w-]+", listed))
    return flags


@pytest.mark.parametrize(("called", "command"), [pytest.param(*each, id=each[0]) for each in commands(main)])
def test_every_command_is_documented_with_its_own_options(called, command):
    assert any(passages_about(called))
    flags = {option.opts[-1] for option in command.params if isinstance(option, click.Option)}
    assert flags - documented_flags(called) == set()
