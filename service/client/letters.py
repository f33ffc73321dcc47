"""The client's calls about letters and letterheads, and their answers, typed."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypedDict

from whytree.service.client.connection import Connection, path_of
from whytree.service.client.results import Caveat

Texts = str | dict[str, str] | None


class Letterhead(TypedDict):
    model: str
    sender: Texts
    address: Texts
    contact: Texts
    subject: Texts
    signature: Texts
    agency: Texts
    paragraphs: dict[str, Texts]
    time_zone: str
    template: str


class _Letter(TypedDict):
    decision_id: str
    lang: str
    outcome: str | float
    fields: dict[str, str]
    warnings: list[Caveat]
    html: str
    text: str


class Notice(_Letter):
    id: str
    created_at: str
    superseded: bool


class Draft(_Letter):
    template: str
    adverse: bool
    by_person: bool
    needs_reasons: bool
    reasons: list[dict[str, Any]]
    changes: list[dict[str, Any]]
    lacking: list[dict[str, str]]
    missing: list[str]
    template_fields: list[dict[str, Any]]


class Batch(TypedDict):
    issued: int
    repeated: int
    refused: int
    results: list[dict[str, Any]]


class LetterCalls:
    """`**parts` are `lang`, `fields`, `reasons`, `leave_out`, `without_reasons`, `expected_outcome`
    and `expected_review`."""

    _connection: Connection

    def letterhead(self, model: str) -> Letterhead:
        return self._connection.call("GET", path_of("models", model, "letterhead"))

    def set_letterhead(self, model: str, /, **letterhead: Any) -> Letterhead:
        """Replaces the whole of it."""
        return self._connection.call("PUT", path_of("models", model, "letterhead"), json=letterhead)

    def preview_notice(self, decision: str, **parts: Any) -> Draft:
        return self._connection.call("POST", path_of("decisions", decision, "notice"), json=parts)

    def issue_notice(self, decision: str, **parts: Any) -> Notice:
        return self._connection.call("POST", path_of("decisions", decision, "notices"), json=parts)

    def issue_notices(self, letters: Iterable[Mapping[str, Any]], lang: str = "en") -> Batch:
        """Up to 1,000, each a `decision_id` with its parts. A refused one has an `error` in `results`."""
        body = {"lang": lang, "letters": [dict(letter) for letter in letters]}
        return self._connection.call("POST", "/notices", json=body)

    def notices(self, decision: str, **options: Any) -> Iterator[Notice]:
        return self._connection.items(path_of("decisions", decision, "notices"), options)

    def print_notice(self, decision: str, notice: str, format: str = "html") -> str:
        """An issued letter as HTML or text, marked if it is superseded."""
        path = path_of("decisions", decision, "notices", notice)
        return self._connection.send("GET", path, {"format": format}).text

    def print_notices(self, notices: Iterable[str]) -> str:
        """One HTML document from up to 1,000 notices' ids."""
        return self._connection.send("POST", "/notices/print", json={"notices": list(notices)}).text
