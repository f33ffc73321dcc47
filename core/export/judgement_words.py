"""What the exports say of a model's valid ranges, formulas, policy rules and bands."""

import json
from collections.abc import Iterator

from whytree.core.explain.wording import name_text, outcome_text, printable
from whytree.core.export.scores import band_tops
from whytree.core.export.unanswered import range_of
from whytree.core.languages.documents import IN_ENGLISH, Phrases
from whytree.core.problems import InputError
from whytree.core.table.numbers import format_number
from whytree.core.tree.conditions import Condition
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Bound


def parts_of(model: Model) -> list[str]:
    """The names of those that the model has."""
    parts = {
        "valid ranges": model.valid_ranges,
        "formulas": model.judgement.derived,
        "policy rules": model.judgement.policy,
        "bands": model.judgement.bands,
    }
    return [name for name, part in parts.items() if part]


def refuse_judgement(model: Model, format: str) -> None:
    if parts := parts_of(model):
        raise InputError(
            f"The {format} export cannot carry this model's {_listed(parts)}. "
            "Use the format 'sql', 'python' or 'json', each of which carries all of it.",
            "format",
        )


def not_drawn(model: Model, say: Phrases = IN_ENGLISH) -> list[str]:
    """Lines for a picture's caption."""
    if not (parts := parts_of(model)):
        return []
    lines = [say("Not drawn: this model's {parts}. The text export lists them.", parts=_listed(parts, say))]
    if model.judgement.has_actions:
        lines.append(
            say("They apply on top of the card, so the score's answer may not be the decision.")
            if model.points
            else say("They apply on top of the tree, so a leaf's answer may not be the decision.")
        )
    return lines


def judgement_lines(model: Model) -> Iterator[str]:
    judgement, adverse = model.judgement, outcome_text(model.adverse or "")
    own, measure = ("card", "the score") if model.points else ("tree", f"the probability of {adverse}")
    sections = {
        "Valid ranges. A row outside one gets no answer:": [
            _range(model, index) for index in model.valid_ranges
        ],
        "Formulas:": [f"{name_text(name)} = {printable(text)}" for name, text in judgement.derived.items()],
        f"Policy rules, which apply on top of the {own}. One that refuses makes the answer {adverse}:": [
            f"{name_text(each.name)}: {each.action} if {' and '.join(map(_condition, each.when))}"
            for each in judgement.policy
        ],
        f"Bands, which turn {measure} into an action:": [
            f"{name_text(each.name)}: {each.action} {extent}"
            for each, extent in zip(judgement.bands, _band_extents(model), strict=True)
        ],
    }
    for heading, lines in sections.items():
        if lines:
            yield from ("", heading, *(f"  {line}" for line in lines))


def _band_extents(model: Model) -> Iterator[str]:
    if not model.points:
        yield from (f"from {format_number(each.start)}" for each in model.judgement.bands)
        return
    tops = band_tops(model)
    for at, top in enumerate(tops):
        least = tops[at + 1] + 1 if at + 1 < len(tops) else None
        if least is None:
            yield f"at {top} or less" if at else "at any score"
        elif least > top:
            yield "at no whole score"
        else:
            yield f"from {least} to {top}" if at else f"at {least} or more"


def _listed(parts: list[str], say: Phrases = IN_ENGLISH) -> str:
    *first, last = map(say.form, parts)
    return say(" and ").join(filter(None, [say(", ").join(first), last]))


def _bound(value: Bound) -> str:
    return value if isinstance(value, str) else format_number(value)


def _range(model: Model, index: int) -> str:
    ends = zip(("at least", "at most"), range_of(model, index), strict=True)
    words = " and ".join(f"{side} {_bound(end)}" for side, end in ends if end is not None)
    return f"{name_text(model.schema.features[index].name)}: {words}"


def _condition(condition: Condition) -> str:
    name, value = name_text(condition.feature), condition.value
    if value is None:
        return f"{name} is {condition.op}"
    compared = printable(json.dumps(value, ensure_ascii=False)) if isinstance(value, tuple) else _bound(value)
    test = f"{name} {condition.op} {compared}"
    return f"({test} or is missing)" if condition.or_missing else test
