"""Every relative link in the manual leads to a file, and to a heading in it if it names one."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them: a repeated heading gets a number."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.*\S)", prose(page), re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading).lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in re.findall(r'(?:\]\(|(?:src|href)=")(?!\w+:)([^)"\s]+)', text):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `db` file, twice\n# Same\n# Same\n```sh\n# comment\n```\n"
        "[a](#the-db-file-twice) [b](page.md#same-1) [c](https://example.com/#d) `[e](code)`\n"
        "[f](#comment) [`g`](page.md#same-2) ![h](gone.png)\n"
    )
    assert list(broken_links(page)) == ["#comment", "page.md#same-2", "gone.png"]
