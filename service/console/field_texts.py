"""Lists, phrases and formulas, as one types them into a control."""

import json
import math
import re
from collections.abc import Collection, Mapping
from typing import Any

from whytree.core.languages import CATALOGUES
from whytree.core.problems import InputError
from whytree.core.tree.directions import AS_DIRECTION
from whytree.service.console.language import _, current_language
from whytree.service.console.typed_numbers import plain_list, plain_number

_MOST_CLASSES_SHOWN = 20
_FORMULA_LINE = re.compile(r"(?:`(.+?)` *|([^=]+))=(?!=)(.*)")


def parse_json(text: str, otherwise: Any) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # Refuses NaN and half a surrogate.
    except (ValueError, RecursionError):
        return otherwise
    return value


def number_in(text: str, *, is_share: bool = False) -> float | str:
    """Any other text stays, for the service to read as a date or to refuse."""
    try:
        number = float(plain_number(text, is_share=is_share))
    except ValueError:
        return text.strip()
    return number if math.isfinite(number) else text


def listed(text: str) -> list[Any]:
    """Values with commas between them, or a JSON list where a value has a comma of its own."""
    if isinstance(values := parse_json(text, None), list):
        return values
    return list(filter(None, map(str.strip, text.replace("，", ",").split(","))))


def as_listed(values: Collection[object]) -> str:
    texts = [str(each) for each in values]
    return ", ".join(texts) if listed(", ".join(texts)) == texts else json.dumps(texts, ensure_ascii=False)


def text_of(phrase: str | Mapping[str, str] | None) -> str:
    return phrase.get(current_language(), "") if isinstance(phrase, Mapping) else phrase or ""


def reworded(phrase: object, text: str) -> object:
    """The text in the other language stays."""
    if not isinstance(phrase, Mapping):
        return text.strip() or None
    by_language = {**phrase, current_language(): text.strip()}
    return {lang: words for lang, words in by_language.items() if words} or None


def advice_of(declared: Mapping[str, Any]) -> str:
    """A feature's `locked` and `direction`, as the one choice that a form has for both."""
    locked, direction = declared.get("locked"), AS_DIRECTION.get(declared.get("direction", ""))
    return "locked" if locked else direction or ("" if locked is None else "free")


def advice_in(choice: str) -> dict[str, Any]:
    direction = None if choice in ("", "locked", "free") else choice
    return {"locked": {"locked": True, "free": False}.get(choice), "direction": direction}


def outcome_fields(words: Mapping[str, Any] | None) -> dict[str, str]:
    """`outcome_words`, with a control for each class and language."""
    return {
        f"outcome_words.{name}.{lang}": text
        for name, phrase in (words or {}).items()
        for lang in CATALOGUES
        if (text := phrase if isinstance(phrase, str) else phrase.get(lang))
    }


def outcomes_in(fields: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    words: dict[str, dict[str, str]] = {}
    for control, text in fields.items():
        if control.startswith("outcome_words.") and text.strip():
            name, _dot, lang = control.removeprefix("outcome_words.").rpartition(".")
            words.setdefault(name, {})[lang] = text.strip()
    return words


def outcome_controls(classes: Collection[str], fields: Mapping[str, Any]) -> list[tuple[str, list[str]]]:
    """Classes with their languages. Of very many classes, only those that have words."""
    names = dict.fromkeys((*(classes if len(classes) <= _MOST_CLASSES_SHOWN else ()), *outcomes_in(fields)))
    return [(name, list(CATALOGUES)) for name in names]


def formulas_in(text: str) -> dict[str, str]:
    """One to a line, as in `ltv = LOAN / VALUE`."""
    formulas = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line:
            continue
        if not (found := _FORMULA_LINE.fullmatch(line)):
            raise InputError(_("Line %(line)s needs a name, then =, then a formula.", line=number), "derived")
        if (name := found[1] or found[2].strip()) in formulas:
            raise InputError(_("%(name)s is here twice. Keep one.", name=name), "derived")
        formulas[name] = found[3].strip()
    return formulas


def as_lines(formulas: Mapping[str, str]) -> str:
    return "\n".join(
        (name if name.isidentifier() else f"`{name}`") + " = " + formula.replace("\n", " ")
        for name, formula in formulas.items()
    )


def cuts_in(text: str, control: str = "audit_cuts") -> dict[str, list[Any]]:
    """From a line for each column, as in `age = 25, 62`. A line without values is left for the checks."""
    cuts: dict[str, list[Any]] = {}
    for line in filter(str.strip, text.splitlines()):
        name, values = line.rsplit("=", 1) if "=" in line else (line, "")
        cuts.setdefault(name.strip(), []).extend(
            parse_json(str(each), each) for each in listed(plain_list(values, control))
        )
    return cuts


def cut_lines(cuts: Mapping[str, Collection[object]]) -> str:
    return "\n".join(f"{name} = {as_listed(values)}" for name, values in cuts.items())
