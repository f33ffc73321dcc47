"""One page of a tree's rules, searched and sorted. Only a search has to word them all."""

from typing import Any

import numpy as np

from whytree.core.explain.formulas import formula_of
from whytree.core.explain.nodes import support, tree_of
from whytree.core.explain.rules import clauses_of
from whytree.core.explain.wording import formula_text, outcome_text, wording_for
from whytree.core.export.drawing.cards import colour_of
from whytree.core.tree.model import Model
from whytree.service.console.try_inputs import labels_of

SORTS = [sign + column for column in ("id", "outcome", "probability", "rows") for sign in ("", "-")]
_PAGE_SIZE = 10


def rule_table(model: Model, lang: str, options: dict[str, Any]) -> dict[str, Any]:
    wording = wording_for(lang)
    tree = tree_of(model, options["tree"])
    every = np.arange(tree.n_nodes)
    chosen = model.choose(tree.value) if model.classes else np.zeros_like(every)
    probability = tree.value[every, chosen if model.adverse_index is None else model.adverse_index]

    def outcome(leaf: int) -> str:
        formula = formula_of(model, tree, leaf)
        return formula_text(formula) if formula else outcome_text(model.prediction(tree.value[leaf]))

    leaves: list[int] = np.flatnonzero(tree.is_leaf).tolist()
    if words := options["search"].casefold().split():
        texts = (
            (leaf, " ".join([f"#{leaf}", *clauses, outcome(leaf)]).casefold())
            for leaf, clauses in clauses_of(model, tree, range(tree.n_nodes), wording)
        )
        leaves = [leaf for leaf, text in texts if all(word in text for word in words)]
    column = options["sort"].lstrip("-")
    answers = chosen if model.classes else tree.value[:, 0]
    keys = {"id": every, "outcome": answers, "probability": probability, "rows": tree.samples}[column]
    leaves.sort(key=keys.tolist().__getitem__, reverse=column != options["sort"])

    last_page = max(1, -(-len(leaves) // _PAGE_SIZE))
    page = min(options["page"], last_page)
    shown = leaves[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]
    worded = dict(
        clauses_of(model, tree, sorted({node for leaf in shown for node in tree.path_to(leaf)}), wording)
    )
    splits = sorted({node for leaf in shown for node in tree.path_to(leaf)[:-1]})
    rules = [
        {
            "id": leaf,
            "clauses": worded[leaf] or [wording.always],
            "outcome": outcome(leaf),
            "colour": colour_of(model, int(chosen[leaf])),
            "probability": float(probability[leaf]),
            "band": model.judgement.band_of(float(probability[leaf])) if len(model.trees) == 1 else None,
            "rows": support(tree, leaf),
        }
        for leaf in shown
    ]
    return {
        **options,
        "rules": rules,
        "labels": labels_of(model, tree.feature[splits].tolist(), lang),
        "found": len(leaves),
        "page": page,
        "last_page": last_page,
        "conjunction": wording.conjunction,
        "has_classes": bool(model.classes),
        "limits": [model.threshold or 0.0, *(each.start for each in model.judgement.bands)],
        "adverse": model.adverse,
        "has_policy": bool(model.judgement.policy),
    }
