"""Routes requests in Python, so that serving needs no compiler. `scoring` routes tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whytree.core.tree.tree import BLEND, LEAF, Tree

# The feature, the threshold, the children, the child for a missing value (or BLEND), and each category's.
_Step = tuple[int, float, list[int], int, dict[int, int] | None]
# Fewer rows than this go sooner one by one than through NumPy.
_FEW_ROWS = 8


@dataclass(frozen=True, slots=True)
class Route:
    """Where one tree sends a row. Nodes are in the order of their ids."""

    nodes: list[int]  # all that the row reaches, from the root
    leaves: dict[int, float]  # each with its share of the row, which is above 0
    forks: list[int]  # the splits that sent the row down every branch

    @property
    def trunk(self) -> list[int]:
        """The nodes that the row reaches before any fork divides it."""
        return self.nodes[: self.nodes.index(self.forks[0]) + 1] if self.forks else self.nodes


class Router:
    """Unpacks each node on its first visit, so a large tree costs only what requests reach."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._steps: list[_Step | None] = [None] * tree.n_nodes

    def leaf(self, values: Sequence[float]) -> int:
        """The leaf that answers a bound row, or BLEND if a split divides the row: `route` follows that."""
        return self._descend(0, values, [])

    def leaves(self, values: NDArray[np.float64]) -> Iterator[tuple[int, list[int]]]:
        """`leaf` for rows that lack nothing tested, given a line for each feature. A leaf may come twice."""
        waiting = [(0, np.arange(values.shape[1]))]
        while waiting:
            node, rows = waiting.pop()
            feature, threshold, children, if_missing, by_category = self._steps[node] or self._unpack(node)
            if feature == LEAF:
                yield node, rows.tolist()
            elif len(rows) < _FEW_ROWS:
                for row in rows.tolist():
                    yield self._descend(node, values[:, row].tolist(), []), [row]
            elif by_category is None:
                goes_left = values[feature][rows] <= threshold
                parts = zip(children, (rows[goes_left], rows[~goes_left]), strict=True)
                waiting += [part for part in parts if len(part[1])]
            else:
                codes = values[feature][rows].astype(np.intp)
                present = np.bincount(codes).nonzero()[0]
                taken = [by_category.get(code, if_missing) for code in present.tolist()]
                table = np.empty(present[-1] + 1, np.intp)
                table[present] = taken
                child_of = table[codes]
                for child in set(taken):
                    if child == BLEND:
                        yield BLEND, rows[child_of == child].tolist()
                    else:
                        waiting.append((child, rows[child_of == child]))

    def route(self, values: Sequence[float]) -> Route:
        route, waiting = Route([], {}, []), [(0, 1.0)]
        while waiting:
            start, share = waiting.pop()
            leaf = self._descend(start, values, route.nodes)
            if leaf != BLEND:
                route.leaves[leaf] = share
                continue
            route.forks.append(route.nodes[-1])
            for child in reversed(self._tree.children(route.nodes[-1])):
                if part := share * float(self._tree.share[child]):
                    waiting.append((child, part))
        return route

    def _descend(self, node: int, values: Sequence[float], reached: list[int]) -> int:
        steps = self._steps
        while node != BLEND:
            reached.append(node)
            feature, threshold, children, if_missing, by_category = steps[node] or self._unpack(node)
            if feature == LEAF:
                return node
            value = values[feature]
            if value != value:
                node = if_missing
            elif by_category is None:
                node = children[0] if value <= threshold else children[1]
            else:
                node = by_category.get(int(value), if_missing)
        return BLEND

    def _unpack(self, node: int) -> _Step:
        tree = self._tree
        children = tree.children(node)
        threshold = float(tree.threshold[node])
        by_category = None
        if children and math.isnan(threshold):
            by_category = {code: children[branch] for code, branch in tree.routes(node).items()}
        branch = int(tree.missing_branch[node])
        if_missing = children[branch] if children and branch != BLEND else BLEND
        step = self._steps[node] = (int(tree.feature[node]), threshold, children, if_missing, by_category)
        return step
