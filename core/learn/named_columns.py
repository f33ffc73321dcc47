"""The columns that formulas, policy rules and valid ranges name, whether or not a tree is offered them.

Web processes import this, so it loads no kernel.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from whytree.core.problems import Caveat, InputError
from whytree.core.table.table import Column, ColumnType
from whytree.core.tree.declarations import UNDECLARED
from whytree.core.tree.declaring import declare
from whytree.core.tree.judgement import Judgement, terms_of
from whytree.core.tree.judging import Checked, check_judgement
from whytree.core.tree.points import Odds
from whytree.core.tree.schema import Feature

JUDGEMENT_KEYS = ("derived", "policy", "bands")
NOTHING_NAMED = Checked(Judgement(), {}, None, ())


def check_named(
    given: Mapping[str, Any],
    columns: Collection[str],
    feature_of: Callable[[str], Feature],
    odds: Odds | None = None,
) -> Checked:
    """`given` has a training's settings. The result's `features` include those with a valid range."""
    derived, target = given.get("derived"), given["target"]
    if isinstance(derived, Mapping) and target in derived:
        raise InputError(f"{target!r} is the target. Give the formula another name.", f"derived.{target}")
    sent = dict.fromkeys(name for name in columns if name != target)
    checked = check_judgement(
        given,
        adverse=given["adverse"],
        threshold=given["threshold"],
        columns=sent,
        feature_of=feature_of,
        odds=odds,
    )
    features = dict(checked.features)
    for name, each in _by_name(given["features"]).items():
        if name in checked.judgement.derived and each.get("special"):
            raise InputError(
                f"{name!r} is worked out, so no code can stand in it. Give `special` to the columns it uses.",
                f"features.{name}.special",
            )
        if name in sent and name not in features and (each.get("min"), each.get("max")) != (None, None):
            features[name] = feature_of(name)
    return replace(checked, features=features)


def _by_name(features: object) -> dict[str, Mapping[str, Any]]:
    """What has another shape is left for `declare` to refuse."""
    given = features.items() if isinstance(features, Mapping) else ()
    return {name: each for name, each in given if isinstance(each, Mapping)}


def described(
    name: str, kind: ColumnType, features: object, markers: Sequence[str], read: Callable[[str], Column]
) -> Feature:
    """A column as training will know it, but for its range. Only a category is read."""
    own = {name: _by_name(features).get(name, {})}
    declared = declare(None, None, own, classes=(), types={name: kind}).declared.get(name, UNDECLARED)
    feature = Feature(
        name, kind, special=tuple(dict.fromkeys((*marker_codes(markers), *(declared.special or ()))))
    )
    if kind != "category":
        return feature
    seen = Feature(name, kind, read(name).as_category().categories)
    names = (*seen.categories, *(each for each in declared.order or () if seen.code_of(each) is None))
    return replace(feature, categories=tuple(each for each in names if feature.special_code(each) is None))


def marker_codes(markers: Iterable[str]) -> tuple[str, ...]:
    """Those of a table's markers of a missing value that can be special codes."""
    return tuple(dict.fromkeys(each.strip() for each in markers if each.strip() and each.isprintable()))


def trait_warnings(
    named: Checked, offered: Collection[str], audit: Collection[str], declared: Iterable[Caveat]
) -> list[Caveat]:
    """`declare`'s warnings, with those on protected traits made true of what can reach the tree."""
    derived = named.judgement.derived
    terms = terms_of(derived, named.features.keys() - derived.keys(), named.features.__getitem__)
    through = {name: name for name in offered}
    for name in reversed(terms):
        if name in through:
            through = dict.fromkeys(terms[name].names(), through[name]) | through
    found = [
        each
        for each in declared
        if each.code != "protected_trait" or (each.feature in through and each.feature not in audit)
    ]
    for name in dict.fromkeys(audit):
        if through.get(name, name) != name:
            message = (
                f"`audit` keeps {name!r} from the tree, but the formula of {through[name]!r} lets it in. "
                f"Take it out of the formula, or name {through[name]!r} in `ignore`."
            )
            found.append(Caveat("audit_reaches_tree", name, message))
    return found
