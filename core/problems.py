"""How the engine says that input is wrong, or right but worth a second look."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

_MOST_LISTED = 20


class InputError(ValueError):
    """Bad input. The message names the cause and the cure; `field` says where it came in."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message, field)
        self.message = message
        self.field = field

    def __str__(self) -> str:
        return self.message


class LimitError(InputError):
    """Input that is past a stated limit of size."""


@dataclass(frozen=True)
class Caveat:
    """A warning that travels with a dataset, a version or an answer."""

    code: str
    feature: str | None
    message: str

    def to_json(self) -> dict[str, str | None]:
        return {"code": self.code, "feature": self.feature, "message": self.message}


def nearest(name: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `name` most likely was meant to be."""
    by_folded = {choice.casefold()[:200]: choice for choice in choices}
    matches = get_close_matches(name.casefold()[:200], by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def listing(choices: Iterable[object]) -> str:
    """The choices, quoted, cut short if they are many."""
    shown = [repr(choice) for choice in choices]
    more = f" and {len(shown) - _MOST_LISTED} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more


def unknown(what: str, name: object, choices: Iterable[str], field: str | None) -> InputError:
    """The error for a name that is none of the choices."""
    choices = list(choices)
    guess = nearest(str(name), choices)
    hint = f" Did you mean {guess!r}?" if guess else ""
    return InputError(f"There is no {what} {name!r}.{hint} Choose from {listing(choices)}.", field)
