"""What a letter must have before it is issued.

The US template follows 12 CFR 1002.9(a)(2), and section 615(a) of the FCRA, which is 15 U.S.C. 1681m(a).
"""

from typing import Any

ADDRESSEE = ("name", "address")
_BUREAU = ("bureau_address", "bureau_phone")
_SCORE = ("score_date", "score_range", "score_factors")
US_FIELDS = ("bureau", *_BUREAU, "score", *_SCORE, "score_source")
# These speak of a refusal, so only the US template's adverse letter prints them.
STATUTORY = ("ecoa", "fcra", "score")


def is_used(fields: dict[str, str], name: str) -> bool:
    """That no report or score was used must be said, with "none", so that it cannot be forgotten."""
    return fields.get(name, "").lower() != "none"


def us_fields(fields: dict[str, str], adverse: bool) -> dict[str, bool]:
    """Each field of the US template, and whether this letter requires it."""
    required = list(ADDRESSEE)
    if adverse:
        required.append("bureau")
        if is_used(fields, "bureau"):
            required += [*_BUREAU, "score", *(_SCORE if is_used(fields, "score") else ())]
    return {name: name in required for name in (*ADDRESSEE, *(US_FIELDS if adverse else ()))}


def missing_parts(content: dict[str, Any], wanted: dict[str, bool]) -> list[str]:
    head, fields = content["letterhead"], content["fields"]
    missing = [f"fields.{name}" for name, required in wanted.items() if required and not fields.get(name)]
    if head["template"] != "us":
        return missing
    parts = {"letterhead.sender": head["sender"], "letterhead.address": head["address"]}
    if content["adverse"]:
        parts["letterhead.agency"] = head["agency"]
        for name in ("ecoa", "fcra") if is_used(fields, "bureau") else ("ecoa",):
            parts[f"letterhead.paragraphs.{name}"] = head["paragraphs"].get(name)
        parts["reasons"] = content["reasons"]
    return [name for name, given in parts.items() if not given] + missing
