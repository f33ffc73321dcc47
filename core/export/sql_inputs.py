"""A row as the service would read it: its inputs, its derived features, and the checks on both."""

from collections.abc import Iterator
from itertools import count

from whytree.core.export.sql_cases import alias_of, input_named
from whytree.core.export.sql_dialects import Dialect, quoted_name
from whytree.core.export.sql_formulas import Steps
from whytree.core.export.sql_lines import ONCE, case, from_clause, named, select, unless
from whytree.core.export.unanswered import checked_only, range_of
from whytree.core.table.dates import format_date
from whytree.core.table.numbers import format_number
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature


class Inputs:
    """`columns` are those that the table needs. `texts` names, for each category that a policy rule tests,
    the column that holds it as it was sent, or NULL if it is blank."""

    def __init__(self, model: Model, dialect: Dialect) -> None:
        self._model, self._dialect = model, dialect
        self.columns = (*model.inputs, *checked_only(model))
        taken = {name.lower() for name in model.schema.index_of}
        spare_names = (name for number in count(1) if (name := f"step {number}") not in taken)
        self.texts = {
            name: next(spare_names)
            for name in dict.fromkeys(each.feature for rule in model.judgement.policy for each in rule.when)
            if self._feature(name).type == "category"
        }
        self._steps = Steps(model, dialect, spare_names)
        self._filler = named(["1"], quoted_name(next(spare_names)))
        self.width = len(self.columns) + len(self.texts) + len(self._steps)

    def from_clause(self) -> list[str]:
        """It gives the row as `x`, or no row if the service would refuse it."""
        if not self.width:
            return []
        values, faults = [], []
        for name in self.columns:
            value, fault = _read(self._feature(name), self._dialect)
            values.append(named(value, quoted_name(alias_of(name))))
            faults += fault
        for name, alias in self.texts.items():
            values.append(named([_as_sent(self._feature(name), self._dialect)], quoted_name(alias)))
        read = select(values or [self._filler], [*unless(faults), ONCE])
        return [*from_clause(self._steps.after(read), "x"), *unless(list(self._refusals()))]

    def _feature(self, name: str) -> Feature:
        return self._model.schema.features[self._model.schema.index_of[name]]

    def _refusals(self) -> Iterator[str]:
        model = self._model
        for index in model.required:
            yield f"{input_named(model.schema.features[index].name)} IS NULL"
        for index in model.valid_ranges:
            for op, end in zip("<>", range_of(model, index), strict=True):
                if end is not None:
                    yield f"{input_named(model.schema.features[index].name)} {op} {self._dialect.bound(end)}"


def _read(feature: Feature, dialect: Dialect) -> tuple[list[str], list[str]]:
    """The value, and the tests that are true of one that is refused."""
    column = f"t.{quoted_name(feature.name)}"
    if feature.type == "category":
        return read_category(feature, dialect.read_text(column), dialect), []
    if feature.special_texts:
        codes = ", ".join(map(dialect.text, feature.special_texts))
        column = f"(CASE WHEN trim({dialect.read_text(column)}) NOT IN ({codes}) THEN {column} END)"
    if feature.type == "date":
        value, fault = dialect.read_date(column), dialect.bad_date(column)
    else:
        value, fault = dialect.read_number(column), dialect.bad_number(column)
    for code in feature.special_numbers:
        value = f"NULLIF({value}, {dialect.bound(format_date(code) if feature.type == 'date' else code)})"
    return [value], [fault]


def _as_sent(feature: Feature, dialect: Dialect) -> str:
    text = dialect.read_text(f"t.{quoted_name(feature.name)}")
    numbers = [spell(code) for code in feature.special_numbers for spell in (format_number, repr)]
    blanks = dict.fromkeys(["", *map(str.strip, feature.special), *numbers])
    return f"CASE WHEN trim({text}) NOT IN ({', '.join(map(dialect.text, blanks))}) THEN {text} END"


def read_category(feature: Feature, text: str, dialect: Dialect) -> list[str]:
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
    return case(clauses)
