"""Finds the template that a sentence was written from, and what filled its gaps."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

GAP = re.compile(r"\{([a-z_][a-z_0-9]*)\}")
QUOTED = re.compile(r"""(?<![\w'"`])(?:'(?:[^'\\]|\\.){0,400}'|"(?:[^"\\]|\\.){0,400}")(?!\w)""", re.ASCII)
_WORD = re.compile(r"[A-Za-z]+")
_WHOLE_WORD = re.compile(r"(?<![A-Za-z\0])[A-Za-z]+(?![A-Za-z\0])")


@dataclass(frozen=True)
class Entry:
    code: str | None  # None for a phrase that only ever fills another entry's gap.
    template: str
    chinese: str
    english: str  # The console's. It is the template, unless that speaks of the API.

    @cached_property
    def literals(self) -> list[str]:
        return GAP.split(self.template)[::2]

    @cached_property
    def gaps(self) -> list[str]:
        return GAP.findall(self.template)

    @cached_property
    def weight(self) -> int:
        return sum(map(len, self.literals))

    def values_in(self, text: str, quoted: set[int]) -> dict[str, str] | None:
        """One pass, without backtracking. What stands in quotes is a user's, and never the template's."""
        first, last = self.literals[0], self.literals[-1]
        if not self.gaps:
            return {} if text == first else None
        at, end = len(first), len(text) - len(last)
        if at > end or end in quoted or not (text.startswith(first) and text.endswith(last)):
            return None
        values = []
        for literal in self.literals[1:-1]:
            found = text.find(literal, at, end)
            while found in quoted:
                found = text.find(literal, found + 1, end)
            if found < 0:
                return None
            values.append(text[at:found])
            at = found + len(literal)
        return dict(zip(self.gaps, [*values, text[at:end]], strict=True))


class Index:
    """Entries by their rarest word, so that a text is tried against few of them."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        words = {each: _WHOLE_WORD.findall("\0".join(each.literals)) for each in entries}
        counts = Counter(word for own in words.values() for word in own)
        self._by_word: dict[str, list[Entry]] = defaultdict(list)
        for entry, own in words.items():
            self._by_word[min(own, key=counts.__getitem__, default="")].append(entry)

    def candidates(self, text: str) -> list[Entry]:
        """The one with the most words of its own comes first."""
        found = [each for word in {"", *_WORD.findall(text)} for each in self._by_word.get(word, ())]
        return sorted(found, key=lambda each: (-each.weight, each.template))


def inside_quotes(text: str) -> set[int]:
    return {at for each in QUOTED.finditer(text) for at in range(each.start() + 1, each.end() - 1)}
