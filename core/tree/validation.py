"""Checks a document that came from outside, and names what is wrong. Its trees are `tree_validation`'s."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from whytree.core.problems import InputError
from whytree.core.tree.declarations import MOST_DECIMALS
from whytree.core.tree.declaring import declare
from whytree.core.tree.directions import SIGNS
from whytree.core.tree.faults import check_keys, fault, is_day, is_number, numbers_at
from whytree.core.tree.points import MOST_POINTS, SCALE_RANGES
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree_validation import check_tree

_CONTENT = ("target", "classes", "adverse", "threshold", "features", "other_columns", "trees")
_FEATURE = ("name", "type", "categories", "low", "high")
_BASELINE: dict[str, type] = {"counts": int, "edges": float, "codes": int}


def check_document(document: dict[str, Any], optional: Collection[str]) -> None:
    """What passes is safe to route, explain and export. The hash is left to the caller."""
    check_keys(
        document,
        "",
        (*_CONTENT, "declared", "spreads"),
        (*optional, "derived", "policy", "bands", "ranges", "points"),
    )
    if not isinstance(document["target"], str):
        raise fault("target", "must be a column's name")
    classes = _distinct_texts(document["classes"], "classes")
    _distinct_texts(document["other_columns"], "other_columns")
    listed = [_feature(each, f"features.{at}") for at, each in enumerate(_list(document, "features"))]
    _distinct_texts([each.name for each in listed], "features")
    trees = _list(document, "trees")
    if not trees:
        raise fault("trees", "is empty, and a model needs a tree")
    for at, tree in enumerate(trees):
        check_tree(tree, f"trees.{at}", listed, len(classes), has_points="points" in document)
        if "formulas" in tree and len(trees) > 1:
            raise fault(f"trees.{at}.formulas", "is for a single tree, not a forest")
    if "points" in document:
        _check_points(document["points"], len(classes), trees)
    features = {each.name: each for each in listed}
    _check_declarations(document, features)
    for name, spread in _by_feature(document, "spreads", features).items():
        _check_spread(spread, f"spreads.{name}", features[name])
    if "directions" in document:
        _check_directions(document["directions"], features)
    if "baselines" in document:
        # `read_baselines` sees that each fits its feature.
        for name, baseline in _by_feature(document, "baselines", features).items():
            check_keys(baseline, f"baselines.{name}", _BASELINE)
            for key, kind in _BASELINE.items():
                numbers_at(baseline, key, f"baselines.{name}", kind)


def _list(document: dict[str, Any], key: str) -> list[Any]:
    items = document[key]
    if not isinstance(items, list):
        raise fault(key, "must be a list")
    return items


def _distinct_texts(given: object, where: str) -> list[str]:
    if not isinstance(given, list) or not set(map(type, given)) <= {str}:
        raise fault(where, "must be a list of texts")
    if len(set(given)) < len(given):
        raise fault(where, f"has {Counter(given).most_common(1)[0][0]!r:.80} twice")
    return given


def _feature(given: Any, where: str) -> Feature:
    check_keys(given, where, _FEATURE, ("special",))
    if not isinstance(given["name"], str):
        raise fault(f"{where}.name", "must be a text")
    if given["type"] not in ("number", "category", "date"):
        raise fault(f"{where}.type", "must be number, category or date")
    categories = _distinct_texts(given["categories"], f"{where}.categories")
    if categories and given["type"] != "category":
        raise fault(f"{where}.categories", f"must be empty for a {given['type']}")
    low, high = given["low"], given["high"]
    if low is not None or high is not None:
        if not (is_number(low) and is_number(high) and low <= high):
            raise fault(where, "needs numbers for `low` and `high`, in that order, or null for both")
        if given["type"] == "date" and not (is_day(low) and is_day(high)):
            raise fault(where, "has a `low` or a `high` that is no date")
    special = _distinct_texts(given.get("special", []), f"{where}.special")
    return Feature(**{**given, "categories": tuple(categories), "special": tuple(special)})


def _by_feature(document: dict[str, Any], key: str, features: Collection[str]) -> dict[str, Any]:
    given = document[key]
    if not isinstance(given, dict):
        raise fault(key, "must be an object by feature")
    for name in given:
        if name not in features:
            raise fault(key, f"names {name!r:.80}, which is no feature of the model")
    return given


def _check_declarations(document: dict[str, Any], features: dict[str, Feature]) -> None:
    adverse, classes = document["adverse"], document["classes"]
    if adverse is not None and adverse not in classes:
        raise fault("adverse", f"is {adverse!r:.80}, which is none of the classes")
    declared = _by_feature(document, "declared", features)
    types = {name: each.type for name, each in features.items()}
    try:
        checked = declare(adverse, document["threshold"], declared, classes=classes, types=types).declared
    except InputError as error:
        where = (error.field or "declared").replace("features", "declared", 1)
        raise fault(where, f"is a bad declaration: {error.message.rstrip('.')}") from None
    for name, each in declared.items():
        if each.get("special") != checked[name].special:
            raise fault(f"declared.{name}.special", "must be an object by code")
        for key in ("direction", "order", "reasons", "min", "max"):
            if each.get(key) != getattr(checked[name], key):
                raise fault(f"declared.{name}.{key}", "is not as an export writes it")


def _check_points(given: Any, n_classes: int, trees: list[dict[str, Any]]) -> None:
    check_keys(given, "points", ("base", "odds", "exponent"))
    if type(given["base"]) is not int:
        raise fault("points.base", "must be a whole number")
    if abs(given["base"]) + sum(max(abs(each) for [each] in tree["value"]) for tree in trees) > MOST_POINTS:
        raise fault("points", f"could add up to more than {MOST_POINTS:,}")
    if type(given["exponent"]) is not int or abs(given["exponent"]) > (0 if n_classes else 100):
        raise fault("points.exponent", "must be 0 with classes, and otherwise a whole number within 100 of 0")
    if n_classes not in (0, 2) or (given["odds"] is None) != (n_classes == 0):
        raise fault("points.odds", "must be given with two classes, and be null with none")
    if (odds := given["odds"]) is not None:
        check_keys(odds, "points.odds", ("against", *SCALE_RANGES))
        if type(odds["against"]) is not int or odds["against"] not in (0, 1):
            raise fault("points.odds.against", "must be 0 or 1")
        for key, (low, high) in SCALE_RANGES.items():
            if not (is_number(odds[key]) and low <= odds[key] <= high):
                raise fault(f"points.odds.{key}", f"must be a number from {low:,} to {high:,}")


def _check_directions(given: Any, features: dict[str, Feature]) -> None:
    check_keys(given, "directions", ("ways", "places", "guards_blanks"))
    if not isinstance(given["guards_blanks"], bool):
        raise fault("directions.guards_blanks", "must be true or false")
    for name, way in _by_feature(given, "ways", features).items():
        if not isinstance(way, str) or way not in SIGNS:
            raise fault(f"directions.ways.{name}", "must be increasing, decreasing or free")
    for name in _by_feature(given, "places", features):
        count = len(numbers_at(given["places"], name, "directions.places", int))
        if not count or count != len(features[name].categories):
            raise fault(f"directions.places.{name}", "must have a place for each category")


def _check_spread(spread: Any, where: str, feature: Feature) -> None:
    check_keys(spread, where, ("decimals", "quantiles", "commonest"))
    if type(spread["decimals"]) is not int or not 0 <= spread["decimals"] <= MOST_DECIMALS:
        raise fault(f"{where}.decimals", f"must be a whole number from 0 to {MOST_DECIMALS}")
    quantiles = numbers_at(spread, "quantiles", where)
    if len(quantiles) == 1 or (quantiles[1:] < quantiles[:-1]).any():
        raise fault(f"{where}.quantiles", "must be two or more numbers in ascending order, or none")
    if feature.type == "date" and not is_day(quantiles).all():
        raise fault(f"{where}.quantiles", "has a number that is no date")
    codes = numbers_at(spread, "commonest", where, int)
    if ((codes < 0) | (codes >= len(feature.categories))).any():
        raise fault(f"{where}.commonest", "has a category code out of range")
