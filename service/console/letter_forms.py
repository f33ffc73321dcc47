"""What the forms of letters and letterheads have in common."""

from babel import Locale, UnknownLocaleError
from flask import request

from whytree.core.explain.wording import LANGUAGES
from whytree.service.console.forms import Form
from whytree.service.console.language import current_language
from whytree.service.notices.schemas import IssueOptions, loaded


def letter_language() -> str:
    return loaded(IssueOptions(), {"lang": request.values.get("lang", current_language())})["lang"]


def language_names() -> list[tuple[str, str]]:
    """Each language that letters can be written in, with its name in itself."""
    return [(code, _name_of(code)) for code in LANGUAGES]


def typed_fields(form: Form, prefix: str) -> dict[str, str]:
    names = [name for name in form.values if name.startswith(prefix)]
    return {name.removeprefix(prefix): text for name, text in form.filled(*names).items()}


def _name_of(code: str) -> str:
    try:
        return Locale.parse(code.replace("-", "_")).get_display_name() or code
    except (UnknownLocaleError, ValueError):  # A language file can have any name.
        return code
