"""A version from an exported document, to carry it from one service to another."""

import hashlib
from typing import Any

from marshmallow import ValidationError

from whytree.core.problems import Caveat, InputError
from whytree.core.table.numbers import json_number, parse_number
from whytree.core.tree.declaring import declare, trait_of
from whytree.core.tree.document import from_document, parse
from whytree.core.tree.faults import fault
from whytree.core.tree.model import Model
from whytree.core.tree.points import SCALE_RANGES
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.base.errors import Problem
from whytree.service.base.names import check_name
from whytree.service.context import Service
from whytree.service.registry.catalog import show_version
from whytree.service.registry.provenance import Provenance
from whytree.service.registry.provenance_schemas import ProvenanceSchema
from whytree.service.registry.recipe import Recipe, inherit, keep_judgement
from whytree.service.registry.saving import save_untrained

# Far more than any provenance has, and far less than JSON writers refuse.
_DEEPEST = 20
_BARE = Caveat(
    "no_provenance",
    None,
    "The document held the model alone, so its data, parameters and metrics are unknown. "
    "Evaluate it on a dataset for metrics.",
)


def import_version(
    service: Service, caller: Caller, name: str, content: bytes, idempotency_key: str | None = None
) -> dict[str, Any]:
    caller.require("train", name)
    name = check_name(name, "model")
    claim = Claim(caller.key_id, idempotency_key, ["import", name], hashlib.sha256(content).hexdigest())
    number = claim.once(service.db, lambda: service.in_child(_import, caller.key_id, name, content, claim))
    return show_version(service.db, caller, name, str(number))


def _import(service: Service, key_id: int, name: str, content: bytes, claim: Claim) -> int:
    document = parse(content)
    model = from_document(document)
    source = _checked(document["version"], model) if "version" in document else _of_a_bare_model(model)
    source["settings"]["dataset"] = None
    # The model is what answers, so the settings that are shown and inherited follow it.
    keep_judgement(source["settings"], model.judgement)
    params = source["settings"]["params"]
    params.update({name: each for name, each in _scale(model).items() if name in params})
    return save_untrained(service.db, key_id, name, model, "import", source, claim)


def _checked(given: Any, model: Model) -> Provenance:
    _check_depth(given)
    try:
        source: Provenance = ProvenanceSchema().load(given)
    except ValidationError as error:
        raise Problem.from_messages({"version": error.messages}) from None
    settings = source["settings"]
    recipe = source["settings"] = {**inherit(settings, None), "inherited": settings["inherited"]}
    for key in ("target", "adverse", "threshold"):
        if recipe[key] != getattr(model, key):
            raise fault(f"version.settings.{key}", f"differs from the model's `{key}`. Revise changes both")
    try:
        redeclared = declare(
            model.adverse,
            model.threshold,
            recipe["features"],
            classes=model.classes,
            types={each.name: each.type for each in model.schema.features},
            left_out=recipe["features"],
        ).declared
    except InputError as error:
        raise fault(f"version.settings.{error.field}", f"is bad: {error.message.rstrip('.')}") from None
    if model.outcome_words or recipe.get("outcome_words"):
        recipe["outcome_words"] = dict(model.outcome_words)
    if redeclared != model.declared:
        unused = {
            name: each for name, each in recipe["features"].items() if name not in model.schema.index_of
        }
        recipe["features"] = unused | _features_setting(model)
    return source


def _check_depth(given: Any) -> None:
    level = [given]
    for _ in range(_DEEPEST):
        lists = [
            each.values() if isinstance(each, dict) else each for each in level if type(each) in (dict, list)
        ]
        level = [item for each in lists for item in each]
    if level:
        raise fault("version", "is nested too deeply")


def _of_a_bare_model(model: Model) -> Provenance:
    return {
        "model": None,
        "version": None,
        "created_at": None,
        "data": None,
        "columns": [],
        "settings": _implied_settings(model),
        "facts": {
            "algorithm": None,
            "params": {},
            "metrics": {"training": None, "validation": None},
            "warnings": [_BARE.to_json()],
        },
    }


def _implied_settings(model: Model) -> Recipe:
    """Enough for the next training to shut out the same columns, and to speak of the rest alike."""
    coded = [
        each.name
        for each in model.schema.features
        if each.categories and all(parse_number(category) is not None for category in each.categories)
    ]
    asked = {
        "target": model.target,
        "algorithm": "scorecard" if model.points else "auto",
        "task": model.task,
        "params": _scale(model),
        **({"outcome_words": dict(model.outcome_words)} if model.outcome_words else {}),
        "search": None,
        "keep": [],
        "weight": None,
        "ignore": [name for name in model.schema.other_columns if name != model.target] + _unoffered(model),
        "categorical": coded,
        "adverse": model.adverse,
        "threshold": model.threshold,
        "features": _features_setting(model),
    }
    return inherit(asked, None)


def _scale(model: Model) -> dict[str, Any]:
    odds = model.points.odds if model.points else None
    return {name: json_number(getattr(odds, name)) for name in SCALE_RANGES} if odds else {}


def _unoffered(model: Model) -> list[str]:
    """What only a formula, a rule or a range names. Training keeps a baseline for all the rest."""
    named = model.behind({*model.used, *model.terms, *model.valid_ranges}) if model.baselines else ()
    names = (model.schema.features[index].name for index in named if index not in model.tested)
    return [name for name in names if name not in model.baselines]


def _features_setting(model: Model) -> dict[str, Any]:
    """`"locked": false` opens a feature to advice, so it is kept only where somebody must have said it."""
    return {
        name: {
            key: value
            for key, value in vars(declared).items()
            if value is not None and (key != "locked" or value or trait_of(name, declared.label))
        }
        for name, declared in model.declared.items()
    }
