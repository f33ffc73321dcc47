"""How pages spell figures. A threshold or an applicant's value is never rounded: it takes `exact`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any

from babel.units import format_unit
from jinja2 import Environment

from whytree.core.explain.sentences import in_language
from whytree.core.table.numbers import format_number
from whytree.service.console.language import _, current_language
from whytree.service.console.messages import refusal, said
from whytree.service.console.outcome_names import outcome_name

_NONE = "–"
_LONGEST_BRIEF = 10


def amount(number: float | None) -> str:
    return _NONE if number is None else f"{number:,.2f}".removesuffix(".00")


def figure(number: float | None) -> str:
    if number is None:
        return _NONE
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:#.3g}".rstrip(".")


def percent(share: float | None) -> str:
    return _NONE if share is None else f"{share:.1%}"


def exact_percent(share: float) -> str:
    """For a limit that a share is compared with."""
    return f"{Decimal(repr(float(share))).scaleb(2):f}%"


def percent_beside(share: float, limits: Sequence[float]) -> str:
    """With as many digits as keep it on its own side of each limit."""
    for digits in range(3, 16):
        if all((round(share, digits) >= limit) == (share >= limit) for limit in limits):
            return f"{round(share, digits):.{digits - 2}%}"
    return exact_percent(share)


def exact(value: object) -> str:
    return _NONE if value is None else format_number(value) if isinstance(value, float) else str(value)


def outcome_of(value: object, decided: Mapping[str, object]) -> str:
    return outcome_name(value, decided) if isinstance(value, str) else exact(value)


def brief(value: object) -> str:
    """For a quotient, whose digits never end. It rounds down, so a cut-off still refuses its own leaf."""
    if not isinstance(value, float) or len(text := format_number(value)) <= _LONGEST_BRIEF:
        return exact(value)
    short = float(Context(prec=6, rounding=ROUND_FLOOR).create_decimal(repr(value)))
    return text if abs(value) >= 1e6 or short == value else f"≈ {format_number(short)}"


def labelled(name: str, version: Mapping[str, Any]) -> str:
    """A column's label in this version, with its name beside it."""
    label = in_language((version["features"].get(name) or {}).get("label"), current_language())
    return f"{label} ({name})" if label and label != name else name


def spelled(value: object) -> str:
    """Any setting in full. A text that is given by language shows in every language."""
    if isinstance(value, Mapping):
        return "; ".join(
            f"{key}: ({spelled(each)})" if isinstance(each, Mapping) else f"{key}: {spelled(each)}"
            for key, each in value.items()
        )
    if isinstance(value, list | tuple):
        return ", ".join(f"“{each}”" if "," in each else each for each in map(spelled, value))
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return exact(value)


def moment(when: datetime | str | None) -> str:
    if when is None:
        return _NONE
    return f"{datetime.fromisoformat(when) if isinstance(when, str) else when:%Y-%m-%d %H:%M} UTC"


def age(seconds: int) -> str:
    """In whole days, hours or minutes, rounded down: a time limit for a letter is counted in days."""
    unit, size = ("day", 86400) if seconds >= 86400 else ("hour", 3600) if seconds >= 3600 else ("minute", 60)
    return format_unit(seconds // size, f"duration-{unit}", locale=current_language())


def install(jinja: Environment) -> None:
    jinja.trim_blocks = jinja.lstrip_blocks = True
    jinja.filters |= {
        "age": age,
        "amount": amount,
        "figure": figure,
        "percent": percent,
        "percent_beside": percent_beside,
        "exact": exact,
        "exact_percent": exact_percent,
        "outcome_of": outcome_of,
        "brief": brief,
        "labelled": labelled,
        "spelled": spelled,
        "moment": moment,
        "said": said,
        "refusal": refusal,
    }
