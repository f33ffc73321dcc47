"""One tree as PMML's nested nodes.

A row takes the first child whose test is true, and a test of a missing value is not. So the branch for
missing values comes last and takes what is left. A split that blends has no such branch, and no answer.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext

from whytree.core.export.pmml.fields import Fields
from whytree.core.export.pmml.writer import Writer
from whytree.core.table.dates import format_date
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import NO_PARENT, PRESENCE, Tree

STRATEGIES = {"missingValueStrategy": "none", "noTrueChildStrategy": "returnNullPrediction"}

_CLOSE = -1


def write_nodes(xml: Writer, fields: Fields, model: Model, tree: Tree) -> None:
    scores = _scores(model, tree)
    waiting: list[tuple[int, Sequence[int]]] = [(0, ())]
    while waiting:
        node, codes = waiting.pop()
        if node == _CLOSE:
            xml.end()
            continue
        weight = float(tree.weight[node])
        score = {"score": scores[node]} if tree.is_leaf[node] else {}
        xml.start("Node", id=node, **score, recordCount=weight)
        _test_into(xml, fields, model, tree, node, codes)
        if tree.is_leaf[node] and model.classes:
            for name, share in zip(model.classes, tree.value[node].tolist(), strict=True):
                xml.add("ScoreDistribution", value=name, recordCount=share * weight, probability=share)
        waiting += [(_CLOSE, ()), *reversed(_branches(tree, node))]


def _scores(model: Model, tree: Tree) -> Sequence[str | float]:
    """A model tree's leaf scores its own id, by which its formula is then looked up."""
    if model.classes:
        return [model.classes[index] for index in model.choose(tree.value).tolist()]
    return range(tree.n_nodes) if tree.formulas is not None else list(tree.value[:, 0].tolist())


def _branches(tree: Tree, node: int) -> list[tuple[int, Sequence[int]]]:
    """The children in the order in which they are tried, each with the category codes that lead to it."""
    codes = defaultdict(list)
    for code, branch in tree.routes(node).items():
        codes[branch].append(code)
    children = sorted(enumerate(tree.children(node)), key=lambda each: each[0] == tree.missing_branch[node])
    return [(child, codes[branch]) for branch, child in children]


def _test_into(
    xml: Writer, fields: Fields, model: Model, tree: Tree, node: int, codes: Sequence[int]
) -> None:
    parent = tree.parent[node]
    if parent == NO_PARENT:
        xml.add("True")
        return
    feature, threshold = model.schema.features[tree.feature[parent]], float(tree.threshold[parent])
    takes_missing = tree.branch[node] == tree.missing_branch[parent]
    operator = "greaterThan" if tree.branch[node] else "lessOrEqual"
    if threshold == PRESENCE:
        xml.add(
            "SimplePredicate", field=feature.name, operator="isMissing" if takes_missing else "isNotMissing"
        )
    elif feature.type == "date":
        day = day_number(format_date(threshold))
        if takes_missing:
            # Not all that is left: text that is no date must get no answer.
            with xml.within("CompoundPredicate", booleanOperator="or"):
                xml.add("SimplePredicate", field=feature.name, operator="isMissing")
                xml.add("SimplePredicate", field=fields.days[feature.name], operator=operator, value=day)
        else:
            xml.add("SimplePredicate", field=fields.days[feature.name], operator=operator, value=day)
    elif takes_missing:
        xml.add("True")
    elif math.isnan(threshold):
        one_of(xml, feature, codes)
    else:
        xml.add("SimplePredicate", field=feature.name, operator=operator, value=threshold)


def day_number(day: str) -> int:
    return int(day.replace("-", ""))


def one_of(xml: Writer, feature: Feature, codes: Sequence[int]) -> None:
    """Not a set predicate, whose array cannot spell every text: pypmml misreads a quote in one."""
    texts = [text for code in codes for text in feature.spellings(code)]
    if not texts:
        xml.add("False")
    with xml.within("CompoundPredicate", booleanOperator="or") if len(texts) > 1 else nullcontext():
        for text in texts:
            xml.add("SimplePredicate", field=feature.name, operator="equal", value=text)
