"""Content security policies: the console's own, and those that admit a letter's styles and nothing more."""

import base64
import hashlib
from collections.abc import Iterable
from html.parser import HTMLParser

_PAGE = (
    "default-src 'none'; script-src 'self'; {looks}; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
CONSOLE_POLICY = _PAGE.format(looks="style-src 'self'; img-src 'self'")


def letter_policy(pieces: Iterable[str]) -> str:
    """For a letter as a document of its own: no script, and no style but those that are in it."""
    return (
        f"default-src 'none'; {_looks(pieces)}; form-action 'none'; frame-ancestors 'self'; base-uri 'none'"
    )


def framing_policy(html: str) -> str:
    """For a page that holds a letter in a frame's `srcdoc`, which inherits the page's policy."""
    return _PAGE.format(looks=_looks([html], "'self'"))


def _looks(pieces: Iterable[str], *also: str) -> str:
    styles = _Styles()
    for piece in pieces:
        styles.feed(piece.replace("\r\n", "\n").replace("\r", "\n"))  # As a browser reads it.
    inline = [f"style-src-attr 'unsafe-hashes' {_sources(styles.attributes)}"] if styles.attributes else []
    images = " ".join(["img-src", *also, "data:"])
    return "; ".join([f"style-src {_sources(styles.sheets, *also)}", *inline, images])


class _Styles(HTMLParser):
    """An operator's template may have several sheets, and `style` attributes."""

    def __init__(self) -> None:
        super().__init__()
        self.sheets: list[str] = []
        self.attributes: set[str] = set()
        self._is_in_sheet = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.attributes |= {value or "" for name, value in attrs if name == "style"}
        self._is_in_sheet = tag == "style"
        if self._is_in_sheet:
            self.sheets.append("")

    def handle_endtag(self, tag: str) -> None:
        self._is_in_sheet = False

    def handle_data(self, data: str) -> None:
        if self._is_in_sheet:
            self.sheets[-1] += data


def _sources(styles: Iterable[str], *also: str) -> str:
    digests = {base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in styles}
    return " ".join([*also, *(f"'sha256-{digest}'" for digest in sorted(digests))]) or "'none'"
