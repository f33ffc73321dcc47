"""The catalogue of warnings and refusals, which gives each a code and values, and its words for the console.

A message is recognised by its text, as that is all that a stored warning or a failed job has kept.
In the .po files here, `msgid` is the message as the source writes it, with a named `{gap}` for each value.
`msgctxt` is its code, `msgstr` its Chinese, and a comment `#. en: ...` the console's English where that
differs. An entry without a code is a phrase that fills a gap of another.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from babel.messages.pofile import read_po

from whytree.service.base.messages.matching import GAP, QUOTED, Entry, Index, inside_quotes

_LONGEST = 10_000
_DEEPEST = 4
_MOST_SENTENCES = 40
# Only in these gaps is a single word ours. Elsewhere "date" or "score" may be the name of a column.
_WORD_GAPS = {
    *("what", "kind", "kinds", "type", "column_type", "task", "only_task", "noun", "part", "which"),
    *("answerer", "effect", "extreme", "ways", "state", "lacking", "unit", "verb", "action", "role"),
    *("fate", "better", "standing"),
}
_SENTENCE_END = re.compile(r"[.?](?= [^a-z])")


@dataclass(frozen=True)
class _Piece:
    text: str
    entry: Entry | None
    values: dict[str, str]


@cache
def entries() -> list[Entry]:
    found = []
    for path in sorted(files(__package__).iterdir(), key=lambda each: each.name):
        if path.name.endswith(".po"):
            with path.open("rb") as file:
                catalogue = read_po(file, abort_invalid=True)
            for each in filter(lambda each: each.id, catalogue):
                english = " ".join(each.auto_comments).partition("en: ")[2]
                found.append(Entry(each.context, str(each.id), str(each.string), english or str(each.id)))
    return found


def identify(message: str) -> dict[str, Any]:
    """The `code` and `values` of a message's first known part. The code is None if there is none."""
    for piece in _pieces(message, is_nested=False):
        if piece.entry:
            return {"code": piece.entry.code, "values": piece.values}
    return {"code": None, "values": {}}


def reword(message: str, language: str, naming: Callable[[str], str] = str, _depth: int = 0) -> str:
    """The message as the console says it. `naming` is given our own words, and never a quoted value."""

    def fill(gap: str, value: str) -> str:
        inner = value.strip()
        may_be_a_name = " " not in inner and gap.rstrip("0123456789") not in _WORD_GAPS
        if not inner or may_be_a_name or QUOTED.fullmatch(inner) or _depth == _DEEPEST:
            return value
        said = reword(inner, language, naming, _depth + 1)
        return said if language == "zh" and said != inner else value.replace(inner, said)

    said = []
    for piece in _pieces(message, is_nested=_depth > 0):
        if piece.entry is None:
            said.append(_outside_quotes(piece.text, naming))
            continue
        parts = GAP.split(piece.entry.chinese if language == "zh" else piece.entry.english)
        text = "".join(fill(each, piece.values[each]) if at % 2 else each for at, each in enumerate(parts))
        said.append(_outside_quotes(text, naming))
    return "".join(each if each.endswith(("。", "？")) else f"{each} " for each in said).removesuffix(" ")


def reword_phrase(phrase: str, language: str) -> str:
    """The same for what is only a part of a message."""
    return reword(phrase, language, _depth=1)


def _outside_quotes(text: str, naming: Callable[[str], str]) -> str:
    if "`" not in text:
        return text
    own, quoted = QUOTED.split(text), [*QUOTED.findall(text), ""]
    return "".join(naming(each) + value for each, value in zip(own, quoted, strict=True))


@cache
def _index() -> Index:
    return Index(entries())


def _pieces(text: str, is_nested: bool) -> list[_Piece]:
    """A message can be several, one after another, of which only some are known."""
    if len(text) > _LONGEST:
        return [_Piece(text, None, {})]
    candidates = [each for each in _index().candidates(text) if each.code or is_nested]
    pieces: list[_Piece] = []
    while text and candidates and len(pieces) < _MOST_SENTENCES:
        pieces.append(_first_piece(text, candidates))
        text = text[len(pieces[-1].text) + 1 :]
    return [*pieces, _Piece(text, None, {})] if text else pieces


def _first_piece(text: str, candidates: list[Entry]) -> _Piece:
    quoted = inside_quotes(text)
    ends = [each.end() for each in _SENTENCE_END.finditer(text) if each.start() not in quoted]
    starts = [text[:end] for end in ends[:_MOST_SENTENCES]] + [text]
    for entry in candidates:
        if text.startswith(entry.literals[0]):
            # A gap at the very end takes all that follows, which is then read in its turn.
            for start in starts if entry.literals[-1] else [text]:
                values = entry.values_in(start, quoted)
                if values is not None and not _swallows(entry, values, starts[0]):
                    return _Piece(start, entry, values)
    return _Piece(starts[0], None, {})


def _swallows(entry: Entry, values: dict[str, str], first_sentence: str) -> bool:
    """Whether a gap took in more than it can have held: an earlier message, or sentences for a noun."""
    if _SENTENCE_END.search(values.get("kind", "")):
        return True
    return not entry.literals[0] and len(values[entry.gaps[0]]) > len(first_sentence)
