"""Checks `derived`, `policy` and `bands`. It reads no rows, so it serves a stored version too."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

from whytree.core.problems import Caveat, InputError, listing, unknown
from whytree.core.table.dates import format_date
from whytree.core.tree.binding import category_text, number_of
from whytree.core.tree.conditions import Condition, Op
from whytree.core.tree.declaring import checked_phrase, checked_text
from whytree.core.tree.firing import can_be_met
from whytree.core.tree.judgement import ACTIONS, Band, Judgement, Rule, terms_of
from whytree.core.tree.points import Odds
from whytree.core.tree.schema import Feature
from whytree.core.tree.score_bands import are_in_points, cut_off_below, lowest_scores

MOST_FORMULAS, MOST_RULES, MOST_CONDITIONS, MOST_BANDS, MOST_VALUES = 100, 200, 20, 50, 1000

_OF_AMOUNTS: dict[str, Op] = {
    "<": "<",
    "<=": "<=",
    ">": ">",
    ">=": ">=",
    "missing": "missing",
    "present": "present",
}
_OF_CATEGORIES: dict[str, Op] = {
    **{"in": "in", "==": "in", "=": "in", "not in": "not in", "!=": "not in"},
    **{"missing": "missing", "present": "present"},
}


@dataclass(frozen=True)
class Checked:
    """`features` has all that the judgement names, derived or not. `threshold` is the model's."""

    judgement: Judgement
    features: Mapping[str, Feature]
    threshold: Any
    warnings: tuple[Caveat, ...]


def check_judgement(
    given: Mapping[str, Any],
    *,
    adverse: object,
    threshold: Any,
    columns: Collection[str],
    feature_of: Callable[[str], Feature],
    odds: Odds | None = None,
) -> Checked:
    """`given` may have `derived`, `policy` and `bands`. `columns` are those that a caller can send.

    `odds` is a scorecard's scale, which bands in points need.
    """
    derived = {} if given.get("derived") is None else given["derived"]
    if not isinstance(derived, Mapping) or len(derived) > MOST_FORMULAS:
        example = '{"ltv": "LOAN / VALUE"}'
        raise InputError(
            f"`derived` must give up to {MOST_FORMULAS} formulas by name, as in {example}.", "derived"
        )
    for name in derived:
        if checked_text(name, "derived") in columns:
            raise InputError(
                f"{name!r} is a column already. Give the formula another name.", f"derived.{name}"
            )
    used: dict[str, Feature] = {}

    def described(name: str) -> Feature:
        return used.get(name) or used.setdefault(name, feature_of(name))

    for name, term in terms_of(derived, columns, described).items():
        used[name] = Feature(name, "date" if term.kind == "date" else "number")
    known = dict.fromkeys((*columns, *derived))
    rules = _items(given, "policy", MOST_RULES, ("name", "when", "action"), ("reason", "code"), adverse)
    policy = tuple(_rule(each, f"policy.{at}", known, described) for at, each in enumerate(rules))
    bands = _bands(
        _items(given, "bands", MOST_BANDS, ("name", "action"), ("from", "from_score"), adverse), odds
    )
    judgement = Judgement(dict(derived), policy, bands)
    if odds and isinstance(threshold, int | float) and threshold > 1:
        raise InputError(
            "`threshold` is a probability. To cut off at a score, leave it out, and give `bands`: one that "
            "accepts, with that score as its `from_score`, and a last one that refuses.",
            "threshold",
        )
    if (cut_off := judgement.first_start("refuse")) is not None and threshold not in (None, cut_off):
        scores = f" (below a score of {odds.highest_score_at(cut_off) + 1})" if odds else ""
        raise InputError(
            f"The first band that refuses starts at {cut_off}{scores}, which is the `threshold`, and not "
            f"{threshold!r:.40}. Move that band, or leave `threshold` out.",
            "threshold",
        )
    if bands and cut_off is None:
        cut_off = _cut_off_without_refusals(judgement, threshold)
    warnings = [each for rule in policy for each in _strangers(rule, used)]
    return Checked(judgement, used, cut_off or threshold, tuple(warnings))


def _cut_off_without_refusals(judgement: Judgement, threshold: Any) -> Any:
    """Somebody who is accepted must never be predicted to be adverse."""
    if (start := judgement.first_start("refer")) is None:
        raise InputError("Every band accepts. Let the last one refer or refuse.", "bands")
    if isinstance(threshold, int | float) and threshold < start:
        raise InputError(
            f"The `threshold` {threshold} is in a band that accepts. Raise it to {start}, or make it null.",
            "threshold",
        )
    return (start or None) if threshold is None else threshold


def read_condition(
    given: object, where: str, known: Collection[str], feature_of: Callable[[str], Feature]
) -> Condition:
    keys = {"feature", "op", "value", "or_missing"}
    if not isinstance(given, Mapping) or not {"feature", "op"} <= given.keys() <= keys:
        example = '{"feature": "age", "op": "<", "value": 18}'
        raise InputError(f"`{where}` must be a condition, as in {example}. It may have `or_missing`.", where)
    name, op, value = given["feature"], given["op"], given.get("value")
    if not isinstance(name, str) or name not in known:
        raise unknown("feature", name, known, f"{where}.feature")
    feature = feature_of(name)
    ops = _OF_CATEGORIES if feature.type == "category" else _OF_AMOUNTS
    if not isinstance(op, str) or op not in ops:
        message = f"{name!r} is a {feature.type}, so `op` must be one of {listing(ops)}, not {op!r:.40}."
        raise InputError(message, f"{where}.op")
    if not isinstance(or_missing := given.get("or_missing", False), bool):
        raise InputError(f"`{where}.or_missing` must be true or false.", f"{where}.or_missing")
    if op in ("missing", "present"):
        if value is not None or (or_missing and op == "present"):
            raise InputError(
                f"{op!r} takes no `value`, and settles blanks itself. Leave the rest out.", where
            )
        return Condition(name, ops[op], None, op == "missing")
    try:
        return Condition(name, ops[op], _compared(feature, value), or_missing)
    except InputError as error:
        raise InputError(f"In `{where}`: {error.message}", f"{where}.value") from None


def _compared(feature: Feature, value: object) -> float | str | tuple[str, ...]:
    if feature.type != "category":
        try:
            number = number_of(Feature(feature.name, feature.type), value)
        except InputError:
            one = "date such as '2024-03-31'" if feature.type == "date" else "finite number such as 21"
            raise InputError(f"{feature.name!r} is compared with one {one}, not {value!r:.80}.") from None
        if math.isnan(number):
            raise InputError(f"Give the `value` that {feature.name!r} is compared with.")
        return format_date(number) if feature.type == "date" else number
    values = value if isinstance(value, list | tuple) else [value]
    if not 0 < len(values) <= MOST_VALUES:
        raise InputError(f"List 1 to {MOST_VALUES:,} categories.")
    texts = [_listed(feature, each) for each in values]
    if codes := [each for each in texts if feature.special_code(each)]:
        raise InputError(f"{listing(codes)} counts as missing. Use the `op` 'missing', or `or_missing`.")
    spelled = (
        text if (code := feature.code_of(text)) is None else feature.categories[code] for text in texts
    )
    return tuple(dict.fromkeys(spelled))


def _listed(feature: Feature, value: object) -> str:
    try:
        text = category_text(feature.name, value)
    except InputError:
        raise InputError(f"{value!r:.80} is no category. List texts or numbers, as in ['a', 'b'].") from None
    if text is None or not text.strip():
        raise InputError("A blank is no category. Leave it out, and use `or_missing` or the `op` 'missing'.")
    return checked_text(text, "value")


def _items(
    given: Mapping[str, Any],
    key: str,
    most: int,
    needed: tuple[str, ...],
    optional: tuple[str, ...],
    adverse: object,
) -> list[Mapping[str, Any]]:
    items = [] if given.get(key) is None else given[key]
    if not isinstance(items, list | tuple) or len(items) > most:
        raise InputError(f"`{key}` must be a list of up to {most} objects, each with {listing(needed)}.", key)
    if items and adverse is None:
        raise InputError(f"`{key}` needs the `adverse` class, which is what a refusal answers. Name it.", key)
    names = set()
    for at, item in enumerate(items):
        if not isinstance(item, Mapping) or not set(needed) <= item.keys() <= {*needed, *optional}:
            also = f", and may have {listing(optional)}" if optional else ""
            raise InputError(f"`{key}.{at}` must have {listing(needed)}{also}.", f"{key}.{at}")
        if (name := checked_text(item["name"], f"{key}.{at}.name")) in names:
            raise InputError(f"`{key}` has {name!r} twice. Give each its own name.", f"{key}.{at}.name")
        names.add(name)
    return list(items)


def _rule(
    given: Mapping[str, Any], where: str, known: Collection[str], feature_of: Callable[[str], Feature]
) -> Rule:
    if given["action"] not in ACTIONS[1:]:
        raise unknown("action", given["action"], ACTIONS[1:], f"{where}.action")
    if not isinstance(when := given["when"], list | tuple) or not 0 < len(when) <= MOST_CONDITIONS:
        raise InputError(f"`{where}.when` must list 1 to {MOST_CONDITIONS} conditions.", f"{where}.when")
    conditions = [
        read_condition(each, f"{where}.when.{at}", known, feature_of) for at, each in enumerate(when)
    ]
    for name in dict.fromkeys(each.feature for each in conditions):
        if not can_be_met([each for each in conditions if each.feature == name], feature_of(name)):
            raise InputError(
                f"The rule {given['name']!r} can never fire: no value of {name!r} meets all its conditions. "
                "They must all hold, so for either one write two rules.",
                f"{where}.when",
            )
    reason, code = given.get("reason"), given.get("code")
    return Rule(
        given["name"],
        tuple(conditions),
        given["action"],
        None if reason is None else checked_phrase(reason, f"{where}.reason"),
        None if code is None else checked_text(code, f"{where}.code"),
    )


def _start(band: Mapping[str, Any], where: str) -> float:
    if "from" not in band:
        raise InputError(
            f"`{where}` must have 'name', 'from', 'action'. In a scorecard, 'from_score' may replace 'from'.",
            where,
        )
    start: Any = band["from"]
    is_number = isinstance(start, Real) and not isinstance(start, bool)
    if not is_number or not 0 <= start <= 1:
        cure = " For a scorecard's points, give `from_score` in its place." if is_number and start > 1 else ""
        raise InputError(
            f"`{where}.from` must be a probability from 0 to 1, such as 0.3.{cure}", f"{where}.from"
        )
    return float(start)


def _bands(given: list[Mapping[str, Any]], odds: Odds | None) -> tuple[Band, ...]:
    scores: list[int] = []
    if not are_in_points(given):
        starts = [_start(each, f"bands.{at}") for at, each in enumerate(given)]
    elif odds is None:
        raise InputError(
            "Only a scorecard has scores for `from_score`. Train with the algorithm 'scorecard', or give "
            "each band `from`, the probability where it starts.",
            "bands",
        )
    else:
        scores = lowest_scores(given)
        starts = [
            0.0,
            *(cut_off_below(odds, each, f"bands.{at}.from_score") for at, each in enumerate(scores)),
        ]
    bands = []
    for at, each in enumerate(given):
        if each["action"] not in ACTIONS:
            raise unknown("action", each["action"], ACTIONS, f"bands.{at}.action")
        bands.append(Band(each["name"], starts[at], each["action"], scores[at] if at < len(scores) else None))
    if bands and (bands[0].start != 0 or bands[0].action == "refuse"):
        where = "have the highest scores" if scores else "start from 0"
        raise InputError(f"The first band must {where}, and accept or refer.", "bands.0")
    for at, (before, band) in enumerate(pairwise(bands), 1):
        if band.start <= before.start or ACTIONS.index(band.action) < ACTIONS.index(before.action):
            order = "falling `from_score`" if scores else "rising `from`"
            raise InputError(
                f"The band {band.name!r} is out of order. List the bands by {order}, first those that "
                "accept, then those that refer, then those that refuse.",
                f"bands.{at}",
            )
    return tuple(bands)


def _strangers(rule: Rule, features: Mapping[str, Feature]) -> list[Caveat]:
    found = []
    for each in rule.when:
        categories = features[each.feature].categories
        if isinstance(each.value, tuple) and (unseen := [one for one in each.value if one not in categories]):
            message = (
                f"The rule {rule.name!r} names {listing(unseen)}, which {each.feature!r} never was in "
                "training. It is matched if a caller sends it, so check the spelling."
            )
            found.append(Caveat("rule_names_unseen_value", each.feature, message))
    return found
