"""Works out a formula, for one row or for whole columns. Both give the same bits. A blank is NaN."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from whytree.core.table.table import Array
from whytree.core.tree.expressions import Term
from whytree.core.tree.schema import Schema

OfRow = Callable[[Sequence[float]], float]

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne},
}
_OF_VALUES: dict[str, Callable[..., Any]] = {
    **_COMPARISONS,
    "negative": operator.neg,
    "abs": abs,
    "not": operator.not_,
    "min": min,
    "max": max,
}
# The truth that, in any one part, is the whole's too, whatever is blank.
_SETTLED_BY = {"and": False, "or": True}
_OF_COLUMNS: dict[str, Callable[..., Any]] = {
    **_ARITHMETIC,
    **_COMPARISONS,
    **{"/": np.divide, "min": np.minimum, "max": np.maximum},
    **{"negative": np.negative, "abs": np.abs, "not": np.logical_not},
}


def _codes(term: Term, schema: Schema) -> list[float]:
    assert isinstance(term.value, tuple)
    categories = schema.features[schema.index_of[str(term.parts[0].value)]].categories
    return [float(categories.index(each)) for each in term.value]


def of_row(term: Term, schema: Schema) -> OfRow:
    """A function of a bound row's values. A result too large to hold is blank, like a division by zero."""
    if term.op == "feature":
        return operator.itemgetter(schema.index_of[str(term.value)])
    if isinstance(constant := term.value, float) and term.op == "constant":
        return lambda _: constant
    parts = [of_row(each, schema) for each in term.parts]
    first, last, nan = parts[0], parts[-1], math.nan
    if term.op == "/":
        return lambda row: own if (by := last(row)) and (own := first(row) / by) - own == 0 else nan
    if arithmetic := _ARITHMETIC.get(term.op):
        return lambda row: own if (own := arithmetic(first(row), last(row))) - own == 0 else nan
    if term.op == "default":
        return lambda row: own if (own := first(row)) == own else last(row)
    if term.op == "is_blank":
        return lambda row: float(math.isnan(first(row)))
    if term.op == "if":
        return lambda row: nan if math.isnan(test := first(row)) else parts[1 if test else 2](row)
    if term.op in _SETTLED_BY:
        return partial(_joined, _SETTLED_BY[term.op], parts)
    function = frozenset(_codes(term, schema)).__contains__ if term.op == "in" else _OF_VALUES[term.op]

    def unless_blank(row: Sequence[float]) -> float:
        values = [part(row) for part in parts]
        return nan if any(map(math.isnan, values)) else float(function(*values))

    return unless_blank


def _joined(settling: bool, parts: Sequence[OfRow], row: Sequence[float]) -> float:
    result = float(not settling)
    for part in parts:
        if (value := part(row)) != value:
            result = math.nan
        elif bool(value) == settling:
            return float(settling)
    return result


def of_columns(term: Term, schema: Schema, columns: Mapping[int, Array] | Array, n_rows: int) -> Array:
    """`columns` has float64 values by index in the schema, a category's as its code."""
    if term.op == "feature":
        return np.asarray(columns[schema.index_of[str(term.value)]])
    if term.op == "constant":
        return np.full(n_rows, term.value)
    parts = [of_columns(each, schema, columns, n_rows) for each in term.parts]
    is_blank = np.isnan(parts[0])
    if term.op == "default":
        return np.where(is_blank, parts[1], parts[0])
    if term.op == "is_blank":
        return np.asarray(is_blank, np.float64)
    if term.op == "if":
        return np.where(is_blank, np.nan, np.where(parts[0] != 0, parts[1], parts[2]))
    if (settling := _SETTLED_BY.get(term.op)) is not None:
        blanks = np.isnan(parts)
        is_settled = (~blanks & (np.not_equal(parts, 0) == settling)).any(axis=0)
        unsettled = np.where(blanks.any(axis=0), np.nan, float(not settling))
        return np.where(is_settled, float(settling), unsettled)
    with np.errstate(all="ignore"):
        if term.op == "in":
            result = np.isin(parts[0], _codes(term, schema))
        else:
            function = _OF_COLUMNS[term.op]
            result = reduce(function, parts) if len(parts) > 1 else function(parts[0])
    for part in parts[1:]:
        is_blank |= np.isnan(part)
    return np.where(is_blank | np.isinf(result), np.nan, result)
