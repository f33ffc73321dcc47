"""A model's inputs as the controls of a form."""

from dataclasses import dataclass

from whytree.core.explain.sentences import in_language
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
    return Input(
        control=f"input-{index}",
        feature=feature,
        label=f"{label} ({unit})" if unit else label,
        choices={
            str(code): in_language(words.get(name), lang) or name
            for code, name in enumerate(feature.categories)
        },
        start=_typical(feature, spread),
        step=f"1e-{spread.decimals}",
    )


def _typical(feature: Feature, spread: Spread) -> str:
    """The commonest category, or the median."""
    if feature.type == "category":
        return str(next(iter(spread.commonest), 0)) if feature.categories else ""
    middle = spread.quantiles[len(spread.quantiles) // 2] if spread.quantiles else feature.low
    return "" if middle is None else str(feature.to_json(middle))
