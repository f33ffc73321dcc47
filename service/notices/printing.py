"""Letters on paper: the marks of a draft and of a superseded letter, and many letters as one document.

Both work on finished text, so they hold for every template and for letters of any release.
"""

import re
from collections.abc import Iterable, Iterator
from html import escape

from whytree.core.languages import CATALOGUES

_COMMENT = r"<!--.*?-->|"  # Matched first, so that a tag within a comment is passed over.
_OPENINGS = [
    re.compile(_COMMENT + f"({tag})", re.I | re.S)
    for tag in (r"<body\b[^>]*>", r"</head\s*>", r"<!doctype[^>]*>")
]
_STYLE = re.compile(r"<style\b[^>]*>.*?</style\s*>", re.I | re.S)
_CLOSING = re.compile(r"</(?:body|html)\s*>", re.I)
_MARK_STYLE = (
    "<style>.whytree-mark { margin: 0 0 1em; padding: .2em; border: 2pt solid; color: #a00; "
    "background: #fff; font: bold 11pt/1.2 sans-serif; text-align: center; }</style>"
)
_PAGE_STYLE = "<style>.whytree-letter ~ .whytree-letter { break-before: page; }</style>"


def marked(document: str, form: str, lang: str, mark: str) -> str:
    """`mark` is draft or superseded. An issued letter's language file may be gone by now."""
    words = CATALOGUES.get(lang, CATALOGUES["en"])["notice"][mark]
    if form == "text":
        return f"*** {words} ***\n\n{document}"
    start = _start_of_body(document)
    return f'{document[:start]}{_MARK_STYLE}<p class="whytree-mark">{escape(words)}</p>{document[start:]}'


def bound(letters: Iterable[tuple[str, str]]) -> Iterator[str]:
    """One HTML document from each letter's language and HTML. Each letter starts a page."""
    yield f'<!DOCTYPE html>\n<html>\n<head>\n<meta charset="utf-8">\n{_PAGE_STYLE}\n</head>\n<body>\n'
    seen: set[str] = set()
    for lang, html in letters:
        styles = [style for style in _STYLE.findall(html) if style not in seen]
        seen.update(styles)
        body = _CLOSING.sub("", _STYLE.sub("", html[_start_of_body(html) :]))
        yield f'{"".join(styles)}<div class="whytree-letter" lang="{escape(lang)}">{body}</div>\n'
    yield "</body>\n</html>\n"


def _start_of_body(html: str) -> int:
    return next((found.end() for each in _OPENINGS for found in each.finditer(html) if found[1]), 0)
