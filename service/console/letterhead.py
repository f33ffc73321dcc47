"""A model's letterhead, with each text in each language."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from flask import render_template, url_for
from flask.typing import ResponseReturnValue

from whytree.core.explain.wording import LANGUAGES
from whytree.core.problems import InputError
from whytree.service.access.guard import current_caller
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages, go_to
from whytree.service.console.language import _
from whytree.service.console.letter_forms import language_names, typed_fields
from whytree.service.notices.letterheads import set_letterhead, show_letterhead
from whytree.service.notices.requirements import STATUTORY
from whytree.service.notices.schemas import LETTERHEAD_TEXTS
from whytree.service.web.current import current_service

pages = Pages("letterhead", __name__)


@pages.get("/console/models/<model>/letterhead")
@pages.needs("read", "review", "promote")
def show(model: str) -> ResponseReturnValue:
    kept = show_letterhead(current_service().db, current_caller(), model)
    texts = {name: kept[name] for name in LETTERHEAD_TEXTS}
    texts |= {f"paragraphs.{name}": text for name, text in kept["paragraphs"].items()}
    values = {
        f"{name}.{lang}": text.get(lang, "") if isinstance(text, dict) else text or ""
        for name, text in texts.items()
        for lang in LANGUAGES
    }
    return _page(model, Form(values | {name: kept[name] for name in ("time_zone", "template")}))


@pages.post("/console/models/<model>/letterhead")
@pages.needs("review", "promote")
def save(model: str) -> ResponseReturnValue:
    form = Form()
    with form.catching():
        set_letterhead(current_service().db, current_caller(), model, _typed(form))
        return go_to(url_for(".show", model=model, saved="yes"))
    return _page(model, form)


def _typed(form: Form) -> dict[str, Any]:
    paragraphs = {name: _text(form, f"paragraphs.{name}") for name in _paragraph_names(form)}
    if added := _text(form, "added"):
        name = form.values.get("added_name", "").strip()
        if not name or paragraphs.get(name):
            raise InputError(_("Give the new paragraph a name that no other has."), "added_name")
        paragraphs[name] = added
    return {
        **{name: _text(form, name) for name in LETTERHEAD_TEXTS},
        **{name: text.strip() for name, text in form.filled("time_zone", "template").items()},
        "paragraphs": paragraphs,
    }


def _text(form: Form, name: str) -> str | dict[str, str] | None:
    """A text that is the same in every language stays one text, which a language added later has too."""
    texts = typed_fields(form, f"{name}.")
    if texts.keys() == set(LANGUAGES) and len(set(texts.values())) == 1:
        return texts.popitem()[1]
    return texts or None


def _paragraph_names(form: Form) -> list[str]:
    return list(dict.fromkeys(name.split(".")[1] for name in form.values if name.startswith("paragraphs.")))


def _page(model: str, form: Form) -> ResponseReturnValue:
    return render_template(
        "letters/letterhead.html",
        model=model,
        form=form,
        languages=language_names(),
        paragraphs=[name for name in _paragraph_names(form) if name not in STATUTORY],
        time_zones=_time_zones(),
    ), form.status


@cache
def _time_zones() -> list[str]:
    return sorted(available_timezones())
