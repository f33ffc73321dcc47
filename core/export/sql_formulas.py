"""Derived features in SQL, as `deriving` works them out.

Each operation is a column of its own, whose operands are constants or earlier columns. So the query grows
only as the formulas do, and nests no deeper for a deep one, which SQLite's parser could not take.
"""

from collections.abc import Iterator

from whytree.core.export.sql_cases import alias_of, input_named
from whytree.core.export.sql_dialects import Dialect, quoted_name
from whytree.core.export.sql_lines import ONCE, indented, joined, named, select
from whytree.core.table.dates import format_date
from whytree.core.tree.expressions import Term
from whytree.core.tree.model import Model

_COMPARISONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "=", "!=": "<>"}


class Steps:
    """The columns that the formulas add, in stages. A stage uses only the stages before it."""

    def __init__(self, model: Model, dialect: Dialect, spare_names: Iterator[str]) -> None:
        self._dialect, self._spare_names = dialect, spare_names
        self._stages: list[list[list[str]]] = []
        self._stage_of: dict[str, int] = {}
        for index, term in model.terms.items():
            if index in model.used:
                self._add(term, model.schema.features[index].name)

    def __len__(self) -> int:
        return len(self._stage_of)

    def after(self, inputs: list[str]) -> list[str]:
        """The subquery `inputs`, with these columns added."""
        if not self._stages:
            return inputs
        stages = [inputs] + [
            select([["x.*"], *columns], [f"FROM stage{at} AS x", ONCE])
            for at, columns in enumerate(self._stages)
        ]
        opening = self._dialect.stage_opening
        tables = [[f"stage{at} {opening} {first}", *rest] for at, (first, *rest) in enumerate(stages)]
        query = ["WITH", *indented(joined(tables, ",")), f"SELECT * FROM stage{len(self._stages)}"]
        return ["(", *indented(query), ")"]

    def _add(self, term: Term, name: str) -> str:
        operands = [self._operand(each) for each in term.parts or [term]]
        stage = max(self._stage_of.get(each, -1) for each in operands) + 1
        if stage == len(self._stages):
            self._stages.append([])
        value = self._operation(term, operands) if term.parts else operands[0]
        self._stages[stage].append(named([value], quoted_name(alias_of(name))))
        self._stage_of[input_named(name)] = stage
        return input_named(name)

    def _operand(self, term: Term) -> str:
        if term.op == "feature":
            return input_named(str(term.value))
        if term.op != "constant":
            return self._add(term, next(self._spare_names))
        assert isinstance(term.value, float)
        if term.kind == "date":
            return self._dialect.date(format_date(term.value))
        return f"({self._dialect.number(term.value)})"

    def _operation(self, term: Term, operands: list[str]) -> str:
        dialect, op, first, last = self._dialect, term.op, operands[0], operands[-1]
        match op:
            case "-" if term.parts[0].kind == "date":
                return dialect.days(last, first)
            case "+" | "-" | "*":
                return dialect.finite(f"{first} {op} {last}")
            case "/":
                return dialect.finite(f"{first} / NULLIF({last}, 0)")
            case "negative":
                return f"-{first}"
            case "abs":
                return f"abs({first})"
            case "default":
                return f"COALESCE({first}, {last})"
            case "if":
                return f"CASE WHEN {first} <> 0 THEN {operands[1]} WHEN {first} = 0 THEN {last} END"
            case "is_blank":
                return _one_if(f"{first} IS NULL")
            case "not":
                return _one_if(f"{first} = 0")
            case "min" | "max":
                function = dialect.least if op == "min" else dialect.greatest
                return _unless_blank(operands, f"{function}({', '.join(operands)})")
            case "and" | "or":
                tests = f" {op.upper()} ".join(f"{each} <> 0" for each in operands)
                return _one_if(tests)
            case "in":
                assert isinstance(term.value, tuple)
                return _unless_blank(operands, _one_if(dialect.among(first, term.value)))
        return _one_if(f"{first} {_COMPARISONS[op]} {last}")


def _one_if(test: str) -> str:
    """Not left whole, as one whole number divided by another loses its fraction."""
    return f"CAST(CAST({test} AS INTEGER) AS DOUBLE PRECISION)"


def _unless_blank(operands: list[str], value: str) -> str:
    """PostgreSQL's LEAST and GREATEST can answer in spite of a NULL."""
    return f"CASE WHEN {' AND '.join(f'{each} IS NOT NULL' for each in operands)} THEN {value} END"
