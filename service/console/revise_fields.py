"""Between the revise form's rows of text and the changes that `revise` takes.

A row's controls share a prefix, as in `policy.0.name` and `policy.0.when.1.op`.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from whytree.core.problems import InputError
from whytree.core.tree.conditions import Condition
from whytree.core.tree.model import Model
from whytree.service.console.field_texts import (
    advice_in,
    advice_of,
    as_listed,
    listed,
    number_in,
    outcome_fields,
    outcomes_in,
    reworded,
    text_of,
)
from whytree.service.console.filters import exact
from whytree.service.console.language import _
from whytree.service.console.scorecard import scores_of_bands
from whytree.service.console.typed_numbers import plain_number

Row = dict[str, Any]
Features = Mapping[str, Mapping[str, Any]]

_PHRASES = ("label", "unit", "reason", "code")
_CONTROLS = {
    "wording": ("feature", *_PHRASES, "change"),
    "derived": ("name", "formula", "label"),
    "ranges": ("feature", "min", "max"),
    "policy": ("name", "action", "reason", "code", "was"),
    "when": ("feature", "op", "value", "or_missing"),
    "bands": ("name", "from", "action"),
}
_IN_POINTS = ("name", "from_score", "action")  # A scorecard's band.
_LISTS = ("derived", "ranges", "policy", "bands", "wording")
_NEVER_BLANK = ("action", "op", "was")
_ENDS = ("min", "max")


def draft_of_version(model: Model, features: Features) -> Row:
    """`features` is as the version's settings have it, without what was inferred."""
    judgement = model.judgement
    starts = [{"from_score": _text(lowest)} for lowest, _highest in scores_of_bands(model)] or [
        {"from": _text(each.start)} for each in judgement.bands
    ]
    return {
        **outcome_fields(model.outcome_words),
        "adverse": model.adverse or "",
        "threshold": "" if judgement.first_start("refuse") else _text(model.threshold),
        "derived": [
            {"name": name, "formula": formula, "label": text_of((features.get(name) or {}).get("label"))}
            for name, formula in judgement.derived.items()
        ],
        "wording": [
            {"feature": name, **shown}
            for name, declared in features.items()
            if name not in judgement.derived and any((shown := _wording(declared or {})).values())
        ],
        "ranges": [
            {"feature": name, "min": _text(each.min), "max": _text(each.max)}
            for name, each in model.declared.items()
            if (each.min, each.max) != (None, None)
        ],
        "policy": [
            {
                **{"name": rule.name, "was": rule.name, "action": rule.action},
                **{"reason": text_of(rule.reason), "code": rule.code or ""},
                "when": [condition_row(each) for each in rule.when],
            }
            for rule in judgement.policy
        ],
        "bands": [
            {"name": each.name, **start, "action": each.action}
            for each, start in zip(judgement.bands, starts, strict=True)
        ],
    }


def condition_row(condition: Condition) -> Row:
    value = condition.value
    return {
        "feature": condition.feature,
        "op": condition.op,
        "value": as_listed(value) if isinstance(value, tuple) else _text(value),
        "or_missing": "yes" if condition.or_missing and condition.op != "missing" else "",
    }


def draft_of_fields(fields: Mapping[str, str]) -> Row:
    """Rows keep the order in which they were sent, whatever their numbers. An empty one is dropped."""
    alone = {name: fields.get(name, "") for name in ("adverse", "threshold")}
    return alone | outcome_fields(outcomes_in(fields)) | {kind: _rows(fields, kind) for kind in _LISTS}


def fields_of(draft: Row, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in draft.items():
        if isinstance(value, list):
            for at, row in enumerate(value):
                yield from fields_of(row, f"{prefix}{name}.{at}.")
        else:
            yield prefix + name, value


def mistakes_in(draft: Row) -> Iterator[tuple[str, str]]:
    """Those that would be lost in making the changes, or be worded for someone who writes JSON."""
    needed = ("name", "formula", "feature", "from")
    for control, text in fields_of(draft):
        if control.rpartition(".")[2] in needed and not text.strip():
            yield control, _("Fill this in, or remove the row.")
    for kind, key in ("derived", "name"), ("ranges", "feature"), ("wording", "feature"):
        seen = set()
        for at, row in enumerate(draft.get(kind, ())):
            if row[key] and row[key] in seen:
                yield f"{kind}.{at}.{key}", _("%(name)s is here twice. Keep one.", name=row[key])
            seen.add(row[key])
    for at, row in enumerate(draft["bands"]):
        is_last = at == len(draft["bands"]) - 1
        if "from_score" in row and bool(row["from_score"].strip()) == is_last:
            open_ended = _("The last band takes all the lower scores. Leave this empty, or add a band below.")
            yield f"bands.{at}.from_score", open_ended if is_last else _("Fill this in, or remove the row.")
    for at, rule in enumerate(draft["policy"]):
        if not rule["when"]:
            yield f"policy.{at}.when", _("A rule needs at least one condition.")


def changes_of(draft: Row, model: Model, features: Features) -> dict[str, Any]:
    """Only what differs from the version."""
    before, now = (_settings(each, model, features) for each in (draft_of_version(model, features), draft))
    changes = {name: value for name, value in now.items() if value != before[name]}
    if not changes:
        raise InputError(_("Nothing differs from this version, so there is nothing to save."))
    is_by_bands = before["threshold"] is None or any(each["action"] == "refuse" for each in now["bands"])
    if is_by_bands and changes.keys() & {"bands", "adverse"}:
        changes.setdefault("threshold", None)  # The old one gives way to the bands.
    return changes


def control_of(field: str | None, draft: Row) -> str | None:
    """The control to mark for a field that `revise` names."""
    for at, row in enumerate(draft["derived"]):
        if field == f"derived.{row['name']}":
            return f"derived.{at}.formula"
        if field == f"features.{row['name']}.label":
            return f"derived.{at}.label"
    for at, row in enumerate(draft["ranges"]):
        for ending, key in ("", "feature"), (".min", "min"), (".max", "max"):
            if field == f"features.{row['feature']}{ending}":
                return f"ranges.{at}.{key}"
    for at, row in enumerate(draft.get("wording", ())):
        endings = {"": "feature", ".locked": "change", ".direction": "change"}
        for ending, key in (endings | {f".{key}": key for key in _PHRASES}).items():
            if field == f"features.{row['feature']}{ending}":
                return f"wording.{at}.{key}"
    controls = dict(fields_of(draft))
    likely = (f"{field}.{key}" for key in ("from", "from_score", "value"))
    return next((each for each in likely if each in controls), field)


def _text(value: object) -> str:
    return "" if value is None else exact(value)


def _rows(fields: Mapping[str, str], kind: str) -> list[Row]:
    by_number: dict[str, dict[str, str]] = {}
    for control, text in fields.items():
        if control.startswith(f"{kind}."):
            number, _dot, rest = control.removeprefix(f"{kind}.").partition(".")
            by_number.setdefault(number, {})[rest] = text
    rows: list[Row] = [
        {
            key: own.get(key, "")
            for key in (_IN_POINTS if kind == "bands" and "from_score" in own else _CONTROLS[kind])
        }
        | ({"when": _rows(own, "when")} if kind == "policy" else {})
        for own in by_number.values()
    ]
    return [row for row in rows if any(value for key, value in row.items() if key not in _NEVER_BLANK)]


def _settings(draft: Row, model: Model, features: Features) -> dict[str, Any]:
    reasons = {rule.name: rule.reason for rule in model.judgement.policy}
    derived = {row["name"]: row["formula"] for row in draft["derived"]}
    return {
        "adverse": draft["adverse"] or None,
        "threshold": plain_number(draft["threshold"], is_share=True) or None,
        "outcome_words": outcomes_in(draft),
        "derived": derived,
        "features": _features(draft, model, features),
        "policy": [
            {
                "name": row["name"],
                "when": [condition_in(each) for each in row["when"]],
                "action": row["action"],
                "reason": reworded(reasons.get(row["was"]), row["reason"]),
                "code": row["code"].strip() or None,
            }
            for row in draft["policy"]
        ],
        "bands": [band_in(row, is_alone=len(draft["bands"]) == 1) for row in draft["bands"]],
    }


def band_in(row: Row, *, is_alone: bool) -> dict[str, Any]:
    band = {"name": row["name"], "action": row["action"]}
    if "from_score" not in row:
        return band | {"from": number_in(row["from"], is_share=True)}
    if row["from_score"].strip():
        return band | {"from_score": number_in(row["from_score"])}
    return band | {"from": 0} if is_alone else band


def condition_in(row: Row) -> dict[str, Any]:
    value = listed(row["value"]) if row["op"] in ("in", "not in") else plain_number(row["value"]) or None
    return {**row, "value": value, "or_missing": bool(row["or_missing"])}


def _features(draft: Row, model: Model, features: Features) -> dict[str, Any]:
    """What the form has no control for stays, such as the range of a column that was left out."""
    gone = model.judgement.derived.keys() - {row["name"] for row in draft["derived"]}
    declared = {name: dict(each or {}) for name, each in features.items() if name not in gone}
    for name in declared.keys() & model.declared.keys():
        declared[name] |= dict.fromkeys(_ENDS)
    for row in draft["ranges"]:
        declared.setdefault(row["feature"], {}).update({end: number_in(row[end]) for end in _ENDS})
    for row in draft["derived"]:
        own = declared.setdefault(row["name"], {})
        own["label"] = reworded(own.get("label"), row["label"])
    _reword(declared, draft)
    kept = {
        name: {key: value for key, value in each.items() if value not in (None, "")}
        for name, each in declared.items()
    }
    return {name: each for name, each in kept.items() if each}


def _wording(declared: Mapping[str, Any]) -> Row:
    return {key: text_of(declared.get(key)) for key in _PHRASES} | {"change": advice_of(declared)}


def _reword(declared: dict[str, Row], draft: Row) -> None:
    """A removed row clears its words. A formula opens with no row, so there a blank is no change."""
    typed = {row["feature"]: row for row in draft["wording"]}
    formulas = {row["name"] for row in draft["derived"]}
    for name in declared | typed:
        own = declared.setdefault(name, {})
        for key, shown in _wording(own).items():
            text = typed.get(name, {}).get(key, "")
            if text != shown and (text or name not in formulas):
                own |= advice_in(text) if key == "change" else {key: reworded(own.get(key), text)}
