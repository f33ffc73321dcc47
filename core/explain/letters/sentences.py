"""The sentences of a letter, and what in them the analyst has not worded in its language."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import cast

from whytree.core.explain.letters.writing import date_text, is_money, locale_of, money_text
from whytree.core.explain.merging import Allowed
from whytree.core.explain.sentences import ReasonText, Sentences, Topic, in_language
from whytree.core.explain.wording import printable
from whytree.core.languages import CATALOGUES, catalogue_for
from whytree.core.tree.declarations import Phrase
from whytree.core.tree.judgement import Rule
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Bound

_MEANING_OF = {
    word: meaning
    for each in CATALOGUES.values()
    for meaning, words in each["letter"]["meaning"].items()
    for word in words
}


def own_words(phrase: Phrase | None, lang: str) -> str | None:
    """The phrase in this language. One text for every language counts unless it is plainly in another."""
    if isinstance(phrase, Mapping):
        return phrase.get(lang)
    foreign = catalogue_for(lang)["letter"]["foreign"]
    return None if phrase and foreign and re.search(foreign, phrase) else phrase


def _common_word(name: str, lang: str, *meanings: str) -> str | None:
    meaning = _MEANING_OF.get(name.casefold())
    return catalogue_for(lang)["letter"].get(meaning) if meaning in meanings else None


class _LetterTopic(Topic):
    def __init__(self, model: Model, index: int, lang: str) -> None:
        super().__init__(model, index, lang)
        catalogue, declared = catalogue_for(lang), model.declared_of(index)
        forms = catalogue["letter"]
        self.forms = self.forms | forms["sentences"]
        self._feature, self._declared, self._lang = model.schema.features[index].name, declared, lang
        self._locale = locale_of(lang)
        # The value may be a bureau's, so it is nobody's answer.
        if self.is_plural and not self.categories and not self.is_date:
            self.subject = forms["plural"].format(label=self.name)
        elif self.is_plural or self.is_question:
            self.subject = forms["question"].format(label=self.name)
        self._unit = in_language(declared.unit, lang)
        if not own_words(declared.unit, lang) and (known := forms["units"].get(self._unit)):
            self._unit, self._around = known, self._affixes(known)
            self._around_one = self._affixes(catalogue["language"]["singulars"].get(known, known))
        for name in self.categories if self.is_question else ():
            is_worded = own_words((declared.categories or {}).get(name), lang)
            if not is_worded and (word := _common_word(name, lang, "yes", "no")):
                self._words[name] = word
        self.if_blank = own_words(self.if_blank, lang)
        self.meanings = {code: why for code, why in self.meanings.items() if own_words(why, lang)}

    def _value(self, value: Bound) -> str:
        if self._locale and self.is_date:
            return date_text(super()._value(value), self._locale)
        if self._locale and not self.categories and not isinstance(value, str) and is_money(self._unit):
            return money_text(value, self._unit, self._locale)
        return super()._value(value)

    def lacking(self, text: str) -> Iterator[tuple[str, str]]:
        declared, lang, feature = self._declared, self._lang, self._feature
        if self.subject.casefold() not in text.casefold():
            return
        if not own_words(declared.label, lang):
            yield "label", feature
        is_unit_worded = own_words(declared.unit, lang) or own_words(self._unit, lang) or is_money(self._unit)
        if self._unit and not is_unit_worded and self._unit in text:
            yield "unit", feature
        for name in self.categories:
            if self._category(name) in text and not own_words(self._words.get(name, name), lang):
                yield "category", f"{feature}: {name}"
        reasons = [declared.reason, *(each.get("text") for each in (declared.reasons or {}).values())]
        if any(each and not own_words(each, lang) for each in reasons):
            yield "reason", feature


class LetterSentences(Sentences):
    topic_type = _LetterTopic

    def __init__(self, model: Model, lang: str) -> None:
        super().__init__(model, lang)
        self._forms = self._forms | catalogue_for(lang)["letter"]["sentences"]
        self._glosses = {name: words for name in model.classes if (words := self._plain_outcome(name))}

    def _worded_outcome(self, name: str) -> str | None:
        declared = own_words(self._model.outcome_words.get(name), self._lang)
        return printable(declared) if declared else _common_word(name, self._lang, "approved", "declined")

    def _plain_outcome(self, name: str) -> str | None:
        model, forms = self._model, catalogue_for(self._lang)["letter"]
        if words := self._worded_outcome(name):
            return words
        if name == model.adverse or (model.adverse is not None and len(model.classes) == 2):
            form: str = forms["unfavourable" if name == model.adverse else "favourable"]
            return form.format(code=printable(name))
        return _common_word(name, self._lang, "yes", "no")

    def reason(
        self, index: int, hurt: Allowed, declared: Sequence[Phrase | None] = (), *, blames: bool = True
    ) -> ReasonText:
        return super().reason(index, hurt, [own_words(each, self._lang) for each in declared], blames=blames)

    def policy_reason(self, rule: Rule) -> str:
        return super().policy_reason(replace(rule, reason=own_words(rule.reason, self._lang)))

    def lacks_outcome(self, name: str) -> bool:
        return not self._worded_outcome(name)

    def lacking(self, feature: str, text: str) -> Iterator[tuple[str, str]]:
        """The kind and name of each unworded thing that this sentence says of the feature."""
        return cast(_LetterTopic, self._topic(self._model.schema.index_of[feature])).lacking(text)
