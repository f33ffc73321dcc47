"""The linear formulas that a model tree answers with."""

from dataclasses import dataclass, replace

import numpy as np

from whytree.core.table.table import Array


@dataclass(frozen=True, eq=False)
class Formulas:
    """A formula per node: its intercept, to which each coefficient times its feature is added in order."""

    features: Array  # int32: indexes into the schema, ascending
    fill: Array  # per feature, the number that stands in for a missing value
    intercept: Array  # per node
    coefficients: Array  # a row per node, a column per feature

    def of_nodes(self, nodes: Array) -> "Formulas":
        return replace(self, intercept=self.intercept[nodes], coefficients=self.coefficients[nodes])

    def evaluate(self, nodes: Array, numbers: Array) -> Array:
        """Each node's answer for its column of `numbers`, which has a row per feature."""
        total = self.intercept[nodes]
        with np.errstate(over="ignore", invalid="ignore"):
            for coefficient, fill, own in zip(self.coefficients.T, self.fill, numbers, strict=True):
                total += coefficient[nodes] * np.where(np.isnan(own), fill, own)
        return np.asarray(total)
