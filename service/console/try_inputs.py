"""A model's inputs as the controls of a form."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate

from whytree.core.explain.sentences import in_language
from whytree.core.tree.baselines import Baseline
from whytree.core.tree.declarations import Spread
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature


@dataclass(frozen=True)
class Input:
    """A category's control sends its code, because a browser rewrites the line breaks in a value."""

    control: str
    feature: Feature
    label: str
    choices: dict[str, str]  # each category's word, by its code
    start: str
    step: str

    def read(self, typed: str) -> str | None:
        if typed in self.choices:
            return self.feature.categories[int(typed)]
        return typed.strip() or None

    def typed(self, value: object) -> str:
        """The reverse of `read`."""
        return str(self.feature.categories.index(str(value)) if self.choices else value)


def inputs_of(model: Model, lang: str) -> list[Input]:
    return [_input(model, model.schema.index_of[name], lang) for name in model.inputs]


def _input(model: Model, index: int, lang: str) -> Input:
    feature, declared = model.schema.features[index], model.declared_of(index)
    spread, words = model.spreads.get(feature.name, Spread()), declared.categories or {}
    label, unit = in_language(declared.label, lang) or feature.name, in_language(declared.unit, lang)
    start = _typical(feature, spread, model.baselines.get(feature.name))
    return Input(
        control=f"input-{index}",
        feature=feature,
        label=f"{label} ({unit})" if unit else label,
        choices={
            str(code): in_language(words.get(name), lang) or name
            for code, name in enumerate(feature.categories)
        },
        start=start,
        step=f"1e-{spread.decimals if spread.quantiles else _decimals(feature, start)}",
    )


def _typical(feature: Feature, spread: Spread, baseline: Baseline | None) -> str:
    """The commonest category, or the median. A regression has no spreads, so its histogram stands in."""
    value: float | None
    if spread.commonest:
        value = spread.commonest[0]
    elif spread.quantiles:
        value = spread.quantiles[len(spread.quantiles) // 2]
    elif baseline and baseline.codes:
        value = max(zip(baseline.counts, baseline.codes, strict=False))[1]
    elif baseline and baseline.edges:
        running = list(accumulate(baseline.counts[:-1]))
        value = (*baseline.edges, feature.high)[bisect_left(running, running[-1] / 2)]
    else:
        value = 0 if feature.categories else feature.low
    return "" if value is None else str(value if feature.categories else feature.to_json(value))


def _decimals(feature: Feature, start: str) -> int:
    """For a slider, when the model does not say how many the column had."""
    if feature.type != "number" or not start:
        return 0
    known = (feature.low, feature.high, start)
    return min(6, max(len(str(each).partition(".")[2].rstrip("0")) for each in known))
