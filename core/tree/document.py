"""A model as a JSON document, with a format number and a SHA-256. Never a pickle."""

import hashlib
import math
from dataclasses import asdict
from typing import Any

import numpy as np
import orjson

from whytree.core.problems import InputError
from whytree.core.tree.baselines import read_baselines
from whytree.core.tree.declarations import Declared, Spread
from whytree.core.tree.declaring import checked_outcome_words
from whytree.core.tree.directions import Directions
from whytree.core.tree.formulas import Formulas
from whytree.core.tree.judgement import Judgement
from whytree.core.tree.judging import check_judgement
from whytree.core.tree.model import Model
from whytree.core.tree.points import Points
from whytree.core.tree.schema import Feature, Schema
from whytree.core.tree.tree import PRESENCE, Tree
from whytree.core.tree.validation import check_document

# A document has the lowest format that can hold it, so an earlier release reads all that it would get right.
FORMAT = 2

_UNHASHED = ("format", "sha256", "version", "declared", "spreads", "baselines", "directions", "outcome_words")
_LATER_FIELDS = ("special", "order", "reasons", "min", "max")
_ARRAY_TYPES: dict[str, type] = {
    "parent": np.int32,
    "feature": np.int32,
    "threshold": np.float64,
    "missing_branch": np.int32,
    "saw_missing": np.bool_,
    "route_start": np.int64,
    "route_code": np.int32,
    "route_branch": np.int32,
    "samples": np.float64,
    "weight": np.float64,
    "impurity": np.float64,
    "value": np.float64,
}


def to_document(model: Model) -> dict[str, Any]:
    content = _content(model)
    notes = _notes(model)
    parts = (*content["features"], *notes["declared"].values())
    is_later = (
        "directions" in notes
        or "outcome_words" in notes
        or model.points is not None
        or model.judgement != Judgement()
        or any(each.keys() & _LATER_FIELDS or each.get("direction") == "free" for each in parts)
    )
    return {"format": FORMAT if is_later else 1, "sha256": _hash(content), **content, **notes}


def dumps(model: Model) -> bytes:
    return orjson.dumps(to_document(model))


def digest(model: Model) -> str:
    """The SHA-256 of everything that decides an answer."""
    return _hash(_content(model))


def loads(data: bytes | str, *, trusted: bool = False) -> Model:
    """Only a document that this service stored itself may be `trusted`, which skips all but the hash."""
    return from_document(parse(data), trusted=trusted)


def parse(data: bytes | str) -> dict[str, Any]:
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise InputError(f"This is not a whytree model: it is not JSON ({error}).") from None
    if not isinstance(document, dict) or type(document.get("format")) is not int or document["format"] < 1:
        raise InputError("This is not a whytree model: it has no format number. Give an exported version.")
    if document["format"] > FORMAT:
        raise InputError(
            f"The model has the newer format {document['format']}, and this release reads up to {FORMAT}. "
            "Upgrade whytree.",
            "format",
        )
    return document


def from_document(document: dict[str, Any], *, trusted: bool = False) -> Model:
    try:
        content_hash = _hash({key: value for key, value in document.items() if key not in _UNHASHED})
    except orjson.JSONEncodeError:
        raise InputError("This is not a whytree model: it is nested too deeply.") from None
    matches = document.get("sha256") == content_hash
    if not (trusted and matches):
        try:
            check_document(document, _UNHASHED)
        except InputError as error:
            also = "" if matches else " It does not match its SHA-256 either, so it was edited or damaged."
            raise InputError(error.message + also, error.field) from None
    model = _model(document)
    # A JSON library on the way may have written 1.0 as 1, which leaves the model as it was.
    # Valid ranges are declared outside the hash and repeated inside it, so the two have to agree.
    is_in_doubt = not matches or "ranges" in document or model.valid_ranges
    if is_in_doubt and document.get("sha256") != digest(model):
        raise InputError(
            "The model does not match its SHA-256: it was edited or damaged. Export it again.", "sha256"
        )
    return model


def _hash(content: dict[str, Any]) -> str:
    return hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()


def _content(model: Model) -> dict[str, Any]:
    limited = (model.schema.features[index].name for index in model.valid_ranges)
    ranges = {name: [model.declared[name].min, model.declared[name].max] for name in limited}
    return {
        "target": model.target,
        "classes": list(model.classes),
        "adverse": model.adverse,
        "threshold": model.threshold,
        "features": [_fields(feature) for feature in model.schema.features],
        "other_columns": list(model.schema.other_columns),
        "trees": [_tree_content(tree) for tree in model.trees],
        **model.judgement.to_json(),
        **({"ranges": ranges} if ranges else {}),
        **({"points": model.points.to_json()} if model.points else {}),
    }


def _notes(model: Model) -> dict[str, Any]:
    return {
        "declared": {name: _fields(each) for name, each in model.declared.items()},
        "spreads": {name: vars(each) for name, each in model.spreads.items()},
        "baselines": {name: vars(each) for name, each in model.baselines.items()},
        **({} if model.directions == Directions() else {"directions": vars(model.directions)}),
        **({"outcome_words": dict(model.outcome_words)} if model.outcome_words else {}),
    }


def _fields(part: Feature | Declared) -> dict[str, Any]:
    """What format 1 lacked is left out unless it is used, so that a model keeps its hash."""
    return {
        key: value
        for key, value in asdict(part).items()
        if value not in (None, (), {}) or key not in _LATER_FIELDS
    }


def _tree_content(tree: Tree) -> dict[str, Any]:
    content = {name: getattr(tree, name).tolist() for name in _ARRAY_TYPES}
    # JSON has neither NaN nor infinity: such a threshold is null, and presence splits are listed.
    content["threshold"] = [each if math.isfinite(each) else None for each in content["threshold"]]
    content["presence_splits"] = np.flatnonzero(tree.threshold == PRESENCE).tolist()
    if tree.formulas is not None:
        content["formulas"] = {name: array.tolist() for name, array in vars(tree.formulas).items()}
    if tree.observed is not None:
        content["observed"] = tree.observed.tolist()
    return content


def _model(content: dict[str, Any]) -> Model:
    return Model(
        trees=tuple(_tree(each) for each in content["trees"]),
        schema=Schema(tuple(map(_feature, content["features"])), tuple(content["other_columns"])),
        target=content["target"],
        classes=tuple(content["classes"]),
        adverse=content["adverse"],
        threshold=_float(content["threshold"]),
        declared={name: Declared(**each) for name, each in content["declared"].items()},
        spreads={
            name: Spread(each["decimals"], tuple(map(float, each["quantiles"])), tuple(each["commonest"]))
            for name, each in content["spreads"].items()
        },
        baselines=read_baselines(content),
        judgement=_judgement(content),
        points=Points.of_json(content["points"]) if "points" in content else None,
        directions=_directions(**content["directions"]) if "directions" in content else Directions(),
        outcome_words=checked_outcome_words(content.get("outcome_words"), content["classes"]),
    )


def _judgement(content: dict[str, Any]) -> Judgement:
    if not content.keys() & {"derived", "policy", "bands"}:
        return Judgement()
    features = {each["name"]: _feature(each) for each in content["features"]}
    derived = content.get("derived")
    columns = [name for name in features if not (isinstance(derived, dict) and name in derived)]
    checked = check_judgement(
        content,
        adverse=content["adverse"],
        threshold=content["threshold"],
        columns=columns,
        feature_of=features.__getitem__,
        odds=Points.of_json(content["points"]).odds if "points" in content else None,
    )
    is_typed = all(
        name in features and features[name].type == each.type for name, each in checked.features.items()
    )
    if not is_typed or checked.threshold != content["threshold"]:
        raise InputError("The model's formulas or bands do not fit the rest of it. Export it again.")
    return checked.judgement


def _directions(ways: dict[str, str], places: dict[str, list[int]], guards_blanks: bool) -> Directions:
    return Directions(ways, {name: tuple(each) for name, each in places.items()}, guards_blanks)


def _feature(content: dict[str, Any]) -> Feature:
    low, high = _float(content["low"]), _float(content["high"])
    categories, special = tuple(content["categories"]), tuple(content.get("special", ()))
    return Feature(content["name"], content["type"], categories, low, high, special)


def _float(number: float | None) -> float | None:
    return None if number is None else float(number)


def _tree(content: dict[str, Any]) -> Tree:
    arrays: dict[str, Any] = {name: np.array(content[name], dtype) for name, dtype in _ARRAY_TYPES.items()}
    arrays["threshold"][content["presence_splits"]] = PRESENCE
    if "observed" in content:
        arrays["observed"] = np.array(content["observed"], np.float64)
    if "formulas" in content:
        arrays["formulas"] = Formulas(
            **{
                name: np.array(numbers, np.int32 if name == "features" else np.float64)
                for name, numbers in content["formulas"].items()
            }
        )
    return Tree(**arrays)
