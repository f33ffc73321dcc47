"""An outcome as the desk names it: the applicant's words, then the class that filters and programs use."""

from collections.abc import Mapping
from typing import Any

from flask import g

from whytree.core.explain.sentences import in_language
from whytree.service.console.language import current_language
from whytree.service.notices.wording import outcome_words_of
from whytree.service.web.current import current_service


def outcome_name(outcome: str, decided: Mapping[str, Any]) -> str:
    """`decided` has the `model` and the `version` of a decision that the caller has been shown."""
    known, key = g.setdefault("outcome_words", {}), (decided["model"], decided["version"])
    if key not in known:
        with current_service().db.read() as connection:
            known[key] = outcome_words_of(connection, *key)
    words = in_language(known[key].get(outcome), current_language())
    return f"{words} ({outcome})" if words and words != outcome else outcome
