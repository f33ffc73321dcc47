"""How each feature was distributed in training, kept so that drift needs no dataset."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from whytree.core.problems import InputError
from whytree.core.tree.schema import Feature

_MOST_ROWS = 2**53


@dataclass(frozen=True)
class Baseline:
    """A histogram. `counts` has a bin up to and including each edge, or one for each category code;
    then one for every other value; then one for missing values."""

    counts: tuple[int, ...]
    edges: tuple[float, ...] = ()
    codes: tuple[int, ...] = ()

    def fits(self, feature: Feature) -> bool:
        cuts = self.codes if feature.type == "category" else self.edges
        low, high = feature.low or 0.0, feature.high or 0.0
        return (
            len(self.counts) - 2 == len(cuts) == len(self.edges) + len(self.codes) == len(set(cuts))
            and all(type(count) is int and 0 <= count < _MOST_ROWS for count in self.counts)
            and any(self.counts)
            and (feature.type == "category" or None not in (feature.low, feature.high))
            and all(type(code) is int and 0 <= code < len(feature.categories) for code in self.codes)
            and all(math.isfinite(edge) and low <= edge <= high for edge in self.edges)
            and list(self.edges) == sorted(self.edges)
        )


def read_baselines(document: Mapping[str, Any]) -> dict[str, Baseline]:
    """From a model's document. No hash covers them, so each is checked against its feature."""
    features = {each["name"]: each for each in document["features"]}
    notes = document.get("baselines", {})
    if not isinstance(notes, dict):
        raise InputError("`baselines` must be an object. Export the model again.", "baselines")
    return {name: _baseline(name, note, features) for name, note in notes.items()}


def _baseline(name: str, note: Any, features: Mapping[str, Any]) -> Baseline:
    with suppress(KeyError, TypeError):
        baseline = Baseline(tuple(note["counts"]), tuple(note["edges"]), tuple(note["codes"]))
        if baseline.fits(Feature(**features[name])):
            return baseline
    raise InputError(
        f"The baseline of {name!r:.80} does not fit that feature. Export the model again.", "baselines"
    )
