"""Notices a category whose values look ordered, by their spelling alone, and suggests its `order`."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from whytree.core.problems import Caveat
from whytree.core.tree.model import Model

_Rank = tuple[float, ...]
_Ranks = dict[str, _Rank]

_FEWEST_VALUES = 3  # Two values split alike in either order.
_MOST_VALUES = 60
_GRADE_LETTERS = "abcdefgh"
_GRADE = re.compile(rf"(([{_GRADE_LETTERS}])\2{{0,2}})([1-9+-]?)")

# Each from low to high. Words of one rank have a bar between them.
_SCALES = (
    "none|无,lowest|very low|极低|很低,low|低,lower middle|较低|偏低|中低,"
    "medium|med|mid|middle|moderate|normal|average|中|中等|一般|正常,upper middle|较高|偏高|中高,high|高,"
    "very high|highest|很高|极高,critical|extreme",
    "very poor|very bad|terrible|很差|极差,poor|bad|差|不合格|不及格,below average|较差,"
    "fair|average|standard|ok|一般|中|中等|合格|及格,above average|较好,good|好|良|良好,very good|很好,"
    "great,excellent|优|优秀|极好|非常好,exceptional|outstanding",
    "tiny|very small|微型,small|little|小|小型,medium|mid|中|中型,large|big|大|大型,very large|huge|特大",
    "none|无,mild|minor|轻|轻度|轻微,moderate|中|中度,severe|major|重|重度|严重,critical|危重",
    "never|从不,rarely|seldom|很少,sometimes|occasionally|偶尔|有时,often|frequently|经常,always|总是",
)
_PLACES = [
    {word: place for place, words in enumerate(scale.split(",")) for word in words.split("|")}
    for scale in _SCALES
]

_NUMBER = re.compile(r"((?<![\w.%])-)?(\d+(?:\.\d+)?)(k\b|万|千)?")
_THOUSANDS_MARK = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_MULTIPLES = {"": 1, "k": 1000, "千": 1000, "万": 10_000}
_BELOW = r"\b(?:less than|under|below|up to|or less|or fewer)\b|以下|以内|小于|少于|低于|不足|不满"
_ABOVE = r"\+|\b(?:more than|over|above|at least|or more)\b|以上|大于|多于|高于|超过"
_BETWEEN = r"[-–—~<≤,至到]|\.\.|\bto\b"
_NO_UNIT = re.compile(rf"{_BELOW}|{_ABOVE}|\b(?:x|to|and|from)\b|[至到及]|s\b|[\W_]")


def order_warnings(model: Model) -> list[Caveat]:
    """Only with an adverse class, where a split that skips a grade becomes a reason that makes no sense."""
    found = []
    for index, feature in enumerate(model.schema.features if model.adverse is not None else ()):
        declared = model.declared_of(index)
        if declared.order or not (order := suggested_order(feature.categories)):
            continue
        setting: dict[str, Any] = {"order": order}
        aside = ""
        if odd := [each for each in feature.categories if each not in order]:
            setting["special"] = {**(declared.special or {}), odd[0]: odd[0]}
            aside = f" That counts {odd[0]!r} as missing. If it has a place, put it in `order` instead."
        message = (
            f"The values of {feature.name!r} look ordered, but it has no `order`, so a split may group "
            "values that are far apart. If they are ordered, train again with this in `features`: "
            f"{json.dumps({feature.name: setting}, ensure_ascii=False)}.{aside}"
        )
        found.append(Caveat("looks_ordered", feature.name, message))
    return found


def suggested_order(values: Sequence[str]) -> list[str] | None:
    """The values from low to high, without the one that may have no place; or None."""
    if not _FEWEST_VALUES <= len(values) <= _MOST_VALUES:
        return None
    texts = {each: unicodedata.normalize("NFKC", each).casefold().strip() for each in values}
    readers: tuple[Callable[[Mapping[str, str]], _Ranks], ...] = (_as_grades, _as_ranges, _as_words)
    for read in readers:
        ranks = read(texts)
        if len(set(ranks.values())) >= _FEWEST_VALUES and len(ranks) >= len(values) - 1:
            return sorted(ranks, key=ranks.__getitem__)
    return None


def _as_grades(texts: Mapping[str, str]) -> _Ranks:
    """A to G, A1 to G5, or AAA to B-. Initials and codes skip letters, or leave most of the steps unused."""
    grades = {value: match for value, text in texts.items() if (match := _GRADE.fullmatch(text))}
    letters = "".join(sorted({each[2] for each in grades.values()}))
    steps = [int(each[3]) for each in grades.values() if each[3].isdigit()]
    is_full = not steps or (len(steps) == len(grades) and 2 * len(steps) > len(letters) * max(steps))
    has_other_code = any(len(text) <= 2 and text.isascii() for v, text in texts.items() if v not in grades)
    if len(letters) < 2 or not _GRADE_LETTERS.startswith(letters) or not is_full or has_other_code:
        return {}
    return {
        value: (ord(each[2]), -len(each[1]), int(each[3]) if steps else ("+", "", "-").index(each[3]))
        for value, each in grades.items()
    }


def _as_words(texts: Mapping[str, str]) -> _Ranks:
    words = {value: re.sub(r"[\s_-]+", " ", text) for value, text in texts.items()}
    by_scale: list[_Ranks] = [
        {value: (places[word],) for value, word in words.items() if word in places} for places in _PLACES
    ]
    return max(by_scale, key=len)


def _as_ranges(texts: Mapping[str, str]) -> _Ranks:
    """Ranges of one unit that do not overlap. Codes with a dash in them overlap, or run backwards."""
    ranks: _Ranks = {value: ends for value, text in texts.items() if (ends := _ends(text))}
    units = {_NO_UNIT.sub("", _NUMBER.sub(" ", texts[value])) for value in ranks} - {""}
    ranges = sorted(ranks.values())
    overlap = any(first[1] > second[0] for first, second in pairwise(ranges))
    return {} if overlap or len(units) > 1 or all(low == high for low, high in ranges) else ranks


def _ends(text: str) -> tuple[float, float] | None:
    if not text.startswith(("(", "[")):
        text = _THOUSANDS_MARK.sub("", text)
    found = list(_NUMBER.finditer(text))
    numbers = [float(each[2]) * _MULTIPLES[each[3] or ""] * (-1 if each[1] else 1) for each in found]
    if len(found) == 2:
        is_range = re.search(_BETWEEN, text[found[0].end() : found[1].start()]) and numbers[0] < numbers[1]
        return (numbers[0], numbers[1]) if is_range else None
    if len(found) != 1:
        return None
    [number], before, after = numbers, text[: found[0].start()], text[found[0].end() :]
    if re.search(_BELOW, text) or re.search("[<≤]", before) or re.search("[>≥]", after):
        return -math.inf, number
    if re.search(_ABOVE, text) or re.search("[>≥]", before) or re.search("[<≤]", after):
        return number, math.inf
    return number, number
