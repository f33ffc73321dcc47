"""Whether a letter's advice goes past a limit that its reasons name, which the reader would find puzzling."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from whytree.core.languages import catalogue_for
from whytree.core.table.numbers import format_number, parse_number


def passes_a_limit(
    reasons: list[dict[str, Any]], changes: list[dict[str, Any]], sent: Mapping[str, Any], lang: str
) -> bool:
    """The limits are read from the sentences, since a lender's own wording may name any or none."""
    for reason in reasons:
        name = reason.get("feature") or ""
        old = parse_number(str(sent.get(name)))
        for new in (change["set"].get(name) for change in changes):
            if old is not None and isinstance(new, int | float):
                ends = Decimal(format_number(old)), Decimal(format_number(new))
                if any(_goes_past(*ends, limit) for limit in _figures(reason["text"], lang)):
                    return True
    return False


def _goes_past(old: Decimal, new: Decimal, limit: Decimal) -> bool:
    """One in the last digit is only crossing it."""
    last_digit = min(int(each.as_tuple().exponent) for each in (new, limit))
    return min(old, new) <= limit <= max(old, new) and abs(new - limit) > Decimal(10) ** last_digit


def _figures(text: str, lang: str) -> Iterator[Decimal]:
    language = catalogue_for(lang)["language"]
    thousands, point = (re.escape(language[mark]) for mark in ("thousands", "decimal_point"))
    for sign, whole, part in re.findall(rf"(-\D?)?(\d+(?:{thousands}\d{{3}})*)(?:{point}(\d+))?", text):
        yield Decimal(sign[:1] + "".join(filter(str.isdecimal, whole)) + "." + part.rstrip("0"))
