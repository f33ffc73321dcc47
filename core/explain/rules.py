"""A tree as a rule set: one rule per leaf, with its conditions merged per feature."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any

from whytree.core.explain.formulas import formula_of
from whytree.core.explain.layers import Layers
from whytree.core.explain.merging import Merged, merged_paths
from whytree.core.explain.nodes import outcome, support, tree_of
from whytree.core.explain.steps import step_into
from whytree.core.explain.wording import ENGLISH, Also, Wording
from whytree.core.problems import InputError
from whytree.core.table.numbers import format_number
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.lines import lines_of
from whytree.core.tree.model import Model
from whytree.core.tree.tree import Tree

# One feature's conditions, as JSON and as text.
_Worded = tuple[list[dict[str, Any]], str]


def rules(model: Model, tree: int = 0, wording: Wording = ENGLISH) -> Iterator[dict[str, Any]]:
    """In the order of their ids. Rules share their condition objects, so do not change them.

    A scorecard has one rule set, which is all its lines.
    """
    if model.points:
        if tree:
            raise InputError(
                "A scorecard's lines are one list. Leave out `tree`: each line names its own.", "tree"
            )
        return _lines(model, wording)
    chosen = tree_of(model, tree)
    return _rules(model, chosen, range(chosen.n_nodes), wording)


def rules_at(model: Model, leaves: Iterable[int], wording: Wording = ENGLISH) -> dict[int, dict[str, Any]]:
    """Some rules of a single tree, or lines of a scorecard, by id."""
    if model.points:
        wanted = set(leaves)
        return {line["id"]: line for line in _lines(model, wording) if line["id"] in wanted}
    tree = model.trees[0]
    nodes = sorted({node for leaf in leaves for node in tree.path_to(leaf)})
    return {rule["id"]: rule for rule in _rules(model, tree, nodes, wording)}


def clauses_of(
    model: Model, tree: Tree, nodes: Iterable[int], wording: Wording
) -> Iterator[tuple[int, list[str]]]:
    """Each leaf among `nodes`, with a text per feature. `nodes` ascend, and hold the ancestors of each."""
    texts: dict[Merged, str] = {}
    for leaf, path in merged_paths(tree, nodes, partial(condition_into, tree, model.schema)):
        texts = {each: texts.get(each) or _worded(model, each, wording)[1] for each in path}
        yield leaf, list(texts.values())


def with_layers(model: Model, plain: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Adds `sufficient` and `reasons` to the rules of a single classification tree."""
    if not has_layers(model):
        yield from plain
        return
    layers = Layers(model, lru_cache(model.trees[0].max_depth * 2)(partial(step_into, model)))
    for rule in plain:
        yield rule | layers.of_leaf(rule["id"], "en").to_json()


def has_layers(model: Model) -> bool:
    return bool(model.classes) and model.is_one_tree


def _rules(
    model: Model, tree: Tree, nodes: Iterable[int], wording: Wording = ENGLISH
) -> Iterator[dict[str, Any]]:
    worded: dict[Merged, _Worded] = {}
    for leaf, path in merged_paths(tree, nodes, partial(condition_into, tree, model.schema)):
        # Neighbouring leaves share most of their path, which is worded once.
        worded = {each: worded.get(each) or _worded(model, each, wording) for each in path}
        answer = outcome(model, tree, leaf)
        conclusion = formula_of(model, tree, leaf) or answer["prediction"]
        yield {
            "id": leaf,
            "conditions": [condition for conditions, _ in worded.values() for condition in conditions],
            **answer,
            "support": support(tree, leaf),
            "text": wording.rule([text for _, text in worded.values()], conclusion),
        }


def _lines(model: Model, wording: Wording) -> Iterator[dict[str, Any]]:
    ids = {(line.tree, line.leaf): line.id for line in lines_of(model)}
    for index, tree in enumerate(model.trees):
        condition_of = partial(condition_into, tree, model.schema)
        for leaf, path in merged_paths(tree, range(tree.n_nodes), condition_of):
            worded, answer = [_worded(model, each, wording) for each in path], outcome(model, tree, leaf)
            points = f"{'+' if answer['points'] > 0 else ''}{format_number(answer['points'])}"
            conditions = wording.conjunction.join(text for _, text in worded) or wording.always
            yield {
                "id": ids[index, leaf],
                "tree": index,
                "conditions": [condition for conditions, _ in worded for condition in conditions],
                **answer,
                "support": support(tree, leaf),
                "text": wording.rule_form.format(conditions=conditions, outcome=points),
            }


def _worded(model: Model, merged: Merged, wording: Wording) -> _Worded:
    feature = model.schema.features[merged.index]
    conditions = merged.allowed.conditions(feature.name)
    # A card is added up by hand, so it says where a blank goes even if training had none.
    expects_blanks = model.points is not None and not model.declared_of(merged.index).required
    also: Also = "missing" if merged.saw_missing or expects_blanks else None
    text = wording.conjunction.join([wording.clause(each, feature, also) for each in conditions])
    return [each.to_json() for each in conditions], text
