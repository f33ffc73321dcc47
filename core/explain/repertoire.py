"""Every reason that a model can give for its adverse outcome, as its card lists them."""

from typing import Any

from whytree.core.explain.statements import listed_reasons
from whytree.core.tree.model import Model


def possible_reasons(model: Model, lang: str = "en") -> list[dict[str, Any]]:
    """Each wording with the rules that give it. Then, where answers can blend, each form with no rules."""
    if model.adverse is None:
        return []
    return [
        {"feature": model.schema.features[index].name, "code": code, "text": text, "rules": rules}
        for index, code, text, rules in listed_reasons(model, lang)
    ]
