"""Numbers, money and dates as a language writes them. No digit is dropped here."""

import re
import unicodedata
from datetime import datetime
from decimal import Decimal, localcontext
from functools import cache

from babel import Locale, UnknownLocaleError, dates, numbers

from whytree.core.table.numbers import json_number

_DIGITS_OF_ANY_FLOAT = 700


@cache
def locale_of(lang: str) -> Locale | None:
    """None for a language file whose code Babel does not know."""
    try:
        return Locale.parse(lang.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return None


def is_money(unit: str) -> bool:
    """A sign such as `$` or `HK$`, or a code such as `USD`."""
    if re.fullmatch("[A-Z]{3}", unit):
        return numbers.is_currency(unit)
    return bool(re.fullmatch("[A-Z]{0,3}.", unit)) and unicodedata.category(unit[-1]) == "Sc"


def money_text(value: float, unit: str, locale: Locale) -> str:
    """A whole sum has no decimals, and any other has at least its cents."""
    is_code = unit.isalpha()
    cents = 0 if value % 1 == 0 else numbers.get_currency_precision(unit) if is_code else 2
    with localcontext(prec=_DIGITS_OF_ANY_FLOAT):
        digits = numbers.format_decimal(
            Decimal(str(json_number(abs(value)))),
            f"#,##0.{'0' * cents}".rstrip("."),
            locale,
            decimal_quantization=False,
        )
    sign = numbers.get_currency_symbol(unit, locale) if is_code else unit
    pattern = locale.currency_formats["standard"].pattern.partition(";")[0]
    text = re.sub("[#0,.]+", digits, pattern)
    if sign[-1].isalpha():
        text = re.sub(r"¤(?=\d)", "¤ ", text)
    return ("-" if value < 0 else "") + text.replace("¤", sign)


def date_text(iso: str, locale: Locale) -> str:
    day, time = iso[:10], iso[11:]
    try:
        written = dates.format_date(datetime.fromisoformat(day), "long", locale)
    except ValueError:
        return iso
    return f"{written} {time}".rstrip()
