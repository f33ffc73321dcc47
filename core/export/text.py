"""The tree as an indented outline, one node a line; or a scorecard as a table with bars."""

from collections.abc import Iterator

from whytree.core.explain.nodes import support, tree_of
from whytree.core.explain.wording import ENGLISH, name_text, outcome_text
from whytree.core.export.card_table import card_table
from whytree.core.export.drawing.cards import check_depth
from whytree.core.export.judgement_words import judgement_lines
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.model import Model
from whytree.core.tree.tree import Tree

# Deeper lines state their depth instead, or the text would grow with the square of the depth.
_MOST_INDENTED = 40
_LONGEST_BAR = 10


def render(model: Model, *, tree: int | None = None, max_depth: int | None = None) -> bytes:
    check_depth(max_depth)
    own = card_lines(model, tree) if model.points else _lines(model, tree or 0, max_depth)
    lines = [*own, *judgement_lines(model)]
    return "".join(f"{line}\n" for line in lines).encode()


def card_lines(model: Model, tree: int | None = None) -> Iterator[str]:
    """A scorecard's table. The conditions come last, so that no long or wide text moves a column."""
    table = card_table(model, tree)
    rows = [row for section in table.sections for row in section.rows]
    ids = max(len("rule"), *(len(str(row.id)) for row in rows))
    supports = max(len("rows"), *(len(row.support) for row in rows))
    points = max(len("points"), *(len(row.points) for row in rows))
    indent = " " * (ids + supports + points + len(_bar(0)) + 8)
    yield f"{table.title}, {table.subtitle}"
    yield from table.notes
    yield ""
    yield f"{'rule':>{ids}}  {'rows':>{supports}}  {'points':>{points}}"
    for section in table.sections:
        yield indent + section.title
        for row in section.rows:
            figures = f"{row.id:>{ids}}  {row.support:>{supports}}  {row.points:>{points}}"
            yield f"{figures}  {_bar(row.bar)}    {row.condition}"


def _bar(size: float) -> str:
    """Any points at all get a block."""
    blocks = "█" * max(round(abs(size) * _LONGEST_BAR), size != 0)
    return f"{blocks * (size < 0):>{_LONGEST_BAR}}│{blocks * (size > 0):<{_LONGEST_BAR}}"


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
