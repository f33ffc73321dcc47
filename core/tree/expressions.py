"""The language of derived features. Python's parser reads a formula, and Python never runs it."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from whytree.core.problems import InputError, listing, nearest
from whytree.core.table.dates import parse_date
from whytree.core.tree.schema import Feature

MOST_CHARACTERS, MOST_DEPTH = 500, 30

Kind = Literal["number", "date", "category", "text"]

_OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.And: "and", ast.Or: "or"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
# Each function's least and most arguments.
_FUNCTIONS = {
    **{"min": (2, 20), "max": (2, 20), "abs": (1, 1), "if": (3, 3)},
    **{"default": (2, 2), "is_blank": (1, 1), "days": (2, 2)},
}
# Where a value is due, `if` is the function.
_BEFORE_A_VALUE = r"^|(?<=[-+*/(,<>=])|(?<=\bif|\bor)|(?<=\band|\bnot)|(?<=\belse)"
_THOUSANDS = r"(?<![\w.])\d+(?:,\d{3})+(?!\d)"
_PIECES = re.compile(rf"""'[^']*'|"[^"]*"|`[^`]*`|#|{_THOUSANDS}|(?:{_BEFORE_A_VALUE})\s*\bif(?=\s*\()""")


@dataclass(frozen=True)
class Term:
    """A checked formula. Truth is 1 or 0, and a blank among the `parts` makes the result blank.

    `op` is `constant` (a number or a day, in `value`), `feature` (its name in `value`), `in` (a category
    feature, and in `value` those that count), an operator, `negative`, `not`, `min`, `max` or `abs`. Five
    treat blanks in their own way: `if`, which needs only the branch that it takes, `default`, `is_blank`,
    and as in SQL `or`, which is 1 if any part is true, and `and`, which is 0 if any part is false.
    """

    op: str
    parts: tuple["Term", ...] = ()
    value: float | str | tuple[str, ...] = 0.0
    kind: Kind = "number"

    def names(self, *, needed_only: bool = False) -> Iterator[str]:
        """`needed_only` leaves out those whose blanks the formula provides for."""
        if self.op == "feature":
            yield str(self.value)
        for part in self.parts[needed_only and self.op in ("default", "is_blank") :]:
            yield from part.names(needed_only=needed_only)


def term_of(name: str, formula: object, known: Collection[str], feature_of: Callable[[str], Feature]) -> Term:
    """`feature_of` is asked only for names that are `known`."""
    where = f"derived.{name}"
    if not isinstance(formula, str) or not 0 < len(formula.strip()) <= MOST_CHARACTERS:
        raise InputError(
            f"The formula of {name!r} must be a text of 1 to {MOST_CHARACTERS} characters, such as "
            '"LOAN / VALUE". Part a long one into several derived features.',
            where,
        )
    return _Reader(name, re.sub(r"[\r\n\t]", " ", formula).strip(), known, feature_of).read()


class _Reader:
    def __init__(
        self, name: str, text: str, known: Collection[str], feature_of: Callable[[str], Feature]
    ) -> None:
        self._name, self._text, self._known, self._feature_of = name, text, known, feature_of
        # Every stand-in is as long as what it replaces, so that places hold.
        self._source = _PIECES.sub(self._stand_in, text)

    def read(self) -> Term:
        try:
            root = ast.parse(self._source, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            place = min(getattr(error, "offset", None) or len(self._text), len(self._text)) - 1
            raise self._fault(
                place,
                "it cannot be read here. Check the brackets, compare with ==, and put a name that is no "
                "plain word in backticks",
            ) from None
        return self._amount(root, 1, "number", "date")

    def _stand_in(self, piece: re.Match[str]) -> str:
        text = piece[0]
        if text == "#":
            raise self._fault(piece.start(), "a name with a # goes in backticks")
        if text[0].isdigit():
            raise self._fault(
                piece.start(),
                f"{text} could be one number or several. Write {text.replace(',', '')} for one, or put a "
                "space after each comma",
            )
        return "x" * len(text) if text[0] == "`" else text if text[0] in "'\"" else text.upper()

    def _place(self, byte: int | None) -> int:
        return len(self._source.encode()[:byte].decode())

    def _written(self, node: ast.expr) -> str:
        return self._text[self._place(node.col_offset) : self._place(node.end_col_offset)]

    def _fault(self, at: ast.expr | int, what: str) -> InputError:
        place = at if isinstance(at, int) else self._place(at.col_offset)
        message = f"The formula of {self._name!r}, at character {place + 1}: {what}."
        return InputError(message, f"derived.{self._name}")

    def _amount(self, node: ast.expr, depth: int, *kinds: Kind) -> Term:
        term = self._term(node, depth)
        if term.kind == "text" and "date" in kinds and (day := parse_date(str(term.value))) is not None:
            term = Term("constant", value=float(day), kind="date")
        if term.kind not in (kinds := kinds or ("number",)):
            cure = ", as in job == 'clerk'" if term.kind in ("category", "text") else ""
            cure = f". A category can only be compared{cure}" if cure else ". Use days(from, to) for dates"
            raise self._fault(
                node, f"{self._written(node)} is a {term.kind}, and a {kinds[0]} is needed{cure}"
            )
        return term

    def _alike(self, nodes: list[ast.expr], depth: int) -> tuple[Term, ...]:
        first = self._amount(nodes[0], depth, "number", "date")
        return first, *(self._amount(each, depth, first.kind) for each in nodes[1:])

    def _term(self, node: ast.expr, depth: int) -> Term:
        if (depth := depth + 1) > MOST_DEPTH + 1:
            raise self._fault(
                node, f"it is nested over {MOST_DEPTH} deep. Part it into several derived features"
            )
        match node:
            case ast.Constant(value=str(text)):
                return Term("constant", value=text, kind="text")
            case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e308:
                return Term("constant", value=float(number))
            case ast.Name():
                return self._feature(node)
            case ast.UnaryOp(op=ast.UAdd()):
                return self._amount(node.operand, depth)
            case ast.UnaryOp(op=ast.USub() | ast.Not()):
                op = "not" if isinstance(node.op, ast.Not) else "negative"
                return Term(op, (self._amount(node.operand, depth),))
            case ast.BinOp(op=ast.Sub()):
                return Term("-", self._alike([node.left, node.right], depth))
            case ast.BinOp() if type(node.op) in _OPERATORS:
                sides = self._amount(node.left, depth), self._amount(node.right, depth)
                return Term(_OPERATORS[type(node.op)], sides)
            case ast.BoolOp():
                return Term(
                    _OPERATORS[type(node.op)], tuple(self._amount(each, depth) for each in node.values)
                )
            case ast.Compare(ops=[op], comparators=[right]):
                return self._comparison(node.left, op, right, depth)
            case ast.Compare():
                raise self._fault(node, "compare two things at a time, and join the comparisons with `and`")
            case ast.IfExp():
                return self._call("if", [node.test, node.body, node.orelse], depth)
            case ast.Call(func=ast.Name(), keywords=[]) if (
                name := self._written(node.func).lower()
            ) in _FUNCTIONS:
                least, most = _FUNCTIONS[name]
                if not least <= len(node.args) <= most:
                    count = least if least == most else f"{least} to {most}"
                    raise self._fault(node, f"{name} takes {count} arguments, not {len(node.args)}")
                return self._call(name, node.args, depth)
        raise self._fault(
            node,
            f"{self._written(node)!r:.80} is not allowed. Use numbers, columns, + - * /, comparisons, "
            f"and, or, not, and the functions {', '.join(_FUNCTIONS)}",
        )

    def _feature(self, node: ast.Name) -> Term:
        name = self._written(node).removeprefix("`").removesuffix("`")
        if name not in self._known:
            guess = nearest(name, list(self._known))
            cure = f"Did you mean {guess!r}?" if guess else f"There are {listing(self._known)}."
            raise self._fault(node, f"there is no column {name!r:.80} to use. {cure} Text goes in quotes")
        return Term("feature", value=name, kind=self._feature_of(name).type)

    def _call(self, name: str, nodes: list[ast.expr], depth: int) -> Term:
        if name == "days":
            start, end = (self._amount(each, depth, "date") for each in nodes)
            return Term("-", (end, start))
        if name == "abs":
            return Term(name, (self._amount(nodes[0], depth),))
        if name == "is_blank":
            return Term(name, (self._amount(nodes[0], depth, "number", "date", "category"),))
        test = (self._amount(nodes[0], depth),) if name == "if" else ()
        parts = self._alike(nodes[len(test) :], depth)
        return Term(name, (*test, *parts), kind=parts[0].kind)

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr, depth: int) -> Term:
        if isinstance(left, ast.Constant) and isinstance(op, ast.Eq | ast.NotEq):
            left, right = right, left
        if (subject := self._term(left, depth)).kind != "category":
            if type(op) not in _OPERATORS:
                raise self._fault(left, "only a category can be `in` a list. Use ==, < or >")
            return Term(_OPERATORS[type(op)], self._alike([left, right], depth))
        is_list = isinstance(op, ast.In | ast.NotIn)
        if not (
            isinstance(right, ast.List | ast.Tuple | ast.Set)
            if is_list
            else isinstance(op, ast.Eq | ast.NotEq)
        ):
            raise self._fault(
                left, "a category is compared with == or !=, or is `in` a list such as ['a', 'b']"
            )
        feature = self._feature_of(str(subject.value))
        members = tuple(self._category(feature, each) for each in getattr(right, "elts", [right]))
        within = Term("in", (subject,), members)
        return Term("not", (within,)) if isinstance(op, ast.NotEq | ast.NotIn) else within

    def _category(self, feature: Feature, node: ast.expr) -> str:
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        code = feature.code_of(ast.literal_eval(node) if is_text else self._written(node))
        if code is None:
            cure = f"Its categories are {listing(feature.categories)}"
            raise self._fault(node, f"{feature.name!r} is never {self._written(node):.80}. {cure}")
        return feature.categories[code]
