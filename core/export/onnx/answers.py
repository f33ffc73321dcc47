"""From a model's inputs to its answer, by the service's own arithmetic and in its order."""

import math
from collections.abc import Mapping
from functools import partial, reduce

import numpy as np
import orjson
from onnx import TensorProto

from whytree.core.export.onnx.ensemble import FIRST_CODE, NO_LEAF, ensemble_attributes
from whytree.core.export.onnx.graph import Graph
from whytree.core.export.scores import listed_risks, odds_of, outcomes
from whytree.core.table.table import Array
from whytree.core.tree.model import TIE, Model
from whytree.core.tree.points import MOST_DOUBLINGS
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import Tree


def graph_of(model: Model) -> Graph:
    graph = Graph(model.inputs)
    columns = {
        index: _column(graph, model.schema.features[index])
        for index in sorted({*model.tested, *model.required})
    }
    # A model that needs no input answers as for one row.
    matrix = graph.apply("Concat", *(list(columns.values()) or [graph.constant(np.zeros((1, 1)))]), axis=1)
    column_of = {index: place for place, index in enumerate(columns)}
    leaves = [_leaf(graph, tree, matrix, column_of) for tree in model.trees]
    values = (_value(graph, tree, leaf, columns) for tree, leaf in zip(model.trees, leaves, strict=True))
    total = reduce(partial(graph.apply, "Add"), values)
    if model.points:
        total = graph.apply("Add", total, np.array([float(model.points.base)]))
        mean = _of_points(graph, model, total)
    else:
        mean = graph.apply("Div", total, float(len(leaves)))

    faults = [graph.apply("IsNaN", columns[index]) for index in model.required]
    faults += [graph.apply("IsInf", matrix), graph.apply("IsInf", mean), graph.apply("IsNaN", total)]
    refused = _any_in_row(graph, faults)
    mean = graph.apply("Where", graph.apply("Unsqueeze", refused, [1]), math.nan, mean)
    if model.classes:
        own = _choose_by_score(graph, model, total) if model.points else _choose(graph, model, mean)
        chosen = graph.apply("Where", refused, len(model.classes), own)
        names = np.array([*model.classes, ""], object)
        graph.output("prediction", graph.apply("Gather", names, chosen), TensorProto.STRING)
        graph.output("probabilities", mean, TensorProto.DOUBLE, len(model.classes))
        graph.metadata["classes"] = orjson.dumps(model.classes).decode()
        if model.points:
            score = graph.apply("Where", refused, math.nan, graph.apply("Squeeze", total, [1]))
            graph.output("score", score, TensorProto.DOUBLE)
    else:
        graph.output("prediction", graph.apply("Squeeze", mean, [1]), TensorProto.DOUBLE)
    if model.is_one_tree:
        graph.output("rule_id", graph.apply("Where", refused, NO_LEAF, leaves[0]), TensorProto.INT64)
    return graph


def _column(graph: Graph, feature: Feature) -> str:
    """The numbers that splits compare, with NaN for a missing value or an unseen category."""
    if feature.type == "category":
        codes = {text: code for code in range(len(feature.categories)) for text in feature.spellings(code)}
        numbers = graph.apply(
            "LabelEncoder",
            graph.input(feature.name, TensorProto.STRING),
            keys_strings=["", *codes],
            values_tensor=np.array([np.nan, *codes.values()]) + FIRST_CODE,
            default_tensor=np.array([np.nan]),
        )
    else:
        numbers = graph.input(feature.name, TensorProto.DOUBLE)
        if feature.type == "date":
            numbers = graph.apply("Floor", numbers)
        for special in feature.special_numbers:
            numbers = graph.apply("Where", graph.apply("Equal", numbers, special), math.nan, numbers)
    return graph.apply("Unsqueeze", numbers, [1])


def _leaf(graph: Graph, tree: Tree, matrix: str, column_of: Mapping[int, int]) -> str:
    ids = graph.apply("TreeEnsemble", matrix, **ensemble_attributes(tree, column_of))
    return graph.apply("Cast", graph.apply("Squeeze", ids, [1]), to=TensorProto.INT64)


def _value(graph: Graph, tree: Tree, leaf: str, columns: Mapping[int, str]) -> str:
    def of_leaf(table: Array) -> str:
        # As an index, NO_LEAF is the last row.
        return graph.apply("Gather", np.vstack((table, np.full(table.shape[1], np.nan))), leaf)

    formulas = tree.formulas
    if formulas is None:
        return of_leaf(tree.value)
    total = of_leaf(formulas.intercept[:, None])
    for index, fill, coefficients in zip(
        formulas.features.tolist(), formulas.fill.tolist(), formulas.coefficients.T, strict=True
    ):
        if coefficients[tree.is_leaf].any():
            number = graph.apply("Where", graph.apply("IsNaN", columns[index]), fill, columns[index])
            total = graph.apply("Add", total, graph.apply("Mul", of_leaf(coefficients[:, None]), number))
    return total


def _of_points(graph: Graph, model: Model, total: str) -> str:
    """As `Points.answers`."""
    assert model.points
    if not model.classes:
        exponent = model.points.exponent
        return graph.apply("Mul" if exponent > 0 else "Div", total, float(10 ** abs(exponent)))
    odds = odds_of(model)
    if risks := listed_risks(model):
        place = graph.apply(
            "Where", graph.apply("IsNaN", total), 0.0, graph.apply("Sub", total, float(min(risks)))
        )
        risk = graph.apply(
            "Gather", np.array([*risks.values()]), graph.apply("Cast", place, to=TensorProto.INT64)
        )
    else:
        doublings = graph.apply(
            "Div", graph.apply("Sub", total, float(odds.base_score)), float(odds.points_to_double)
        )
        power = graph.apply(
            "Pow", 2.0, graph.apply("Min", graph.apply("Max", doublings, -MOST_DOUBLINGS), MOST_DOUBLINGS)
        )
        risk = graph.apply(
            "Reciprocal", graph.apply("Add", graph.apply("Mul", power, float(odds.base_odds)), 1.0)
        )
    rest = graph.apply("Sub", 1.0, risk)
    return graph.apply("Concat", *((rest, risk) if odds.against else (risk, rest)), axis=1)


def _choose_by_score(graph: Graph, model: Model, total: str) -> str:
    (_, cut, _), against = outcomes(model), odds_of(model).against
    is_low = graph.apply("LessOrEqual", graph.apply("Squeeze", total, [1]), float(cut))
    return graph.apply("Where", is_low, against, 1 - against)


def _any_in_row(graph: Graph, flags: list[str]) -> str:
    counts = graph.apply("Cast", graph.apply("Concat", *flags, axis=1), to=TensorProto.INT32)
    return graph.apply("Cast", graph.apply("ReduceSum", counts, [1], keepdims=0), to=TensorProto.BOOL)


def _choose(graph: Graph, model: Model, probabilities: str) -> str:
    """As `Model.choose`."""
    adverse = model.adverse_index
    if adverse is None or model.threshold is None or len(model.classes) == 1:
        return _likeliest(graph, model, probabilities)
    others = graph.apply("Where", np.arange(len(model.classes)) == adverse, -1.0, probabilities)
    own = graph.apply("Gather", probabilities, adverse, axis=1)
    reaches = graph.apply("GreaterOrEqual", own, float(model.threshold))
    return graph.apply("Where", reaches, adverse, _likeliest(graph, model, others))


def _likeliest(graph: Graph, model: Model, probabilities: str) -> str:
    # A factor per class: onnxruntime drops a lone factor that is 1 as a float32.
    factors = np.full(len(model.classes), 1 - TIE)
    tie = graph.apply("Mul", graph.apply("ReduceMax", probabilities, [1]), factors)
    ties = graph.apply("Cast", graph.apply("GreaterOrEqual", probabilities, tie), to=TensorProto.INT32)
    return graph.apply("ArgMax", ties, axis=1, keepdims=0)
