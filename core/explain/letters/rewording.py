"""A model in the words of a later revision, wherever those were written for the same thing."""

from collections.abc import Mapping
from dataclasses import replace

from whytree.core.explain.letters.sentences import own_words
from whytree.core.languages import CATALOGUES
from whytree.core.tree.declarations import UNDECLARED, Declared, Phrase, SideReason
from whytree.core.tree.model import Model


def reworded(model: Model, later: Model) -> Model:
    """`later` has the same trees. All that decides an answer, and every code, stays as `model` has it."""
    if later.adverse != model.adverse:
        return model
    same = same_features(model, later)
    cuts_alike = (model.threshold, model.judgement.bands) == (later.threshold, later.judgement.bands)
    declared = dict(model.declared)
    for name in same & later.declared.keys():
        old, new = declared.get(name, UNDECLARED), later.declared[name]
        declared[name] = _with_names(old, new)
        # A reason may quote a limit, and is written for one side of one order.
        if cuts_alike and list(old.order or ()) == list(new.order or ()):
            at, later_at = model.schema.index_of[name], later.schema.index_of[name]
            declared[name] = _with_reasons(declared[name], new, model.sign_of(at) == later.sign_of(later_at))
    reasons = {(rule.name, rule.when, rule.action, rule.code): rule.reason for rule in later.judgement.policy}
    policy = tuple(
        replace(rule, reason=_newer(rule.reason, reasons.get((rule.name, rule.when, rule.action, rule.code))))
        if all(each.feature in same for each in rule.when)
        else rule
        for rule in model.judgement.policy
    )
    return replace(
        model,
        declared=declared,
        judgement=replace(model.judgement, policy=policy),
        outcome_words=_each_newer(model.outcome_words, later.outcome_words),
    )


def same_features(model: Model, later: Model) -> set[str]:
    """Those that both have, but for any that rests on a formula which differs."""
    before, now, features = model.judgement.derived, later.judgement.derived, model.schema.features
    return {
        name
        for name, index in model.schema.index_of.items()
        if name in later.schema.index_of
        and all(before.get(features[at].name) == now.get(features[at].name) for at in model.behind([index]))
    }


def _with_names(old: Declared, new: Declared) -> Declared:
    meanings = new.special or {}
    return replace(
        old,
        label=_newer(old.label, new.label),
        unit=_newer(old.unit, new.unit),
        categories=_each_newer(old.categories or {}, new.categories or {}),
        special={code: _newer(why, meanings.get(code)) for code, why in (old.special or {}).items()},
    )


def _with_reasons(old: Declared, new: Declared, is_same_side: bool) -> Declared:
    reasons = dict(old.reasons or {})
    for side, later in (new.reasons or {}).items():
        own = reasons.get(side, SideReason(text=None, code=None))
        if own["code"] in (None, later["code"]):  # Another code is another reason.
            reasons[side] = SideReason(text=_newer(own["text"], later["text"]), code=own["code"])
    is_same_reason = is_same_side and old.code in (None, new.code)
    return replace(old, reasons=reasons, reason=_newer(old.reason, new.reason if is_same_reason else None))


def _each_newer(old: Mapping[str, Phrase], new: Mapping[str, Phrase]) -> dict[str, Phrase]:
    return {**old, **{key: _newer(old.get(key), phrase) or phrase for key, phrase in new.items()}}


def _newer(old: Phrase | None, new: Phrase | None) -> Phrase | None:
    """A language that the new phrase lacks keeps its words."""
    if not old or not new:
        return new or old
    merged = {lang: text for lang in CATALOGUES if (text := own_words(new, lang) or own_words(old, lang))}
    return merged or new
