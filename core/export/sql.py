"""A model as one SELECT. Each answer is a subquery that first reads the row as the service would."""

from collections.abc import Callable, Iterator
from functools import partial

from whytree.core.explain.formulas import formula_of
from whytree.core.export.sql_cases import TreeCase, alias_of, indented, input_named
from whytree.core.export.sql_dialects import DIALECTS, Dialect, quoted_name
from whytree.core.export.unanswered import check_blending
from whytree.core.problems import InputError, unknown
from whytree.core.table.dates import format_date
from whytree.core.tree import document
from whytree.core.tree.model import TIE, Model
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import Tree

# Below the databases' own limits: on an expression's depth, a function's arguments, a SELECT's columns.
_MOST_TREES = 900
_MOST_FOREST_CLASSES = 100
_MOST_INPUTS = 1600
_MOST_NODES = 500_000
# Keeps the database from copying a subquery's expressions into each place that uses them.
_ONCE = "LIMIT 1 OFFSET 0"

_EXPECTS = (
    "The table needs a column for each input, under the same name. NULL and a special code are missing.",
    "A category that training never saw counts as missing. Spaces around it and the case of A to Z do",
    "  not matter, nor does .0 after a whole number. The service matches other spellings too (É for é,",
    "  01 for 1, a tab for a space); here those count as never seen.",
    "Where the service would refuse a row, both answers are NULL: a required input is missing or never",
    "  seen, or a value is no finite number or no date.",
)


def render(model: Model, *, dialect: str = "sqlite", table: str = "input", blend: str | None = None) -> bytes:
    if dialect not in DIALECTS:
        raise unknown("dialect", dialect, DIALECTS, "dialect")
    if not table or not table.isprintable():
        raise InputError("`table` must be a table's name, with no control character.", "table")
    blends = check_blending(model, "SQL", blend)
    chosen = DIALECTS[dialect]
    _check_size(model)
    _check_names(model, chosen)
    query = _Query(model, chosen)
    columns = [_named(query.prediction(), "prediction"), _named(query.rule_id(), "rule_id"), ["t.*"]]
    lines = [
        *(f"-- {line}".rstrip() for line in _header(model, chosen, blends)),
        "SELECT",
        *indented(_joined(columns, ",")),
        f"FROM {quoted_name(table)} AS t",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _check_size(model: Model) -> None:
    n_classes = len(model.classes) if len(model.trees) > 1 else 0
    n_nodes = sum(tree.n_nodes for tree in model.trees) * max(1, n_classes)
    for count, most, what in (
        (len(model.trees), _MOST_TREES, "trees"),
        (n_classes, _MOST_FOREST_CLASSES, "classes in a forest"),
        (len(model.inputs), _MOST_INPUTS, "inputs"),
        (n_nodes, _MOST_NODES, "nodes, those of a forest counted once for each class"),
    ):
        if count > most:
            raise InputError(
                f"SQL takes up to {most:,} {what}, and this model has {count:,}. "
                "Train a smaller one, or use the format 'python'.",
                "format",
            )


def _check_names(model: Model, dialect: Dialect) -> None:
    seen: dict[bytes, str] = {}
    for name in model.inputs:
        if not name:
            raise InputError("SQL cannot read a column with no name. Name it, and train again.", "format")
        if (other := seen.setdefault(dialect.identity(alias_of(name)), name)) != name:
            raise InputError(
                f"{dialect.title} takes {other!r} and {name!r} for one column. Rename one, and train again.",
                "dialect",
            )


def _header(model: Model, dialect: Dialect, blends: bool) -> Iterator[str]:
    yield f"Predicts {model.target!r} for each row of a table, in {dialect.title}. Exported by whytree."
    yield f"Model SHA-256: {document.digest(model)}"
    yield ""
    yield from _EXPECTS
    yield from dialect.notes
    if len(model.trees) > 1:
        yield "A forest answers from many rules at once, so rule_id is NULL."
    if blends:
        yield "UNLIKE THE SERVICE, this gives NULL for a row that the model would blend: one whose path tests"
        yield "  a missing value or a category that has no branch there."
    if model.trees[0].formulas is not None:
        yield "A formula that overflows gives no finite number, or an error. The service refuses that row."


class _Query:
    def __init__(self, model: Model, dialect: Dialect) -> None:
        self._model, self._dialect = model, dialect
        self._cases = [TreeCase(tree, model.schema, dialect) for tree in model.trees]
        self._from_inputs = _from_inputs(model, dialect)

    def rule_id(self) -> list[str]:
        if len(self._cases) > 1:
            return ["CAST(NULL AS INTEGER)"]
        return _select([self._cases[0].lines(str)], self._from_inputs)

    def prediction(self) -> list[str]:
        model = self._model
        if len(model.trees) == 1:
            lines = self._cases[0].lines(partial(self._leaf_answer, model.trees[0]))
            return _select([lines], self._from_inputs)
        means = [_named(self._mean(index), f"p{index}") for index in range(len(model.classes) or 1)]
        first, *rest = _named(_select(means, [*self._from_inputs, _ONCE]), "mean")
        return _select([self._choice() if model.classes else ["p0"]], [f"FROM {first}", *rest])

    def _leaf_answer(self, tree: Tree, leaf: int) -> str:
        number = self._dialect.number
        if formula := formula_of(self._model, tree, leaf):
            terms = [
                f"{number(term.coefficient)} * "
                f"COALESCE({input_named(term.feature)}, {number(term.if_missing)})"
                for term in formula.terms
            ]
            return " + ".join([number(formula.intercept), *terms])
        prediction = self._model.prediction(tree.value[leaf])
        return self._dialect.text(prediction) if isinstance(prediction, str) else number(prediction)

    def _mean(self, index: int) -> list[str]:
        """Added in the service's order, so that it is rounded alike."""

        def value_in(tree: Tree) -> Callable[[int], str]:
            return lambda leaf: self._dialect.number(float(tree.value[leaf, index]))

        trees = [
            case.lines(value_in(tree)) for case, tree in zip(self._cases, self._model.trees, strict=True)
        ]
        return ["(", *indented(_joined(trees, " +")), f") / {len(trees)}"]

    def _choice(self) -> list[str]:
        """`Model.choose`, of the means p0, p1 and so on."""
        model, dialect = self._model, self._dialect
        rivals, clauses = list(range(len(model.classes))), []
        if model.adverse_index is not None and model.threshold is not None and len(rivals) > 1:
            rivals.remove(model.adverse_index)
            clauses.append((model.adverse_index, dialect.number(float(model.threshold))))
        best = f"{dialect.greatest}({', '.join(f'p{index}' for index in rivals)})"
        clauses += [(index, f"{dialect.number(1 - TIE)} * {best}") for index in rivals[:-1]]
        # Not ELSE, which would answer for a blended row too.
        clauses.append((rivals[-1], "0"))
        whens = [f"WHEN p{at} >= {least} THEN {dialect.text(model.classes[at])}" for at, least in clauses]
        return ["CASE", *indented(whens), "END"]


def _from_inputs(model: Model, dialect: Dialect) -> list[str]:
    """The FROM clause that gives the row's inputs as `x`, or no row if the service would refuse them."""
    if not model.inputs:
        return []
    values, faults = [], []
    for name in model.inputs:
        feature, column = model.schema.features[model.schema.index_of[name]], f"t.{quoted_name(name)}"
        if feature.type != "category" and feature.special_texts:
            codes = ", ".join(map(dialect.text, feature.special_texts))
            column = f"(CASE WHEN trim({dialect.read_text(column)}) NOT IN ({codes}) THEN {column} END)"
        if feature.type == "category":
            value = _read_category(feature, dialect.read_text(column), dialect)
        elif feature.type == "date":
            value = [dialect.read_date(column)]
            faults.append(dialect.bad_date(column))
        else:
            value = [dialect.read_number(column)]
            faults.append(dialect.bad_number(column))
        for code in feature.special_numbers if feature.type != "category" else ():
            constant = dialect.text(format_date(code)) if feature.type == "date" else dialect.number(code)
            value = [f"NULLIF({value[0]}, {constant})"]
        values.append(_named(value, quoted_name(alias_of(name))))
    first, *rest = _named(_select(values, [*_unless(faults), _ONCE]), "x")
    lacks = [f"{input_named(model.schema.features[index].name)} IS NULL" for index in model.required]
    return [f"FROM {first}", *rest, *_unless(lacks)]


def _read_category(feature: Feature, text: str, dialect: Dialect) -> list[str]:
    """The category that `Feature.code_of` would find, as far as both databases can spell that; or NULL."""
    if not feature.categories:
        return ["CAST(NULL AS TEXT)"]
    loose: dict[str, str] = {}
    for code, category in enumerate(feature.categories):
        # The case of bytes is that of A to Z alone, as in SQL.
        bare = category.strip().encode()
        for spelling in (bare, bare + b".0") if bare.lstrip(b"-").isdigit() else (bare,):
            lower, upper = spelling.lower().decode(), spelling.upper().decode()
            if feature.code_of(lower) == feature.code_of(upper) == code:
                loose[lower] = category
        # A boolean column is 1 and 0 in SQLite, and true and false in PostgreSQL.
        for truth in map(str.lower, feature.spellings(code)[1:]):
            if feature.code_of(truth) == feature.code_of(truth.upper()) == code:
                loose[truth] = category
    clauses = [f"WHEN {text} IN ({', '.join(map(dialect.text, feature.categories))}) THEN {text}"]
    if alike := sorted(set(feature.categories) - set(loose.values())):
        clauses.append(f"WHEN trim({text}) IN ({', '.join(map(dialect.text, alike))}) THEN trim({text})")
    if loose:
        whens = " ".join(f"WHEN {dialect.text(key)} THEN {dialect.text(name)}" for key, name in loose.items())
        clauses.append(f"ELSE CASE lower(trim({text})) {whens} END")
    return ["CASE", *indented(clauses), "END"]


def _unless(faults: list[str]) -> list[str]:
    """A WHERE clause. Hundreds of tests joined by AND would be too deep an expression for SQLite."""
    whens = [f"WHEN {fault} THEN 0" for fault in faults]
    return ["WHERE CASE", *indented([*whens, "ELSE 1"]), "END = 1"] if faults else []


def _select(columns: list[list[str]], clauses: list[str]) -> list[str]:
    return ["(", *indented(["SELECT", *indented(_joined(columns, ",")), *clauses]), ")"]


def _named(lines: list[str], name: str) -> list[str]:
    return [*lines[:-1], f"{lines[-1]} AS {name}"]


def _joined(parts: list[list[str]], separator: str) -> list[str]:
    lines: list[str] = []
    for part in parts:
        if lines:
            lines[-1] += separator
        lines += part
    return lines
