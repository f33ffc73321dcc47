"""A form takes a number as the pages print it."""

import re
import unicodedata
from decimal import Decimal

from whytree.core.problems import InputError
from whytree.service.console.language import _

_GROUPED = r"[1-9][0-9]{0,2}(?:,[0-9]{3})+"
_PRINTED = re.compile(rf"(?:≈ ?)?([+-]?(?:(?:{_GROUPED}|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+)) ?(%?)")


def plain_number(text: str, *, is_share: bool = False) -> str:
    """`89,634` becomes `89634` and, in a share, `48%` becomes `0.48`. Other text stays, to be refused.

    In a column's value `48%` could mean 48 or 0.48, and `1,5` is no grouping, so neither is guessed at.
    """
    found = _PRINTED.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").strip())
    if not found or (found[2] and not is_share):
        return text.strip()
    digits = found[1].replace(",", "")
    return f"{Decimal(f'{digits}e-2'):f}" if found[2] else digits


def plain_numbers(typed: dict[str, str], *names: str, is_share: bool = False) -> dict[str, str]:
    """The same for the named controls, of those that were filled in."""
    return typed | {name: plain_number(typed[name], is_share=is_share) for name in names if name in typed}


def plain_list(text: str, control: str) -> str:
    """Numbers with commas between them, as in `25,000, 40,500`. A bare `1,500` could be one or two."""
    if '"' in text or text.lstrip().startswith("["):  # JSON, or the user's own names.
        return text
    items = re.split(r", +|，", text.strip())
    if len(items) == 1 and not re.search(",0[0-9]", text):
        if found := re.search(rf"(?<![\w.]){_GROUPED}(?![0-9])", text):
            readings = {"one": found[0].replace(",", ""), "several": found[0].replace(",", ", ")}
            message = _(
                "%(typed)s can be read in two ways. Write %(one)s for one number, or %(several)s for a list.",
                typed=found[0],
                **readings,
            )
            raise InputError(message, control)
        return text
    return ", ".join(map(plain_number, items))
