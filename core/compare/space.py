"""One set of terms for two trees that were trained on different tables."""

from functools import cache, cached_property

import numpy as np

from whytree.core.table.table import Array, ColumnType
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Region, Regions
from whytree.core.tree.schema import Feature

Box = dict[int, Region]  # by index into the shared features


class Side:
    """A single tree, spoken of in the shared features."""

    def __init__(self, model: Model, shared: list[Feature], tree: int = 0) -> None:
        self.model, self.tree, self._shared = model, model.trees[tree], shared
        self.regions = Regions(model, self.tree)
        place = {(feature.name, feature.type): index for index, feature in enumerate(shared)}
        features = model.schema.features
        self._place = {index: place[features[index].name, features[index].type] for index in model.tested}
        self._codes = cache(self._own_codes)

    def box(self, node: int) -> Box:
        return {
            self._place[index]: self._restated(index, own) for index, own in self.regions.box(node).items()
        }

    def split(self, node: int) -> tuple[int, list[tuple[int, Region]]]:
        index, children = self.regions.split(node)
        return self._place[index], [(child, self._restated(index, own)) for child, own in children]

    @cached_property
    def tested_above(self) -> Array:
        """Per node, a bit for each feature on its path. Past 64 features, some share a bit."""
        bit_of = np.zeros(len(self.model.schema.features) + 1, np.uint64)
        for index, place in self._place.items():
            bit_of[index] = 1 << place % 64
        ancestor = np.maximum(self.tree.parent, 0)
        bits = bit_of[self.tree.feature[ancestor]]
        while ancestor.any():
            bits, ancestor = bits | bits[ancestor], ancestor[ancestor]
        return bits

    def _restated(self, index: int, own: Region) -> Region:
        """A category that only the other tree knows goes wherever this one sends a missing value."""
        codes = self._codes(index)
        if codes is None:
            return own
        bits = f"{own.members:b}"[::-1].ljust(len(self.model.schema.features[index].categories), "0")
        bits += "1" if own.missing else "0"
        return own._replace(members=int("".join([bits[code] for code in reversed(codes)]), 2))

    def _own_codes(self, index: int) -> list[int] | None:
        """This tree's code for each shared category, -1 if it has none. None if they are the same."""
        feature, categories = self.model.schema.features[index], self._shared[self._place[index]].categories
        if feature.categories == categories:
            return None
        return [-1 if code is None else code for code in map(feature.code_of, categories)]


class Space:
    """`features` are those that either tree tests, with the categories that either knows."""

    def __init__(self, old: Model, new: Model) -> None:
        found: dict[tuple[str, ColumnType], dict[str, None]] = {}
        for model in (old, new):
            for feature in (model.schema.features[index] for index in model.tested):
                found.setdefault((feature.name, feature.type), {}).update(dict.fromkeys(feature.categories))
        self.features = [Feature(name, type, tuple(known)) for (name, type), known in found.items()]
        self.old, self.new = Side(old, self.features), Side(new, self.features)

    @property
    def retyped(self) -> list[str]:
        """The names that both trees test, each as another type."""
        first = {feature.name: feature for feature in reversed(self.features)}
        return [feature.name for feature in self.features if first[feature.name] is not feature]


def is_empty(region: Region) -> bool:
    return not (region.members or region.missing)
