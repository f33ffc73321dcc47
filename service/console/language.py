"""The console's words. Pages are written in English, and each file in zh/ gives some of it in Chinese."""

import tomllib
from importlib.resources import files
from typing import Any, cast

from flask import request
from jinja2 import Environment

COOKIE = "whytree_language"
CHINESE: dict[str, str] = {
    english: chinese
    for file in sorted((files(__package__) / "zh").iterdir(), key=lambda file: file.name)
    for english, chinese in tomllib.loads(file.read_text(encoding="utf-8")).items()
}


def current_language() -> str:
    chosen = request.cookies.get(COOKIE)
    return chosen if chosen in ("en", "zh") else request.accept_languages.best_match(["en", "zh"], "en")


def _(english: str, **values: object) -> str:
    """For Python. A template's `_` takes the same `%(name)s` gaps, and escapes what fills them."""
    return _translated(english) % values


def _translated(english: str) -> str:
    return CHINESE.get(english, english) if current_language() == "zh" else english


def install(jinja: Environment) -> None:
    jinja.add_extension("jinja2.ext.i18n")
    cast(Any, jinja).install_gettext_callables(
        _translated, lambda one, many, count: _translated(one if count == 1 else many), newstyle=True
    )
    jinja.globals["current_language"] = current_language
