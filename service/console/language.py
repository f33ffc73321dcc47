"""The console's words. Pages are written in English, and the gettext catalogue zh.po has their Chinese."""

from importlib.resources import files
from typing import Any, cast

from babel.messages.pofile import read_po
from flask import request
from jinja2 import Environment

COOKIE = "whytree_language"
with (files(__package__) / "zh.po").open("rb") as _file:
    CHINESE = {each.id: str(each.string) for each in read_po(_file, abort_invalid=True) if each.id}


def current_language() -> str:
    chosen = request.cookies.get(COOKIE)
    return chosen if chosen in ("en", "zh") else request.accept_languages.best_match(["en", "zh"], "en")


def _(english: str, **values: object) -> str:
    """For Python. A template's `_` takes the same `%(name)s` gaps, and escapes what fills them."""
    return _translated(english) % values


def _translated(english: str) -> str:
    return (CHINESE.get(english) or english) if current_language() == "zh" else english


def install(jinja: Environment) -> None:
    jinja.add_extension("jinja2.ext.i18n")
    cast(Any, jinja).install_gettext_callables(
        _translated, lambda one, many, count: _translated(one if count == 1 else many), newstyle=True
    )
    jinja.globals["current_language"] = current_language
