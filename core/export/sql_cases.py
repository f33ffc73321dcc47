"""One tree as a CASE expression that nests only a few levels, however deep the tree is."""

from collections.abc import Callable, Iterator

from whytree.core.export.sql_dialects import Dialect, quoted_name
from whytree.core.export.sql_lines import case
from whytree.core.tree.conditions import Condition, condition_into
from whytree.core.tree.schema import Schema
from whytree.core.tree.tree import BLEND, Tree

# A nested subtree has at most half of its parent's nodes, so this keeps the nesting within eight
# levels. SQLite's parser overflows at about a dozen.
_MOST_NODES_NESTED = 255


def alias_of(name: str) -> str:
    """SQLite renames a subquery's column that is called true or false."""
    return f"{name} (input)" if name.lower() in ("true", "false") else name


def input_named(name: str) -> str:
    """The feature's value, as the query has read it."""
    return f"x.{quoted_name(alias_of(name))}"


class TreeCase:
    """The largest branch of a split needs no test: it is what remains when the others have had their WHEN."""

    def __init__(self, tree: Tree, schema: Schema, dialect: Dialect) -> None:
        self._tree, self._schema, self._dialect = tree, schema, dialect
        self._size: list[int] = [end - node for node, end in enumerate(tree.end.tolist())]

    def lines(self, answer: Callable[[int], str], node: int = 0) -> list[str]:
        """The expression whose value is `answer` of the row's leaf, or NULL if the row is blended."""
        if self._size[node] == 1:
            return [answer(node)]
        return case(list(self._clauses(answer, node, [])))

    def _clauses(self, answer: Callable[[int], str], node: int, given: list[str]) -> Iterator[str]:
        """`given` are the tests that lead to a subtree too large to nest."""
        while self._size[node] > 1:
            children = self._tree.children(node)
            if self._tree.missing_branch[node] == BLEND:
                yield f"WHEN {' AND '.join([*given, self._takes_no_branch(node)])} THEN NULL"
            node = max(reversed(children), key=self._size.__getitem__)
            for child in children:
                if child == node:
                    continue
                tests = [*given, sql_test(condition_into(self._tree, self._schema, child), self._dialect)]
                if self._size[child] > _MOST_NODES_NESTED:
                    yield from self._clauses(answer, child, tests)
                else:
                    first, *rest = self.lines(answer, child)
                    yield f"WHEN {' AND '.join(tests)} THEN {first}"
                    yield from rest
        yield f"WHEN {' AND '.join(given)} THEN {answer(node)}" if given else f"ELSE {answer(node)}"

    def _takes_no_branch(self, node: int) -> str:
        feature = self._schema.features[self._tree.feature[node]]
        value, routes = input_named(feature.name), self._tree.routes(node)
        unlisted = tuple(name for code, name in enumerate(feature.categories) if code not in routes)
        if not unlisted:
            return f"{value} IS NULL"
        return sql_test(Condition(feature.name, "in", unlisted, True), self._dialect)


def sql_test(condition: Condition, dialect: Dialect) -> str:
    """A list of categories is taken as `in`."""
    value, bound = input_named(condition.feature), condition.value
    if bound is None:
        return f"{value} IS NULL" if condition.op == "missing" else f"{value} IS NOT NULL"
    if isinstance(bound, tuple):
        test = dialect.among(value, bound)
    else:
        test = f"{value} {condition.op} {dialect.bound(bound)}"
    return f"({test} OR {value} IS NULL)" if condition.or_missing else test
