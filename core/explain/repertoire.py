"""Every reason that a model can give for its adverse outcome."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from whytree.core.explain.layers import Layers
from whytree.core.explain.steps import step_into
from whytree.core.tree.model import Model


def possible_reasons(model: Model, lang: str = "en") -> list[dict[str, Any]]:
    """Each wording with the rules that give it. Then, where answers can blend, each feature that can be a
    reason, with no rules: its text is worded from the mix of paths, unless one was declared."""
    if model.adverse is None:
        return []
    is_single = len(model.trees) == 1
    found = _of_rules(model, lang) if is_single else []
    return found if is_single and not model.trees[0].blends else found + _of_blends(model, lang)


def _of_rules(model: Model, lang: str) -> list[dict[str, Any]]:
    [tree] = model.trees
    layers = Layers(model, lru_cache(tree.max_depth * 2)(partial(step_into, model)))
    rules_of: dict[tuple[int, str], list[int]] = {}
    for leaf in np.flatnonzero(tree.is_leaf & (model.choose(tree.value) == model.adverse_index)).tolist():
        for reason in layers.of_leaf(leaf, lang).reasons or ():
            rules_of.setdefault((reason.index, reason.text.general), []).append(leaf)
    return [_entry(model, index, text, rules) for (index, text), rules in sorted(rules_of.items())]


def _of_blends(model: Model, lang: str) -> list[dict[str, Any]]:
    raising: set[int] = set()
    for tree in model.trees:
        risk, above = tree.value[:, model.adverse_index], tree.parent[1:]
        raising.update(tree.feature[above][risk[1:] > risk[above]].tolist())
    declared = {index: model.declared_of(index).reason for index in sorted(raising)}
    return [
        _entry(model, index, text if text is None or isinstance(text, str) else text.get(lang), None)
        for index, text in declared.items()
    ]


def _entry(model: Model, index: int, text: str | None, rules: list[int] | None) -> dict[str, Any]:
    name = model.schema.features[index].name
    return {"feature": name, "code": model.declared_of(index).code, "text": text, "rules": rules}
