"""What things may be called: names, short labels and ids."""

import unicodedata
import uuid

from whytree.core.problems import InputError

LATEST = "latest"
PRODUCTION = "production"


def normal(name: str) -> str:
    """Two spellings of one accent are one name."""
    return unicodedata.normalize("NFC", name)


def check_name(name: str, kind: str, *, field: str | None = None) -> str:
    name = normal(name)
    has_control = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if not 1 <= len(name) <= 64 or has_control or name.startswith(".") or "/" in name or "\\" in name:
        raise InputError(
            f"The {kind}'s name takes 1 to 64 characters, with no slash, control character or leading dot.",
            field or kind,
        )
    return name


def check_alias(name: str) -> str:
    name = check_name(name, "alias")
    if name.isdigit() or name == LATEST:
        raise InputError(
            f"{name!r} would be read as a version. An alias is never all digits, nor {LATEST!r}.", "alias"
        )
    return name


def has_control_character(text: str) -> bool:
    return not text.isprintable() and any(unicodedata.category(letter) == "Cc" for letter in text)


def is_one_line(text: str) -> bool:
    return 1 <= len(text) <= 255 and not has_control_character(text)


def parse_id(text: str) -> uuid.UUID:
    """What is no UUID becomes one that nothing has."""
    try:
        return uuid.UUID(text)
    except ValueError:
        return uuid.UUID(int=0)
