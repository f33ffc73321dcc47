"""Puts a judgement into a model whose trees stay as they are."""

from dataclasses import replace

from whytree.core.problems import InputError
from whytree.core.tree.judging import Checked
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Schema


def with_judgement(model: Model, checked: Checked) -> Model:
    """What it names and the schema lacks is added at the schema's end, so the trees' indexes hold."""
    before, now = model.judgement.derived, checked.judgement.derived
    for index in model.behind(model.tested):
        if (name := model.schema.features[index].name) in before and now.get(name) != before[name]:
            raise InputError(
                f"The tree's splits rest on the formula of {name!r}. Keep it as it is, or train again.",
                f"derived.{name}",
            )
    # An untested formula that has changed may have another type, and has no range from training.
    features = [
        checked.features[each.name] if each.name in now and now[each.name] != before.get(each.name) else each
        for each in model.schema.features
    ]
    features += [each for name, each in checked.features.items() if name not in model.schema.index_of]
    others = tuple(name for name in model.schema.other_columns if name not in checked.features)
    stale = {name for name in before if now.get(name) != before[name]}
    return replace(
        model,
        schema=Schema(tuple(features), others),
        judgement=checked.judgement,
        threshold=checked.threshold,
        spreads={name: each for name, each in model.spreads.items() if name not in stale},
        baselines={name: each for name, each in model.baselines.items() if name not in stale},
    )
