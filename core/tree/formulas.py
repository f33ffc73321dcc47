"""The linear formulas that a model tree answers with."""

from dataclasses import dataclass, replace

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
