"""A model's inputs as the controls of a form."""

from collections.abc import Iterable
from dataclasses import dataclass

from whytree.core.explain.sentences import in_language
from whytree.core.tree.declarations import Spread
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.core.tree.slices import typical_value
from whytree.service.console.typed_numbers import plain_number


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
        return (plain_number(typed) if self.feature.type == "number" else typed.strip()) or None

    def typed(self, value: object) -> str:
        """The reverse of `read`."""
        if value is None:
            return ""
        return str(
            self.feature.categories.index(str(value)) if str(value) in self.feature.categories else value
        )


def inputs_of(model: Model, lang: str) -> list[Input]:
    return [_input(model, model.schema.index_of[name], lang) for name in model.inputs]


def label_of(model: Model, index: int, lang: str) -> str:
    declared = model.declared_of(index)
    label = in_language(declared.label, lang) or model.schema.features[index].name
    return f"{label} ({unit})" if (unit := in_language(declared.unit, lang)) else label


def labels_of(model: Model, indexes: Iterable[int], lang: str) -> dict[str, str]:
    """By column, of those whose label says more than the name."""
    labels = {model.schema.features[index].name: label_of(model, index, lang) for index in indexes}
    return {name: label for name, label in labels.items() if label != name}


def _input(model: Model, index: int, lang: str) -> Input:
    feature, declared = model.schema.features[index], model.declared_of(index)
    spread, words = model.spreads.get(feature.name, Spread()), declared.categories or {}
    typical = typical_value(model, feature)
    start = "" if typical is None else str(typical if feature.categories else feature.to_json(typical))
    return Input(
        control=f"input-{index}",
        feature=feature,
        label=label_of(model, index, lang),
        choices={
            str(code): in_language(words.get(name), lang) or name
            for code, name in enumerate(feature.categories)
        },
        start=start,
        step=f"1e-{spread.decimals if spread.quantiles else _decimals(feature, start)}",
    )


def _decimals(feature: Feature, start: str) -> int:
    """For a slider, when the model does not say how many the column had."""
    if feature.type != "number" or not start:
        return 0
    known = (feature.low, feature.high, start)
    return min(6, max(len(str(each).partition(".")[2].rstrip("0")) for each in known))
