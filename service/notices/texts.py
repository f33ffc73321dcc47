"""The texts that people put in a letter, and their limits."""

import re
import unicodedata
from typing import Any

from marshmallow import ValidationError, fields

from whytree.core.explain.wording import LANGUAGES

MAX_NAMED = 30
_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
_NAMES_OF_METHODS = frozenset(dir(dict))  # A template's `fields.items` would be the method.
_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


class Text(fields.Field[Any]):
    """Printable text, with each line trimmed. A whole number, such as a score, is taken as its digits."""

    def __init__(self, characters: int, lines: int, **options: Any) -> None:
        options.setdefault("metadata", {}).setdefault("type", "string")
        super().__init__(**options)
        self._characters, self._lines = characters, lines

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise ValidationError("Must be text.")
        if len(text := str(value).replace("\r\n", "\n").strip()) > self._characters:
            raise ValidationError(f"Takes at most {self._characters:,} characters, and has {len(text):,}.")
        lines = [line.replace("\t", " ").strip() for line in text.splitlines()]
        if len(lines) > self._lines:
            most = "one line" if self._lines == 1 else f"{self._lines} lines"
            raise ValidationError(f"Takes at most {most}, and has {len(lines)}.")
        for letter in "".join(lines):
            if letter in _REORDERING or unicodedata.category(letter) in ("Cc", "Cs"):
                raise ValidationError(f"Holds the control character U+{ord(letter):04X}. Remove it.")
        return "\n".join(lines)


class Translated(Text):
    """One text for every language, or a text per language."""

    def __init__(self, characters: int, lines: int) -> None:
        kinds = {"type": ["string", "object"], "description": "A text, or a text per language."}
        super().__init__(characters, lines, allow_none=True, metadata=kinds)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        read = super()._deserialize
        if not isinstance(value, dict):
            return read(value) or None
        for lang in value:
            if lang not in LANGUAGES:
                raise ValidationError(
                    f"There is no language {lang!r:.40}. The choices are: {', '.join(LANGUAGES)}."
                )
        return {lang: text for lang, each in value.items() if (text := read(each))} or None


class Named(fields.Field[dict[str, Any]]):
    """Texts by name. A blank one counts as not given."""

    def __init__(self, usual: Text, special: dict[str, Text], description: str) -> None:
        super().__init__(allow_none=True, metadata={"type": "object", "description": description})
        self._usual, self._special = usual, special

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        if not isinstance(value, dict) or len(value) > MAX_NAMED:
            raise ValidationError(
                f"Must be an object that gives at most {MAX_NAMED} texts, each by its name."
            )
        texts = {}
        for name, given in value.items():
            if not _NAME.fullmatch(name) or name in _NAMES_OF_METHODS:
                raise ValidationError(
                    f"{name!r:.50} cannot be a name. Use up to 40 lower-case letters, digits and "
                    f"underscores, a letter first, and no word that templates reserve, such as `items`."
                )
            try:
                if given is not None and (text := self._special.get(name, self._usual).deserialize(given)):
                    texts[name] = text
            except ValidationError as error:
                raise ValidationError({name: error.messages}) from None
        return texts
