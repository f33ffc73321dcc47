"""A model as a Python module: the code of `python_template`, with the model in place of its last lines.

The nodes are data, as nested `if`s could neither blend nor go deeper than Python's hundred indents.
Users' text is written only through `repr`.
"""

import inspect
import math
from collections.abc import Iterator

from whytree.core.explain.formulas import formula_of
from whytree.core.export import python_judgement_template, python_template
from whytree.core.export.judgement_words import parts_of
from whytree.core.export.scores import band_tops, outcomes
from whytree.core.export.unanswered import checked_only, range_of
from whytree.core.table.dates import format_date
from whytree.core.tree import document
from whytree.core.tree.conditions import Condition
from whytree.core.tree.expressions import Term
from whytree.core.tree.model import TIE, Model
from whytree.core.tree.points import SCALE_RANGES
from whytree.core.tree.tree import BLEND, PRESENCE, Tree


def render(model: Model) -> bytes:
    code, _, _ = inspect.getsource(python_template).partition("CLASSES: list[str] = []\n")
    if parts_of(model):
        code = _with_judgement(code)
    return (code + "".join(f"{line}\n" for line in _lines(model))).encode()


def _with_judgement(code: str) -> str:
    """The plain `answer` loses the lines that read the row, and serves the other template as `_score`."""
    reading, _, _ = inspect.getsource(python_template.answer).partition("    totals, rule_id = ")
    code = code.replace(reading, "def _score(values: Mapping[str, Any]) -> dict[str, Any]:\n")
    _, _, about = (source := inspect.getsource(python_judgement_template)).split('"""')[1].partition("\n")
    added = source[source.index("def answer(") : source.index("# The judgement.")]
    code = code.replace('"""\n\nimport math\n', f'{about}"""\n\nimport math\n')
    code = code.replace("from collections.abc import ", "from collections.abc import Callable, ")
    return code.replace("# The model.", f"{added}# The model.")


def _lines(model: Model) -> Iterator[str]:
    has_cut_off = model.adverse is not None and model.threshold is not None
    cut_off = (model.adverse, float(model.threshold or 0)) if has_cut_off else None
    yield f"SHA256 = {document.digest(model)!r}"
    yield f"TARGET = {model.target!r}"
    yield f"CLASSES = {list(model.classes)!r}"
    yield f"CUT_OFF = {cut_off!r}  # this class wins exactly when its probability reaches the number"
    yield f"TIE = {TIE!r}  # probabilities this close are equal, and the first class wins"
    yield f"POINTS = {_points(model)}"
    yield "INPUTS = {"
    for name in model.inputs:
        yield f"    {name!r}: {_input(model, model.schema.index_of[name])},"
    yield "}"
    if parts_of(model):
        yield from _judgement_lines(model)
    yield "TREES = ["
    for tree in model.trees:
        yield "    {"
        for node in range(tree.n_nodes):
            text = _leaf(model, tree, node) if tree.is_leaf[node] else _split(model, tree, node)
            yield f"        {node}: {text},"
        yield "    },"
    yield "]"


def _judgement_lines(model: Model) -> Iterator[str]:
    features, index_of, policy = model.schema.features, model.schema.index_of, model.judgement.policy
    ruled = {each.feature: features[index_of[each.feature]] for rule in policy for each in rule.when}
    tables = {
        "CHECKED": {name: _input(model, index_of[name]) for name in checked_only(model)},
        "DERIVED": {
            features[index].name: f"Derived({_term(term)!r}, required={index in model.required})"
            for index, term in model.terms.items()
            if index in model.used
        },
        "RANGES": {features[index].name: repr(range_of(model, index)) for index in model.valid_ranges},
        "BLANKS": {
            name: repr([*each.special_numbers, *each.special_texts])
            for name, each in ruled.items()
            if each.type == "category"
        },
        "POLICY": {
            each.name: f"Rule({each.action!r}, [{', '.join(map(_condition, each.when))}])" for each in policy
        },
        "BANDS": dict(_bands(model)),
    }
    yield f"ADVERSE = {model.adverse!r}"
    for table, entries in tables.items():
        lines = "".join(f"\n    {name!r}: {entry}," for name, entry in entries.items())
        yield f"{table} = {{{lines}\n}}" if entries else f"{table} = {{}}"


def _points(model: Model) -> str:
    if not (points := model.points):
        return "None  # only a scorecard has them"
    if not (odds := points.odds):
        return f"Amounts(base={points.base}, exponent={points.exponent})"
    low, cut, _ = outcomes(model)
    scale = ", ".join(f"{name}={float(getattr(odds, name))!r}" for name in SCALE_RANGES)
    return f"Odds(base={points.base}, low={low!r}, cut_off={cut}, {scale})"


def _bands(model: Model) -> Iterator[tuple[str, str]]:
    tops = band_tops(model) if model.points else []
    for at, band in enumerate(model.judgement.bands):
        top = f", highest_score={tops[at]}" if tops else ""
        yield band.name, f"Band({band.start!r}, {band.action!r}{top})"


def _term(term: Term) -> tuple[object, ...]:
    if not term.parts:
        is_day = term.kind == "date" and term.op == "constant"
        return term.op, format_date(float(str(term.value))) if is_day else term.value
    op = "days" if term.op == "-" and term.parts[0].kind == "date" else term.op
    parts = [_term(each) for each in (term.parts[::-1] if op == "days" else term.parts)]
    return (op, *parts, ("constant", term.value)) if op == "in" else (op, *parts)


def _condition(condition: Condition) -> str:
    value = condition.value
    compared = f"Category({list(value)!r})" if isinstance(value, tuple) else repr(value)
    return (
        f"Condition({condition.feature!r}, {condition.op!r}, {compared}, or_missing={condition.or_missing})"
    )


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
