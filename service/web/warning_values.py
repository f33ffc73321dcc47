"""Gives each warning in a response the `values` that it quotes, as an error has them."""

from functools import lru_cache
from typing import Any

from whytree.service.base.messages import identify


def with_warning_values(body: Any) -> Any:
    """A prediction stays as it is, since it has to equal its record."""
    if not isinstance(body, dict) or "prediction" in body:
        return body
    changed = {}
    for name in "warnings", "limits":
        if isinstance(body.get(name), list):
            changed[name] = [_with_values(each) for each in body[name]]
    for name in "items", "results":
        if isinstance(body.get(name), list):
            changed[name] = [with_warning_values(each) for each in body[name]]
    return body | changed if changed else body


def _with_values(warning: Any) -> Any:
    if isinstance(warning, dict) and isinstance(message := warning.get("message"), str):
        return warning | {"values": _values_in(message)}
    return warning


@lru_cache(maxsize=256)
def _values_in(message: str) -> Any:
    return identify(message)["values"]
