"""Says where a formula, a policy rule, a band or a valid range does not do what it seems to."""

from bisect import bisect_right

import numpy as np

from whytree.core.problems import Caveat
from whytree.core.table.table import Table
from whytree.core.tree.conditions import Condition
from whytree.core.tree.firing import can_be_met
from whytree.core.tree.judgement import Band, Rule
from whytree.core.tree.lines import score_range
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import columns_for
from whytree.core.tree.table_decisions import fired_on

OF_THE_MODEL = ("rule_outside_range", "band_not_reached")
OF_THE_ROWS = ("rows_outside_range", "rule_never_fired", "formula_always_blank")


def model_warnings(model: Model) -> list[Caveat]:
    found = []
    for rule in model.judgement.policy:
        if name := _shut_out_by(model, rule):
            message = (
                f"The rule {rule.name!r} can never fire: a request with such a value of {name!r} is outside "
                "its valid range, and gets an error instead of a decision. Widen the range, or drop the rule."
            )
            found.append(Caveat("rule_outside_range", name, message))
    reached = bands_reached(model)
    for band in model.judgement.bands:
        if band not in reached:
            message = (
                f"No leaf's probability of {model.adverse!r} falls in the band {band.name!r}, which starts "
                f"at {band.start:g}. Move it, or join it to a neighbour."
            )
            if model.points:
                lowest, highest = score_range(model)
                message = (
                    f"No score falls in the band {band.name!r}: the card gives from {lowest} to {highest} "
                    "points. Move it, or join it to a neighbour."
                )
            found.append(Caveat("band_not_reached", None, message))
    return found


def bands_reached(model: Model) -> list[Band]:
    """A mean of trees may fall anywhere between the means of their least and their greatest leaves."""
    bands = model.judgement.bands
    if not bands:
        return []
    starts = [each.start for each in bands]
    if model.points:
        first, last = (bisect_right(starts, each) for each in sorted(model.reach()[:, model.adverse_index]))
        return list(bands[first - 1 : last])
    risks = [tree.value[tree.is_leaf, model.adverse_index] for tree in model.trees]
    if len(risks) == 1:
        return [bands[at - 1] for at in np.unique(np.searchsorted(starts, risks[0], "right"))]
    ends = np.array([(each.min(), each.max()) for each in risks]).mean(axis=0)
    first, last = (bisect_right(starts, each) for each in ends)
    return list(bands[first - 1 : last])


def _shut_out_by(model: Model, rule: Rule) -> str | None:
    for index in model.valid_ranges:
        feature, declared = model.schema.features[index], model.declared_of(index)
        own = [each for each in rule.when if each.feature == feature.name]
        if declared.min is not None:
            own.append(Condition(feature.name, ">=", declared.min, True))
        if declared.max is not None:
            own.append(Condition(feature.name, "<=", declared.max, True))
        if not can_be_met(own, feature):
            return feature.name
    return None


def row_warnings(model: Model, table: Table) -> list[Caveat]:
    """`table` has the training rows."""
    columns, found = columns_for(model, table, {*model.terms, *model.valid_ranges}), []
    for index, (low, high) in model.valid_ranges.items():
        name, values = columns[index].name, columns[index].values.astype(np.float64)
        if outside := int(((values < low) | (values > high)).sum()):
            message = (
                f"In {outside:,} of the {table.n_rows:,} training rows, {name!r} is outside its valid range. "
                "They were learnt from and scored, though a request like them gets an error. Correct the "
                "rows, list such a value under `special`, or widen the range."
            )
            found.append(Caveat("rows_outside_range", name, message))
    for index in model.terms:
        if columns[index].is_missing().all():
            name = columns[index].name
            message = (
                f"The formula of {name!r} is blank in every training row. Check what it uses and divides by."
            )
            found.append(Caveat("formula_always_blank", name, message))
    for rule, fires in zip(model.judgement.policy, fired_on(model, table), strict=True):
        if not fires.any() and not _shut_out_by(model, rule):
            message = (
                f"The rule {rule.name!r} fires on no training row. That is as it should be if such cases "
                "never reached the table. Otherwise check its conditions."
            )
            found.append(Caveat("rule_never_fired", rule.when[0].feature, message))
    return found
