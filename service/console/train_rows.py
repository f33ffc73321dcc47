"""The training form's policy rules and bands, whose controls are named as on the Revise page."""

from collections.abc import Mapping
from typing import Any

from whytree.service.console.field_texts import as_listed, reworded, text_of
from whytree.service.console.filters import exact
from whytree.service.console.revise_fields import Row, band_in, condition_in, draft_of_fields, fields_of
from whytree.service.registry.recipe import Recipe

LISTS = ("policy", "bands")
ROW_PREFIXES = ("policy.", "bands.")


def rows_in(fields: Mapping[str, str]) -> Row:
    return draft_of_fields({name: text for name, text in fields.items() if name.startswith(ROW_PREFIXES)})


def row_fields(rows: Row) -> dict[str, str]:
    """Numbered from 0, as the page draws them."""
    return dict(fields_of({kind: rows[kind] for kind in LISTS}))


def rows_of(recipe: Recipe) -> Row:
    bands = recipe.get("bands") or []
    start = "from_score" if any("from_score" in band for band in bands) else "from"
    return {
        "policy": [
            {
                **{"name": rule["name"], "was": rule["name"], "action": rule["action"]},
                **{"reason": text_of(rule.get("reason")), "code": rule.get("code") or ""},
                "when": [_condition_row(each) for each in rule["when"]],
            }
            for rule in recipe.get("policy") or []
        ],
        "bands": [
            {"name": band["name"], start: _text(band.get(start)), "action": band["action"]} for band in bands
        ],
    }


def judgement_in(fields: Mapping[str, str], source: Recipe) -> dict[str, Any]:
    """As a training takes it. A rule of `source` keeps its reason in the other language."""
    rows = rows_in(fields)
    reasons = {rule["name"]: rule.get("reason") for rule in source.get("policy") or []}
    policy = [
        {
            "name": row["name"],
            "when": [condition_in(each) for each in row["when"]],
            "action": row["action"],
            "reason": reworded(reasons.get(row["was"]), row["reason"]),
            "code": row["code"].strip() or None,
        }
        for row in rows["policy"]
    ]
    bands = [band_in(row, is_alone=len(rows["bands"]) == 1) for row in rows["bands"]]
    return {"policy": policy or None, "bands": bands or None}


def _text(value: object) -> str:
    return "" if value is None else exact(value)


def _condition_row(condition: Mapping[str, Any]) -> Row:
    value = condition.get("value")
    return {
        "feature": condition["feature"],
        "op": condition["op"],
        "value": as_listed(value) if isinstance(value, list) else _text(value),
        "or_missing": "yes" if condition.get("or_missing") and condition["op"] != "missing" else "",
    }
