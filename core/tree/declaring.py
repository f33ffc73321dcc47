"""Checks what is declared of a model: `adverse`, `threshold`, `features` and `outcome_words`.

It reads no rows, so it serves a stored version as it does a training. It loads no kernel.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

from whytree.core.languages import CATALOGUES
from whytree.core.problems import Caveat, InputError, listing, unknown
from whytree.core.table.table import ColumnType
from whytree.core.tree.binding import category_text, number_of
from whytree.core.tree.declarations import SIDES, Declared, Phrase, SideReason
from whytree.core.tree.directions import AS_DIRECTION
from whytree.core.tree.protected import protected_trait
from whytree.core.tree.schema import Feature

_KEYS = tuple(each.name for each in fields(Declared))
_LONGEST_TEXT = 500
_MOST_SPECIAL_CODES = 100
_MOST_ORDERED = 1000


@dataclass(frozen=True)
class Declarations:
    """All but `warnings` are as `Model` has them."""

    adverse: str | None = None
    threshold: float | None = None
    declared: Mapping[str, Declared] = field(default_factory=dict)
    warnings: tuple[Caveat, ...] = ()
    outcome_words: Mapping[str, Phrase] = field(default_factory=dict)


def declare(
    adverse: object,
    threshold: object,
    features: object,
    *,
    classes: Sequence[str],
    types: Mapping[str, ColumnType],
    left_out: Collection[str] = (),
    outcome_words: object = None,
) -> Declarations:
    """`classes` is empty for a regression. `types` has the features, and `left_out` the other columns."""
    adverse_class = _adverse(adverse, classes)
    cut_off = _threshold(threshold, adverse_class)
    if features is None:
        features = {}
    if not isinstance(features, Mapping):
        raise InputError('`features` must be an object by name, as in {"age": {"locked": true}}.', "features")
    declared, warnings = {}, []
    for name, given in features.items():
        if name in types:
            declared[name] = _declared(name, given, types[name])
        elif name in left_out:
            _declared(name, given, None)
            message = f"{name!r} is left out of this training, so what `features` says of it has no effect."
            warnings.append(Caveat("unused_declaration", name, message))
        else:
            raise unknown("feature", name, types, f"features.{name}")
    for name in types if adverse_class is not None else ():
        own = declared.get(name, Declared())
        if trait := trait_of(name, own.label):
            if own.direction in (None, "free") and (features.get(name) or {}).get("locked") is None:
                own = declared[name] = replace(own, locked=True)
            warnings.append(_protected(name, trait, own.locked))
    return Declarations(
        adverse_class, cut_off, declared, tuple(warnings), checked_outcome_words(outcome_words, classes)
    )


def checked_outcome_words(given: object, classes: Sequence[str]) -> dict[str, Phrase]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        example = '{"1": {"en": "declined", "zh": "未通过"}}'
        raise InputError(f"`outcome_words` must be an object by class, as in {example}.", "outcome_words")
    if given and not classes:
        raise InputError(
            "`outcome_words` names classes, and a regression has none. Leave it out.", "outcome_words"
        )
    words: dict[str, Phrase] = {}
    for name, phrase in given.items():
        own = classes[class_index(name, classes, "outcome_words")]
        if own in words:
            raise InputError(f"`outcome_words` names the class {own!r} twice. Keep one.", "outcome_words")
        words[own] = checked_phrase(phrase, f"outcome_words.{name}")
    for lang in CATALOGUES:
        said = Counter(each if isinstance(each, str) else each.get(lang) for each in words.values())
        if twice := [text for text, count in said.items() if text and count > 1]:
            raise InputError(
                f"`outcome_words` calls two classes {twice[0]!r}, so nobody could tell them apart. "
                "Give each its own words.",
                "outcome_words",
            )
    return words


def check_monotone(
    monotone: Mapping[str, str] | str | None,
    types: Mapping[str, ColumnType],
    left_out: Collection[str] = (),
    *,
    lacks_adverse: bool,
    declared: Mapping[str, Declared],
) -> None:
    """`lacks_adverse` says that this is a classification with no `adverse` class."""
    for name, way in monotone.items() if isinstance(monotone, Mapping) else ():
        if name not in types and name not in left_out:
            raise unknown("feature", name, types, "params.monotone")
        if types.get(name) == "category" and way != "free" and not declared.get(name, Declared()).order:
            raise InputError(
                f"{name!r} is a category, which has no more or less. List its values from low to high in "
                f"`features.{name}.order`, or take it out of `monotone`.",
                "params.monotone",
            )
    if monotone and lacks_adverse:
        raise InputError(
            "`monotone` is said of the probability of the `adverse` class. Name that class too.",
            "params.monotone",
        )


def class_index(name: object, classes: Sequence[str], option: str) -> int:
    """A class is named as a category is in a request: 1 and 1.0 both name "1"."""
    try:
        text = category_text(option, name)
    except InputError:
        text = None
    index = None if text is None else Feature(option, "category", tuple(classes)).code_of(text)
    if index is None:
        raise unknown("class", name, classes, option)
    return index


def _adverse(adverse: object, classes: Sequence[str]) -> str | None:
    if adverse is None:
        return None
    if not classes:
        raise InputError(
            "`adverse` names a class, and a regression has none. Leave it out, or train a classification.",
            "adverse",
        )
    return classes[class_index(adverse, classes, "adverse")]


def _threshold(threshold: Any, adverse: str | None) -> float | None:
    if threshold is None:
        return None
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or threshold <= 0 or not threshold <= 1:
        raise InputError(
            f"`threshold` must be a probability above 0 and up to 1, such as 0.3, not {threshold!r:.80}.",
            "threshold",
        )
    if adverse is None:
        raise InputError(
            "`threshold` is a cut-off for the probability of the `adverse` class. Name that class too.",
            "threshold",
        )
    return float(threshold)


def _declared(name: str, given: object, column_type: ColumnType | None) -> Declared:
    where = f"features.{name}"
    if not isinstance(given, Mapping):
        raise InputError(f"Describe {name!r} with an object that has any of {listing(_KEYS)}.", where)
    values: dict[str, Any] = {}
    for key, value in given.items():
        option = f"{where}.{key}"
        if key not in _KEYS:
            raise unknown("declaration", key, _KEYS, option)
        if value is None:
            continue
        if key in ("required", "locked"):
            if not isinstance(value, bool):
                raise InputError(f"`{option}` must be true or false, but it is {value!r:.80}.", option)
        elif key == "direction":
            if not isinstance(value, str) or value not in AS_DIRECTION:
                raise unknown("direction", value, AS_DIRECTION, option)
            if column_type == "category" and value != "free" and given.get("order") is None:
                raise InputError(
                    f"{name!r} is a category, which has no up or down. List its values from low to high in "
                    "`order`; or use `locked`, not `direction`.",
                    option,
                )
            value = AS_DIRECTION[value]
        elif key in ("min", "max"):
            value = _limit(name, value, column_type, option)
        elif key == "order":
            value = _order(name, value, column_type, option)
        elif key == "reasons":
            value = _side_reasons(value, option)
        elif key == "special":
            value = _special_codes(value, option)
        elif key == "categories":
            value = _category_words(name, value, column_type, option)
        else:
            value = checked_text(value, option) if key == "code" else checked_phrase(value, option)
        values[key] = value
    if "min" in values and "max" in values and column_type and values["min"] > values["max"]:
        raise InputError(f"The `min` of {name!r} is above its `max`. Swap them.", f"{where}.min")
    return Declared(**values)


def _limit(name: str, given: object, column_type: ColumnType | None, option: str) -> object:
    if column_type == "category":
        raise InputError(
            f"{name!r} is a category, which has no range. Use `required`, or a policy rule.", option
        )
    if column_type is None:
        return given
    try:
        number = number_of(
            Feature(option, column_type), checked_text(given, option) if isinstance(given, str) else given
        )
    except InputError as error:
        raise InputError(error.message, option) from None
    if number != number:
        raise InputError(f"`{option}` must be a {column_type}, or be left out.", option)
    return Feature(name, column_type).to_json(number)


def check_markers(name: str, codes: Collection[str]) -> None:
    """A table's markers of a missing value join a feature's special codes, and so share their limits."""
    if len(codes) > _MOST_SPECIAL_CODES or any(len(code) > _LONGEST_TEXT for code in codes):
        raise InputError(
            f"The table's `missing` markers count as special codes of {name!r}, which may have "
            f"{_MOST_SPECIAL_CODES} in all, of up to {_LONGEST_TEXT} characters each. Upload the table with "
            "fewer or shorter markers, or list fewer codes.",
            f"features.{name}.special",
        )


def _order(name: str, given: object, column_type: ColumnType | None, option: str) -> list[str]:
    if column_type not in (None, "category"):
        raise InputError(f"{name!r} is no category, so it has its own order. Leave `order` out.", option)
    if not isinstance(given, list | tuple) or not 2 <= len(given) <= _MOST_ORDERED:
        raise InputError(
            f'`{option}` must list 2 to {_MOST_ORDERED:,} values from low to high, as in ["A", "B", "C"].',
            option,
        )
    order = [checked_text(category_text(option, each), option) for each in given]
    if twice := [each for each, count in Counter(order).items() if count > 1]:
        raise InputError(f"`{option}` has {listing(twice)} twice. Give each value one place.", option)
    return order


def _side_reasons(given: object, option: str) -> dict[str, SideReason]:
    example = '{"low": {"text": "Income is too low", "code": "R01"}}'
    if not isinstance(given, Mapping):
        raise InputError(f"`{option}` must be an object by side, as in {example}.", option)
    reasons = {}
    for side, reason in given.items():
        where = f"{option}.{side}"
        if side not in SIDES:
            raise unknown("side", side, SIDES, where)
        if not isinstance(reason, Mapping) or not reason or not reason.keys() <= {"text", "code"}:
            raise InputError(f"`{where}` takes a `text`, a `code` or both, as in {example}.", where)
        text, code = reason.get("text"), reason.get("code")
        reasons[side] = SideReason(
            text=None if text is None else checked_phrase(text, f"{where}.text"),
            code=None if code is None else checked_text(code, f"{where}.code"),
        )
    return reasons


def _special_codes(given: object, option: str) -> dict[str, Phrase | None]:
    if not isinstance(given, Mapping | list | tuple) or len(given) > _MOST_SPECIAL_CODES:
        raise InputError(
            f"`{option}` must list up to {_MOST_SPECIAL_CODES} codes, as in [-999], "
            'or say what each means, as in {"-9": "no bureau record"}.',
            option,
        )
    meanings = given.items() if isinstance(given, Mapping) else [(code, None) for code in given]
    return {
        checked_text(category_text(option, code), option): None
        if why is None
        else checked_phrase(why, f"{option}.{code}")
        for code, why in meanings
    }


def _category_words(
    name: str, given: object, column_type: ColumnType | None, option: str
) -> dict[str, Phrase]:
    if column_type not in (None, "category"):
        raise InputError(
            f"{name!r} is no category. Leave `categories` out, or name it in `categorical`.", option
        )
    if not isinstance(given, Mapping):
        raise InputError(f'`{option}` must be an object by category, as in {{"pt": "part-time"}}.', option)
    return {str(category): checked_phrase(words, f"{option}.{category}") for category, words in given.items()}


def checked_phrase(value: object, option: str) -> Phrase:
    if not isinstance(value, Mapping) or not value:
        return checked_text(value, option)
    for language in value:
        if language not in CATALOGUES:
            raise unknown("language", language, CATALOGUES, option)
    return {language: checked_text(text, f"{option}.{language}") for language, text in value.items()}


def checked_text(value: object, option: str) -> str:
    if not isinstance(value, str) or not value.strip() or len(value) > _LONGEST_TEXT or _has_controls(value):
        raise InputError(
            f"`{option}` must be one line of text, of 1 to {_LONGEST_TEXT} characters, not {value!r:.80}.",
            option,
        )
    return value


def _has_controls(text: str) -> bool:
    return any(each < " " or "\x7f" <= each <= "\x9f" or "\ud800" <= each <= "\udfff" for each in text)


def trait_of(name: str, label: Phrase | None) -> str | None:
    labels = [] if label is None else [label] if isinstance(label, str) else label.values()
    return next(filter(None, map(protected_trait, (name, *labels))), None)


def _protected(name: str, trait: str, is_locked: bool) -> Caveat:
    advice = (
        "It is locked, so no one is advised to change it."
        if is_locked
        else "It is declared changeable, so someone may be advised to change it."
    )
    message = (
        f"{name!r} looks like a protected trait ({trait}), and the tree may decide by it. Name it in `audit` "
        f"to keep it from the tree and get outcome rates per group. {advice}"
    )
    return Caveat("protected_trait", name, message)
