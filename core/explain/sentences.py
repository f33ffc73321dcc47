"""Reasons and changes in an applicant's words. A number that is rounded says so."""

import math
import re
import unicodedata
import weakref
from collections.abc import Mapping, Sequence
from decimal import ROUND_FLOOR, Decimal
from functools import lru_cache, partial
from typing import Any, TypeGuard

from whytree.core.explain.blame import Side, declared_places, side_of
from whytree.core.explain.merging import Allowed
from whytree.core.explain.precision import rounded, shortened, usual_decimals
from whytree.core.explain.wording import printable
from whytree.core.languages import CATALOGUES, catalogue_for
from whytree.core.table.dates import format_date
from whytree.core.table.numbers import json_number
from whytree.core.tree.conditions import Condition
from whytree.core.tree.declarations import Phrase
from whytree.core.tree.judgement import Rule
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Bound

ANY_VALUE = "…"  # In a list of statements, it stands for what depends on the applicant.
_MOST_LISTED = 4
_KEPT_WORDINGS = 64  # Categories, ages and round sums come up again and again.
_ANSWERS = frozenset(word for each in CATALOGUES.values() for word in each["language"]["answers"])
_VERDICTS = frozenset(word for each in CATALOGUES.values() for word in each["language"]["verdicts"])
_JOINED_UNITS = ("%", "‰", "°")
_FORM_OF_OP = {
    **{"<": "below", "<=": "at_most", ">": "above", ">=": "at_least"},
    **{"in": "is_one_of", "not in": "is_none_of", "missing": "not_provided", "present": "provided"},
}


class Topic:
    """How one language speaks of one feature and its values."""

    def __init__(self, model: Model, index: int, lang: str) -> None:
        catalogue = catalogue_for(lang)
        feature, declared = model.schema.features[index], model.declared_of(index)
        self.forms: dict[str, str] = catalogue["sentences"]
        if feature.name in model.judgement.derived:  # Nobody provides a formula's result.
            self.forms = self.forms | {
                "not_provided": self.forms["not_worked_out"],
                "or_not_provided": self.forms["or_not_worked_out"],
            }
        self.categories = feature.categories
        self._words = {name: in_language(each, lang) for name, each in (declared.categories or {}).items()}
        self.meanings = {
            code: in_language(why, lang) for code, why in (declared.special or {}).items() if why
        }
        self.is_date = feature.type == "date"
        spread = model.spreads.get(feature.name)
        self.is_whole = spread is not None and not spread.decimals
        self.decimals = None if spread is None else usual_decimals(spread)
        self.places = declared_places(model, index)
        self.required = declared.required
        blank = (declared.reasons or {}).get("missing")
        self.if_blank = _only_in(blank.get("text"), lang) if blank else None
        label, name = in_language(declared.label, lang), _plain_name(feature.name)
        language, unit = catalogue["language"], in_language(declared.unit, lang)
        self.name = label or name
        self.is_plural = bool(language["plural"] and re.search(language["plural"], self.name))
        self.is_question = bool(self.categories) and all(
            each.casefold() in _ANSWERS for each in self.categories
        )
        if self.is_plural or self.is_question:
            self.subject = self.forms["question"].format(label=self.name)
        else:
            label = label or self.forms["column_name"].format(name=name)
            self.subject = self.forms["subject"].format(label=label)
        self._marks = _marks(language)
        self._around = self._affixes(unit)
        self._around_one = self._affixes(language["singulars"].get(unit, unit))
        # Bound methods would be cycles, and keep a dropped version in memory until a full collection.
        self.value = lru_cache(_KEPT_WORDINGS)(partial(type(self)._value, weakref.proxy(self)))
        self.move = lru_cache(_KEPT_WORDINGS)(partial(Topic._move, weakref.proxy(self)))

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

    def own_value(self, value: float, above: float, at_most: float) -> str:
        """An applicant's value, rounded only as far as it stays within the bounds."""
        if self.categories or self.is_date or value % 1 == 0:
            return self.value(value)
        near = shortened(value, self.decimals or 0, above, at_most)
        return self.value(value) if near == value else self.forms["about"].format(value=self.value(near))

    def _move(self, old: Bound | None, new: Bound) -> str:
        if old is None:
            return self.forms["move_from_nothing"].format(subject=self.subject, new=self.value(new))
        if isinstance(old, str) or isinstance(new, str):
            return self.forms["move"].format(subject=self.subject, old=self.value(old), new=self.value(new))
        bounds = (new, math.inf) if old > new else (-math.inf, math.nextafter(new, -math.inf))
        shown = self.own_value(old, *bounds)
        return self.forms["move"].format(subject=self.subject, old=shown, new=self.value(new))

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

    def meets(self, condition: Condition) -> str:
        """A clause that is true of every row that meets a policy rule's condition."""
        form, value, shown = _FORM_OF_OP[condition.op], condition.value, ""
        if isinstance(value, tuple):
            shown = self.either(value)
        elif value is not None:
            form, shown = form + "_date" * self.is_date, self.value(value)
        text = self.forms[form].format(subject=self.subject, low=shown, high=shown, categories=shown)
        takes_blank = condition.or_missing and value is not None
        return self.forms["or_not_provided"].format(sentence=text) if takes_blank else text

    def say(self, form: str, shown: str | None = None, **parts: str) -> str:
        """A sentence about the feature, with its value in brackets if one is `shown`."""
        subject = self.subject
        if shown is not None:
            subject = self.forms["with_value"].format(subject=subject, value=shown)
        return _capital(self.forms[form].format(subject=subject, **parts))


class ReasonText:
    """One reason. `general` has no row's value in it. Unless it `blames`, it only states the facts."""

    def __init__(self, topic: Topic, hurt: Allowed, side: Side, declared: str | None, blames: bool) -> None:
        self._topic, self._declared = topic, declared
        self._form = "provided_hurt" if blames else "provided"
        self._parts: dict[str, str] = {}
        self._rather_than: str | None = None
        self._only: float | None = None  # the one whole number between the bounds
        self._above = hurt.above if _is_number(hurt.above) else -math.inf
        self._at_most = hurt.at_most if _is_number(hurt.at_most) else math.inf
        self._shows_value = side != "category"
        if side == "category":
            self._word_categories(hurt.categories or ())
        elif side in ("low", "high") and hurt.categories:
            self._word_order(hurt.categories, side, blames)
        elif side in ("low", "high", "between"):
            self._word_bounds(hurt.above, hurt.at_most, blames)
        self._round_at_most, self._round_parts = self._in_usual_decimals()
        self.general: str = topic.say(self._form, **self._parts)
        if side == "missing":
            self.general = self.for_row(math.nan, None)
        elif declared:
            self.general = declared
        elif (hurt.missing or hurt.missing_share) and not topic.required:
            self.general = topic.forms["or_not_provided"].format(sentence=self.general)

    def _word_bounds(self, low: Bound | None, high: Bound | None, blames: bool) -> None:
        bounds = {"low": low, "high": high}
        self._parts = {name: self._topic.value(bound) for name, bound in bounds.items() if bound is not None}
        if self._topic.is_whole and _is_number(low) and _is_number(high) and low // 1 + 1 == high // 1:
            self._only = high // 1
        self._form = "at_most" if low is None else "above" if high is None else "between"
        if self._topic.is_date:
            self._form += "_date"
        elif blames and self._form != "between":
            self._form = "too_low" if low is None else "too_high"

    def _in_usual_decimals(self) -> tuple[float, dict[str, str]]:
        """Above 0.5 is above 0 for a count. The parts are true of any value up to the number given."""
        decimals, parts, at_most = self._topic.decimals, dict(self._parts), self._at_most
        if decimals is not None and math.isfinite(self._above):
            parts["low"] = self._topic.value(rounded(self._above, decimals, ROUND_FLOOR))
        if decimals is not None and math.isfinite(at_most):
            at_most = rounded(at_most, decimals, ROUND_FLOOR)
            parts["high"] = self._topic.value(at_most)
        return at_most, parts

    def _word_order(self, hurting: tuple[str, ...], side: Side, blames: bool) -> None:
        topic, members = self._topic, set(hurting)
        others = [code for code, each in enumerate(topic.categories) if each not in members]
        nearest = (min if side == "low" else max)(others, key=(topic.places or []).__getitem__)
        if side == "low":
            self._form, self._parts = (
                "too_low_in_order" if blames else "below",
                {"high": topic.value(nearest)},
            )
        else:
            self._form, self._parts = "too_high" if blames else "above", {"low": topic.value(nearest)}

    def _word_categories(self, hurting: tuple[str, ...]) -> None:
        topic, members = self._topic, set(hurting)
        others = [each for each in topic.categories if each not in members]
        if len(others) <= _MOST_LISTED:
            self._rather_than = topic.either(others)
        if self._rather_than and len(hurting) > _MOST_LISTED:
            self._form, self._parts = "is_none_of", {"categories": self._rather_than}
        else:
            self._form, self._parts = "is_one_of", {"categories": topic.either(hurting)}

    def for_anyone(self) -> str:
        """As `for_row` words it for a row that has a value, with that value left out."""
        if self._declared:
            return self._declared
        if self._only is not None:
            return self.for_row(self._only, None)
        return self._topic.say(self._form, ANY_VALUE if self._shows_value else None, **self._round_parts)

    def for_row(self, value: float, unseen: str | None, special: str | None = None) -> str:
        """`value` is NaN if it is missing, or is the category `unseen`, or the code `special`."""
        topic = self._topic
        if unseen:
            return topic.say("unrecognised", topic.quoted(unseen))
        if value != value:
            return topic.if_blank or topic.say("not_provided", topic.meanings.get(special or ""))
        if self._declared:
            return self._declared
        is_round = value <= self._round_at_most
        shown = topic.own_value(value, self._above, self._round_at_most if is_round else self._at_most)
        if value == self._only:
            return topic.say("is_one_of", categories=shown)
        if value == self._round_at_most and self._form == "too_low":
            return topic.say("only_just_too_low", shown, **self._round_parts)
        if self._shows_value:
            return topic.say(self._form, shown, **(self._round_parts if is_round else self._parts))
        if self._rather_than:
            return topic.say("is_rather_than", value=shown, categories=self._rather_than)
        return topic.say("is_one_of", categories=shown)


class Sentences:
    """Make one per model and language, and keep it."""

    topic_type = Topic

    def __init__(self, model: Model, lang: str) -> None:
        catalogue = catalogue_for(lang)
        self._model = model
        self._lang = lang
        self._forms: dict[str, str] = catalogue["sentences"]
        self._notes: dict[str, str] = catalogue["notes"]
        self._topics: dict[int, Topic] = {}
        # A class such as "1" or "bad" does not tell an applicant which way the decision went.
        self._glosses = {
            name: self._forms["unfavourable" if name == model.adverse else "favourable"].format(
                code=_one_line(name)
            )
            for name in (model.classes if model.adverse is not None and len(model.classes) == 2 else ())
            if name.casefold() not in _VERDICTS
        }
        self._glosses |= {
            name: _one_line(words)
            for name, each in model.outcome_words.items()
            if (words := _only_in(each, lang))
        }

    def reason(
        self, index: int, hurt: Allowed, declared: Sequence[Phrase | None] = (), *, blames: bool = True
    ) -> ReasonText:
        """`hurt` is the merged tests that counted against the row. `declared` words come first, in order."""
        own = next(filter(None, (_only_in(each, self._lang) for each in declared)), None)
        return ReasonText(self._topic(index), hurt, side_of(self._model, index, hurt), own, blames)

    def policy_reason(self, rule: Rule) -> str:
        text = ""
        for condition in rule.when:
            clause = self._topic(self._model.schema.index_of[condition.feature]).meets(condition)
            text = self._forms["both"].format(first=text, last=clause) if text else clause
        return _only_in(rule.reason, self._lang) or _capital(text)

    def change(self, moves: Sequence[tuple[int, Bound, Bound]], prediction: str) -> str:
        """Each move is a feature's index, its old value or NaN, and its new one."""
        forms, text, form = self._forms, "", "change"
        clauses = [self._topic(index).move(old, new) for index, old, new in moves if old == old]
        if len(clauses) < len(moves):
            form = "change_if_provided"  # The text names no value, and not every value would do.
            clauses += self._lacking([(self._topic(index), new) for index, old, new in moves if old != old])
        for clause in clauses:
            text = forms["both"].format(first=text, last=clause) if text else clause
        outcome = self._glosses.get(prediction) or forms["quoted"].format(text=_one_line(prediction))
        return forms[form].format(moves=text, outcome=outcome)

    def _lacking(self, blanks: list[tuple[Topic, Bound]]) -> list[str]:
        """One clause for them all, unless the translation is older than that form."""
        if len(blanks) == 1 or not (together := self._forms["moves_from_nothing"]):
            return [topic.move(None, new) for topic, new in blanks]
        *first, last = (topic.subject for topic, _ in blanks)
        return [together.format(first=self._forms["comma"].join(first), last=last)]

    def any_category(self, index: int) -> str:
        return self._topic(index).say("is_one_of", categories=ANY_VALUE)

    def names(self, index: int, text: str) -> bool:
        """Whether the text calls the feature as our own sentences do."""
        return self._topic(index).subject.casefold() in text.casefold()

    def outcome(self, prediction: str) -> str:
        return self._glosses.get(prediction) or _one_line(prediction)

    def note(self, key: str) -> str:
        return self._notes[key]

    def _topic(self, index: int) -> Topic:
        # One that is replaced would be freed while another thread is in its `move`.
        return self._topics.get(index) or self._topics.setdefault(
            index, self.topic_type(self._model, index, self._lang)
        )


def _is_number(bound: Bound | None) -> TypeGuard[float]:
    return isinstance(bound, (int, float))


def _only_in(phrase: Phrase | None, lang: str) -> str | None:
    """Rather than a reason in another language, the applicant gets the plain sentence."""
    return phrase.get(lang) if isinstance(phrase, Mapping) else phrase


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
