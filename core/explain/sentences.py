"""Reasons and changes in an applicant's words. Numbers get separators, and are never rounded."""

import re
import unicodedata
import weakref
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, TypeGuard

from whytree.core.explain.merging import Allowed
from whytree.core.explain.wording import printable
from whytree.core.languages import CATALOGUES, catalogue_for
from whytree.core.table.dates import format_date
from whytree.core.table.numbers import json_number
from whytree.core.tree.declarations import Phrase
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Bound

_MOST_LISTED = 4
_KEPT_WORDINGS = 64  # Categories, ages and round sums come up again and again.
_ANSWERS = frozenset(word for each in CATALOGUES.values() for word in each["language"]["answers"])
_VERDICTS = frozenset(word for each in CATALOGUES.values() for word in each["language"]["verdicts"])
_JOINED_UNITS = ("%", "‰", "°")


class _Topic:
    """How one language speaks of one feature and its values."""

    def __init__(self, model: Model, index: int, lang: str) -> None:
        catalogue = catalogue_for(lang)
        feature, declared = model.schema.features[index], model.declared_of(index)
        self.forms: dict[str, str] = catalogue["sentences"]
        self.categories = feature.categories
        self._words = {name: in_language(each, lang) for name, each in (declared.categories or {}).items()}
        self.meanings = {
            code: in_language(why, lang) for code, why in (declared.special or {}).items() if why
        }
        self.is_date = feature.type == "date"
        self.is_whole = feature.name in model.spreads and not model.spreads[feature.name].decimals
        self.required = declared.required
        # Rather than a reason in another language, the applicant gets the plain sentence.
        self.reason = declared.reason.get(lang) if isinstance(declared.reason, Mapping) else declared.reason
        label, name = in_language(declared.label, lang), _plain_name(feature.name)
        language, unit = catalogue["language"], in_language(declared.unit, lang)
        is_plural = language["plural"] and re.search(language["plural"], label or name)
        if is_plural or (self.categories and all(each.casefold() in _ANSWERS for each in self.categories)):
            self.subject = self.forms["question"].format(label=label or name)
        else:
            label = label or self.forms["column_name"].format(name=name)
            self.subject = self.forms["subject"].format(label=label)
        self._marks = _marks(language)
        self._around = self._affixes(unit)
        self._around_one = self._affixes(language["singulars"].get(unit, unit))
        # Bound methods would be cycles, and keep a dropped version in memory until a full collection.
        self.value = lru_cache(_KEPT_WORDINGS)(partial(_Topic._value, weakref.proxy(self)))
        self.move = lru_cache(_KEPT_WORDINGS)(partial(_Topic._move, weakref.proxy(self)))

    def _affixes(self, unit: str) -> tuple[str, str]:
        if not unit or unit.startswith(_JOINED_UNITS):
            return "", unit
        if unicodedata.category(unit[-1]) == "Sc":
            return unit, ""
        if unicodedata.category(unit[0]) == "Sc" and unit[1] == "/":
            return unit[0], unit[1:]
        before, _, after = self.forms["with_unit"].partition("{number}")
        return before.format(unit=unit), after.format(unit=unit)

    def _value(self, value: Bound) -> str:
        if self.is_date or isinstance(value, str):
            return value if isinstance(value, str) else format_date(value)
        if self.categories:
            return self._category(self.categories[int(value)])
        before, after = self._around_one if value == 1 else self._around
        return f"{'-' if value < 0 else ''}{before}{_digits(abs(value), self._marks)}{after}"

    def _move(self, old: float | None, new: float) -> str:
        if old is None:
            return self.forms["move_from_nothing"].format(subject=self.subject, new=self.value(new))
        return self.forms["move"].format(subject=self.subject, old=self.value(old), new=self.value(new))

    def quoted(self, text: str) -> str:
        return self.forms["quoted"].format(text=_one_line(text))

    def _category(self, name: str) -> str:
        return self.quoted(self._words.get(name, name))

    def either(self, categories: Sequence[str]) -> str:
        words = [self._category(each) for each in categories[:_MOST_LISTED]]
        if len(categories) > _MOST_LISTED:
            words[-1] = self.forms["others"].format(count=len(categories) - _MOST_LISTED + 1)
        if len(words) == 1:
            return words[0]
        return self.forms["either"].format(first=self.forms["comma"].join(words[:-1]), last=words[-1])

    def say(self, form: str, shown: str | None = None, **parts: str) -> str:
        """A sentence about the feature, with its value in brackets if one is `shown`."""
        subject = self.subject
        if shown is not None:
            subject = self.forms["with_value"].format(subject=subject, value=shown)
        return _capital(self.forms[form].format(subject=subject, **parts))


class ReasonText:
    """One reason. `general` has no row's value in it."""

    def __init__(self, topic: _Topic, hurt: Allowed) -> None:
        self._topic = topic
        self._form = "provided"
        self._parts: dict[str, str] = {}
        self._rather_than: str | None = None
        self._only: float | None = None  # the one whole number between the bounds
        if hurt.present and hurt.categories is not None:
            self._word_categories(hurt.categories)
        elif hurt.present:
            self._word_bounds(hurt.above, hurt.at_most)
        self.general: str = topic.say(self._form, **self._parts)
        if not hurt.present:
            self.general = topic.say("not_provided")
        elif topic.reason:
            self.general = topic.reason
        elif (hurt.missing or hurt.missing_share) and not topic.required:
            self.general = topic.forms["or_not_provided"].format(sentence=self.general)

    def _word_bounds(self, low: Bound | None, high: Bound | None) -> None:
        bounds = {"low": low, "high": high}
        self._parts = {name: self._topic.value(bound) for name, bound in bounds.items() if bound is not None}
        if self._topic.is_whole and _is_number(low) and _is_number(high) and low // 1 + 1 == high // 1:
            self._only = high // 1
        if self._parts:
            self._form = "at_most" if low is None else "above" if high is None else "between"
            self._form += "_date" * self._topic.is_date

    def _word_categories(self, hurting: tuple[str, ...]) -> None:
        topic, members = self._topic, set(hurting)
        others = [each for each in topic.categories if each not in members]
        if not others:
            return
        if len(others) <= _MOST_LISTED:
            self._rather_than = topic.either(others)
        if self._rather_than and len(hurting) > _MOST_LISTED:
            self._form, self._parts = "is_none_of", {"categories": self._rather_than}
        else:
            self._form, self._parts = "is_one_of", {"categories": topic.either(hurting)}

    def for_row(self, value: float, unseen: str | None, special: str | None = None) -> str:
        """`value` is NaN if it is missing, or is the category `unseen`, or the code `special`."""
        topic = self._topic
        if unseen:
            return topic.say("unrecognised", topic.quoted(unseen))
        if value != value:
            return topic.say("not_provided", topic.meanings.get(special or ""))
        if topic.reason:
            return topic.reason
        shown = topic.value(value)
        if value == self._only:
            return topic.say("is_one_of", categories=shown)
        if not topic.categories or self._form == "provided":
            return topic.say(self._form, shown, **self._parts)
        if self._rather_than:
            return topic.say("is_rather_than", value=shown, categories=self._rather_than)
        return topic.say("is_one_of", categories=shown)


class Sentences:
    """Make one per model and language, and keep it."""

    def __init__(self, model: Model, lang: str) -> None:
        catalogue = catalogue_for(lang)
        self._model = model
        self._lang = lang
        self._forms: dict[str, str] = catalogue["sentences"]
        self._notes: dict[str, str] = catalogue["notes"]
        self._topics: dict[int, _Topic] = {}
        # A class such as "1" or "bad" does not tell an applicant which way the decision went.
        self._glosses = {
            name: self._forms["unfavourable" if name == model.adverse else "favourable"].format(
                code=_one_line(name)
            )
            for name in (model.classes if model.adverse is not None and len(model.classes) == 2 else ())
            if name.casefold() not in _VERDICTS
        }

    def reason(self, index: int, hurt: Allowed) -> ReasonText:
        """`hurt` is the merged tests of the feature that counted against the row."""
        return ReasonText(self._topic(index), hurt)

    def change(self, moves: Sequence[tuple[int, float, float]], prediction: str) -> str:
        """Each move is a feature's index, its old value or NaN, and its new one."""
        forms, text = self._forms, ""
        for index, old, new in moves:
            move = self._topic(index).move(old if old == old else None, new)
            text = forms["both"].format(first=text, last=move) if text else move
        outcome = self._glosses.get(prediction) or forms["quoted"].format(text=_one_line(prediction))
        return forms["change"].format(moves=text, outcome=outcome)

    def outcome(self, prediction: str) -> str:
        return self._glosses.get(prediction) or _one_line(prediction)

    def note(self, key: str) -> str:
        return self._notes[key]

    def _topic(self, index: int) -> _Topic:
        # One that is replaced would be freed while another thread is in its `move`.
        return self._topics.get(index) or self._topics.setdefault(
            index, _Topic(self._model, index, self._lang)
        )


def _is_number(bound: Bound | None) -> TypeGuard[float]:
    return isinstance(bound, (int, float))


def number_text(value: float, lang: str) -> str:
    return ("-" if value < 0 else "") + _digits(abs(value), _marks(catalogue_for(lang)["language"]))


def _marks(language: dict[str, Any]) -> dict[int, str] | None:
    """What turns Python's separators into the language's, if they differ."""
    marks = {",": language["thousands"], ".": language["decimal_point"]}
    return None if all(ours == theirs for ours, theirs in marks.items()) else str.maketrans(marks)


def _digits(value: float, marks: dict[int, str] | None) -> str:
    text = f"{json_number(value):,}"
    if "e" in text:
        text = f"{Decimal(text):,f}"
    return text.translate(marks) if marks else text


def in_language(phrase: Phrase | None, lang: str) -> str:
    if phrase is None or isinstance(phrase, str):
        return _one_line(phrase or "")
    return _one_line(phrase.get(lang, phrase.get("en", next(iter(phrase.values()), ""))))


def _plain_name(name: str) -> str:
    """`Monthly_Income` becomes `monthly income`; `DEBTINC` stays."""
    words = [
        word.lower() if len(word) > 1 and word.istitle() else word for word in name.replace("_", " ").split()
    ]
    return _one_line(" ".join(words) or name)


def _one_line(text: str) -> str:
    return text if text.isprintable() else printable(text)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
