"""How two models differ in their formulas, policy rules, bands and valid ranges."""

import json
from collections.abc import Iterator
from typing import Any

from whytree.core.explain.sentences import in_language
from whytree.core.tree.conditions import Condition
from whytree.core.tree.judgement import Rule
from whytree.core.tree.model import Model

_PARTS = ("derived", "policy", "bands", "ranges")


def judgement_changes(old: Model, new: Model, lang: str) -> list[dict[str, Any]]:
    """Matched by name. A side that lacks one has None."""
    before, after = (
        {(part, name): (value, text) for part, name, value, text in _entries(each, lang)}
        for each in (old, new)
    )
    changes = []
    for part, name in sorted(before | after, key=lambda key: _PARTS.index(key[0])):
        (was, was_text), (now, now_text) = (side.get((part, name), (None, None)) for side in (before, after))
        if was != now:
            texts = {"from_text": was_text, "to_text": now_text}
            changes.append({"part": part, "name": name, "from": was, "to": now} | texts)
    return changes


def redefined(old: Model, new: Model) -> list[str]:
    """The names that a tree rests on, and that stand for another value in the other model."""
    names = dict.fromkeys(
        model.schema.features[index].name for model in (old, new) for index in model.behind(model.tested)
    )
    return [
        name
        for name in names
        if name in old.schema.index_of
        and name in new.schema.index_of
        and old.judgement.derived.get(name) != new.judgement.derived.get(name)
    ]


def _entries(model: Model, lang: str) -> Iterator[tuple[str, str, Any, str]]:
    for name, formula in model.judgement.derived.items():
        yield "derived", name, formula, formula
    for rule in model.judgement.policy:
        yield "policy", rule.name, rule.to_json(), _rule_text(rule, lang)
    for band in model.judgement.bands:
        yield "bands", band.name, band.to_json(), f">= {band.start} → {band.action}"
    for name, declared in model.declared.items():
        ends = ((">=", declared.min), ("<=", declared.max))
        if text := ", ".join(f"{op} {end}" for op, end in ends if end is not None):
            yield "ranges", name, {"min": declared.min, "max": declared.max}, text


def _rule_text(rule: Rule, lang: str) -> str:
    said = ": ".join(filter(None, (rule.code, in_language(rule.reason, lang))))
    return f"{' & '.join(map(_as_written, rule.when))} → {rule.action}" + (f" ({said})" if said else "")


def _as_written(condition: Condition) -> str:
    if condition.value is None:
        return f"{condition.feature} {condition.op}"
    text = (
        f"{condition.feature} {condition.op} {json.dumps(condition.to_json()['value'], ensure_ascii=False)}"
    )
    return f"({text} | missing)" if condition.or_missing else text
