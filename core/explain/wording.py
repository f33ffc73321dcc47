"""How conditions and rules are written. Each text can be read in one way only."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from whytree.core.explain.formulas import Formula, formula_of
from whytree.core.languages import CATALOGUES
from whytree.core.problems import unknown
from whytree.core.table.numbers import format_number
from whytree.core.tree.conditions import Condition
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import Tree

# What a clause says of the values that it cannot compare: nothing, or that they meet it.
Also = Literal["missing", "unseen"] | None

_KEYWORDS = [re.escape(word) for each in CATALOGUES.values() for word in each["language"]["keywords"]]
_KEYWORD = rf"(?:^| )(?:{'|'.join(_KEYWORDS)})(?: |$)"
_UNCLEAR_OUTCOME = re.compile(rf'^$|^ | $|"|→|{_KEYWORD}')
_UNCLEAR_CATEGORY = re.compile(rf"{_UNCLEAR_OUTCOME.pattern}|[,(){{}}]")
_UNCLEAR_NAME = re.compile(rf"{_UNCLEAR_CATEGORY.pattern}|[<>=]")
_UNCLEAR_TERM = re.compile(rf"{_UNCLEAR_NAME.pattern}|[-+×]|^[0-9.]")


@dataclass(frozen=True)
class Wording:
    """One language's templates."""

    rule_form: str
    conjunction: str
    always: str
    one_of: str
    is_missing: str
    is_present: str
    or_missing: str
    or_unseen: str
    in_part: str
    is_unseen: str
    stands_in: str
    one_rule: str
    blend_of_rules: str
    blend_of_trees: str
    blend_unknowns: str
    blend_shared: str
    missing_value: str
    lacks_inputs: str
    no_result: str
    none_of: str
    rule_refuses: str
    rule_refers: str
    band_refers: str
    trees_agree: str
    trees_alone: str
    trees_path: str
    card_gives: str
    card_sum: str
    card_total: str
    card_term: str

    def rule(
        self, clauses: Iterable[str], prediction: str | float | Formula, values: Sequence[float] | None = None
    ) -> str:
        """Given a bound row's `values`, a formula is worked out with them."""
        conditions = self.conjunction.join(clauses) or self.always
        if not isinstance(prediction, Formula):
            outcome = outcome_text(prediction)
        else:
            outcome = formula_text(prediction) + ("" if values is None else self._working(prediction, values))
        return self.rule_form.format(conditions=conditions, outcome=outcome)

    def _working(self, formula: Formula, values: Sequence[float]) -> str:
        if not formula.terms:
            return ""
        numbers = [format_number(term.number_in(values)) for term in formula.terms]
        factors = [f"({number})" if number.startswith("-") else number for number in numbers]
        notes = "".join(
            self.stands_in.format(name=name_text(term.feature), number=number)
            for term, number in zip(formula.terms, numbers, strict=True)
            if term.is_missing(values)
        )
        return f" = {_sum_text(formula, factors)} = {format_number(formula.result(values))}{notes}"

    def blend(
        self, prediction: str | float, rules: int, trees: int, unknowns: Sequence[str], shared: Sequence[str]
    ) -> str:
        """Not an IF and a THEN: the `shared` clauses do not settle the outcome."""
        form = self.blend_of_trees if trees > 1 else self.blend_of_rules if rules > 1 else self.one_rule
        text = form.format(rules=rules, trees=trees, outcome=outcome_text(prediction))
        for sentence, clauses in ((self.blend_unknowns, unknowns), (self.blend_shared, shared)):
            if clauses:
                text += sentence.format(conditions=self.conjunction.join(clauses))
        return text

    def unknown(self, feature: Feature, also: Also) -> str:
        return (self.is_unseen if also == "unseen" else self.is_missing).format(name=name_text(feature.name))

    @staticmethod
    def formula(model: Model, tree: Tree, node: int) -> str:
        """What a node of a model tree answers: `price = 3.2 + 0.5 × area`."""
        formula = formula_of(model, tree, node)
        assert formula is not None
        return formula_text(formula)

    def clause(self, condition: Condition, feature: Feature, also: Also = None) -> str:
        text = self._test(condition, feature)
        if not _only_missing(condition) and (also is None or not _takes_missing(condition)):
            return text
        words = [text] if _only_missing(condition) else [text, self.or_missing]
        if also == "unseen":
            words.append(self.or_unseen)
        if condition.missing_share:
            words.append(self.in_part)
        return f"({' '.join(words)})" if len(words) > 1 else text

    def policy_clause(self, condition: Condition, feature: Feature) -> str:
        """A rule may list categories that training never saw, so its list is always spelled out."""
        if not isinstance(condition.value, tuple):
            return self.clause(condition, feature, "missing")
        text = (self.one_of if condition.op == "in" else self.none_of).format(
            name=name_text(feature.name),
            categories=", ".join(_quoted_if(_UNCLEAR_CATEGORY, each) for each in condition.value),
        )
        return f"({text} {self.or_missing})" if condition.or_missing else text

    def _test(self, condition: Condition, feature: Feature) -> str:
        name, value = name_text(feature.name), condition.value
        if _only_missing(condition):
            return self.is_missing.format(name=name)
        if value is None:
            return self.is_present.format(name=name)
        if not isinstance(value, tuple):
            return f"{name} {condition.op} {value if isinstance(value, str) else format_number(value)}"
        categories = [_quoted_if(_UNCLEAR_CATEGORY, category) for category in value]
        if len(categories) == 1:
            return f"{name} = {categories[0]}"
        if len(categories) == len(feature.categories) and not _takes_missing(condition):
            return self.is_present.format(name=name)
        return self.one_of.format(name=name, categories=", ".join(categories))


LANGUAGES = {lang: Wording(**catalogue["rules"]) for lang, catalogue in CATALOGUES.items()}
ENGLISH = LANGUAGES["en"]


def wording_for(lang: str) -> Wording:
    if lang not in LANGUAGES:
        raise unknown("language", lang, LANGUAGES, "lang")
    return LANGUAGES[lang]


def name_text(name: str) -> str:
    return _quoted_if(_UNCLEAR_NAME, name)


def outcome_text(prediction: str | float) -> str:
    if isinstance(prediction, str):
        return _quoted_if(_UNCLEAR_OUTCOME, prediction)
    return format_number(prediction)


def formula_text(formula: Formula) -> str:
    names = [_quoted_if(_UNCLEAR_TERM, term.feature) for term in formula.terms]
    return f"{name_text(formula.target)} = {_sum_text(formula, names)}"


def _sum_text(formula: Formula, factors: Iterable[str]) -> str:
    return format_number(formula.intercept) + "".join(
        f" {'-' if term.coefficient < 0 else '+'} {format_number(abs(term.coefficient))} × {factor}"
        for term, factor in zip(formula.terms, factors, strict=True)
    )


def printable(text: str) -> str:
    """The text with line breaks, terminal codes and invisible characters as JSON escapes them."""
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text)


def _takes_missing(condition: Condition) -> bool:
    return condition.or_missing or condition.missing_share > 0


def _only_missing(condition: Condition) -> bool:
    return _takes_missing(condition) and condition.value in (None, ())


def _quoted_if(unclear: re.Pattern[str], text: str) -> str:
    """A user's text that could pass for part of the sentence becomes a JSON string."""
    if text.isprintable() and not unclear.search(text):
        return text
    return printable(json.dumps(text, ensure_ascii=False))
