"""Routes one row in plain Python, so that serving needs no compiler. `scoring` routes tables."""

import math
from collections.abc import Sequence

from whytree.core.tree.tree import LEAF, Tree

# The feature, the threshold, the children, the child for a missing value, and each listed category's.
_Step = tuple[int, float, list[int], int, dict[int, int] | None]


class Router:
    """Unpacks each node on its first visit, so a large tree costs only what requests reach."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._steps: list[_Step | None] = [None] * tree.n_nodes

    def leaf(self, values: Sequence[float]) -> int:
        """The leaf that answers a bound row."""
        node, steps = 0, self._steps
        while True:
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

    def _unpack(self, node: int) -> _Step:
        tree = self._tree
        children = tree.children(node)
        threshold = float(tree.threshold[node])
        by_category = None
        if children and math.isnan(threshold):
            by_category = {code: children[branch] for code, branch in tree.routes(node).items()}
        if_missing = children[tree.missing_branch[node]] if children else node
        step = self._steps[node] = (int(tree.feature[node]), threshold, children, if_missing, by_category)
        return step
