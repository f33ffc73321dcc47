"""The tree as an indented outline, one node a line."""

from collections.abc import Iterator

from whytree.core.explain.nodes import support, tree_of
from whytree.core.explain.wording import ENGLISH, name_text, outcome_text
from whytree.core.export.judgement_words import judgement_lines
from whytree.core.problems import InputError
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.model import Model
from whytree.core.tree.tree import Tree

# Deeper lines state their depth instead, or the text would grow with the square of the depth.
_MOST_INDENTED = 40


def render(model: Model, *, tree: int = 0, max_depth: int | None = None) -> bytes:
    if max_depth is not None and max_depth < 0:
        raise InputError("`max_depth` must be 0 or more.", "max_depth")
    lines = [*_lines(model, tree, max_depth), *judgement_lines(model)]
    return "".join(f"{line}\n" for line in lines).encode()


def _lines(model: Model, number: int, max_depth: int | None) -> Iterator[str]:
    tree = tree_of(model, number)
    place = f", tree {number} of a forest of {len(model.trees):,}" if len(model.trees) > 1 else ""
    yield name_text(model.target) + place + _summary(model, tree, 0, max_depth == 0)
    guides: list[str] = []
    for node, depth in enumerate(tree.depth.tolist()):
        if not node or (max_depth is not None and depth > max_depth):
            continue
        parent = tree.parent[node]
        is_last = node == tree.child_ids[tree.child_start[parent + 1] - 1]
        del guides[depth - 1 :]
        indent = "".join(guides[:_MOST_INDENTED])
        if len(guides) > _MOST_INDENTED:
            indent += f"[depth {depth}] "
        clause = ENGLISH.clause(
            condition_into(tree, model.schema, node),
            model.schema.features[tree.feature[parent]],
            "missing" if tree.saw_missing[parent] else None,
        )
        yield f"{indent}{'└─' if is_last else '├─'} {clause}{_summary(model, tree, node, depth == max_depth)}"
        guides.append("   " if is_last else "│  ")


def _summary(model: Model, tree: Tree, node: int, is_deepest_shown: bool) -> str:
    rows = _rows(support(tree, node))
    if not tree.is_leaf[node]:
        return f"  ({rows}, split further)" if is_deepest_shown else f"  ({rows})"
    if tree.formulas is not None:
        return f" → {ENGLISH.formula(model, tree, node)}  (rule {node}: {rows})"
    prediction = model.prediction(tree.value[node])
    if isinstance(prediction, str) and tree.weight[node]:
        index = model.classes.index(prediction)
        rows += f", {tree.in_training[node, index]:.1%}"
        if tree.observed is not None:
            rows += f"; probability {tree.value[node, index]:.1%}"
    return f" → {outcome_text(prediction)}  (rule {node}: {rows})"


def _rows(count: int | float) -> str:
    """A blend leaves fractions of rows."""
    if isinstance(count, float):
        return f"≈ {count:,.2f} rows" if count >= 1 else f"≈ {count:.2g} rows"
    return f"{count:,} {'row' if count == 1 else 'rows'}"
