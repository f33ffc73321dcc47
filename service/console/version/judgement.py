"""A version's formulas, valid ranges, policy rules and bands, beside what each came to when scored."""

from typing import Any

from whytree.core.explain.sentences import in_language
from whytree.core.tree.faults import is_number
from whytree.core.tree.judgement import ACTIONS
from whytree.core.tree.model import Model
from whytree.service.console.revise_fields import condition_row
from whytree.service.console.scorecard import scores_of_bands

_TABLES = {"bands": "name", "policy": "name", "actions": "action"}


def judgement_panel(model: Model, version: dict[str, Any], lang: str) -> dict[str, Any]:
    judgement = model.judgement
    tested = {model.schema.features[index].name for index in model.behind(model.tested)}
    part, figures = _figures(version)
    ends = [each.start for each in judgement.bands[1:]]
    return {
        "part": part,
        "formulas": [(name, formula, name in tested) for name, formula in judgement.derived.items()],
        "ranges": [
            (name, each) for name, each in model.declared.items() if (each.min, each.max) != (None, None)
        ],
        "policy": [
            (
                rule,
                map(condition_row, rule.when),
                in_language(rule.reason, lang),
                figures["policy"].get(rule.name),
            )
            for rule in judgement.policy
        ],
        "bands": [
            (band, end, figures["bands"].get(band.name))
            for band, end in zip(judgement.bands, [*ends, None], strict=False)
        ],
        "scores": scores_of_bands(model),
        "actions": [(each, figures["actions"][each]) for each in ACTIONS if each in figures["actions"]],
    }


def _figures(version: dict[str, Any]) -> tuple[str | None, dict[str, dict[str, Any]]]:
    """From the rows that say most about new cases. An import's misfits are left out."""
    for part in ("validation", "out_of_bag", "training"):
        scores = version["metrics"].get(part) or {}
        found = {table: _by_name(scores.get(table), key) for table, key in _TABLES.items()}
        if any(found.values()):
            return part, found
    return None, {table: {} for table in _TABLES}


def _by_name(table: object, key: str) -> dict[str, Any]:
    return {
        str(each.get(key)): each
        for each in (table if isinstance(table, list) else [])
        if isinstance(each, dict)
        and is_number(each.get("share"))
        and (each.get("bad_rate", "") is None or is_number(each.get("bad_rate")))
    }
