"""The fixed words of pictures and model cards. They are written in English, and a file here translates them.

No applicant reads them, so English stands in for a language that has no file.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from whytree.core.languages import catalogue_for


@dataclass(frozen=True)
class Phrases:
    lang: str
    translations: Mapping[str, str]

    def __call__(self, english: str, /, **values: object) -> str:
        return self.form(english).format(**values)

    def form(self, english: str) -> str:
        return self.translations.get(english, english)

    def counted(self, count: str, noun: str) -> str:
        """`count` is the number as it is printed. A translation has one form, under the English plural."""
        plural = f"{{count}} {noun}s"
        return f"1 {noun}" if count == "1" and plural not in self.translations else self(plural, count=count)


@cache
def phrases_for(lang: str) -> Phrases:
    catalogue_for(lang)  # Refuses a language that is unknown.
    file = files(__name__) / f"{lang}.toml"
    return Phrases(lang, tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {})


IN_ENGLISH = phrases_for("en")
