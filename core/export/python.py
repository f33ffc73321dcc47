"""A model as a Python module: the code of `python_template`, with the model in place of its last lines.

The nodes are data, as nested `if`s could neither blend nor go deeper than Python's hundred indents.
Users' text is written only through `repr`.
"""

import inspect
import math
from collections.abc import Iterator

from whytree.core.explain.formulas import formula_of
from whytree.core.export import python_template
from whytree.core.tree import document
from whytree.core.tree.model import TIE, Model
from whytree.core.tree.tree import BLEND, PRESENCE, Tree


def render(model: Model) -> bytes:
    code, _, _ = inspect.getsource(python_template).partition("CLASSES: list[str] = []\n")
    return (code + "".join(f"{line}\n" for line in _lines(model))).encode()


def _lines(model: Model) -> Iterator[str]:
    has_cut_off = model.adverse is not None and model.threshold is not None
    cut_off = (model.adverse, float(model.threshold or 0)) if has_cut_off else None
    yield f"SHA256 = {document.digest(model)!r}"
    yield f"TARGET = {model.target!r}"
    yield f"CLASSES = {list(model.classes)!r}"
    yield f"CUT_OFF = {cut_off!r}  # this class wins exactly when its probability reaches the number"
    yield f"TIE = {TIE!r}  # probabilities this close are equal, and the first class wins"
    yield "INPUTS = {"
    for name in model.inputs:
        yield f"    {name!r}: {_input(model, model.schema.index_of[name])},"
    yield "}"
    yield "TREES = ["
    for tree in model.trees:
        yield "    {"
        for node in range(tree.n_nodes):
            text = _leaf(model, tree, node) if tree.is_leaf[node] else _split(model, tree, node)
            yield f"        {node}: {text},"
        yield "    },"
    yield "]"


def _input(model: Model, index: int) -> str:
    feature = model.schema.features[index]
    arguments = [repr(list(feature.categories))] if feature.type == "category" else []
    if model.declared_of(index).required:
        arguments.append("required=True")
    if feature.special and feature.type != "category":  # To a category, a code is a value never seen.
        arguments.append(
            f"special={[*map(feature.bound, feature.special_numbers), *feature.special_texts]!r}"
        )
    return f"{feature.type.title()}({', '.join(arguments)})"


def _leaf(model: Model, tree: Tree, node: int) -> str:
    if formula := formula_of(model, tree, node):
        terms = [(term.coefficient, term.feature, term.if_missing) for term in formula.terms]
        return f"Formula({formula.intercept!r}, {terms!r})"
    return f"Leaf({tree.value[node].tolist()!r})"


def _split(model: Model, tree: Tree, node: int) -> str:
    feature, children = model.schema.features[tree.feature[node]], tree.children(node)
    threshold = float(tree.threshold[node])
    if threshold == PRESENCE:
        return f"Presence({feature.name!r}, present={children[0]}, missing={children[1]})"
    if tree.missing_branch[node] == BLEND:
        missing = repr({child: float(tree.share[child]) for child in children if tree.share[child]})
    else:
        missing = str(children[tree.missing_branch[node]])
    if math.isnan(threshold):
        branches = {feature.categories[code]: children[branch] for code, branch in tree.routes(node).items()}
        return f"Match({feature.name!r}, {branches!r}, otherwise={missing})"
    sides = f"at_most={children[0]}, above={children[1]}, missing={missing}"
    return f"Compare({feature.name!r}, {feature.bound(threshold)!r}, {sides})"
