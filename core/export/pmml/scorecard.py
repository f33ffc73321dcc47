"""A scorecard as a chain: PMML's `Scorecard` adds the points, and a second model answers from the total."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial

from whytree.core.explain.merging import Merged, merged_paths
from whytree.core.explain.scorecard.reasons import RANKED_DECIMALS
from whytree.core.export.pmml.fields import NUMBER, TEXT
from whytree.core.export.pmml.models import ModelWriter
from whytree.core.export.pmml.nodes import STRATEGIES, day_number, one_of
from whytree.core.export.scores import listed_risks, odds_of, outcomes
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.lines import lines_of
from whytree.core.tree.points import MOST_DOUBLINGS

_MOST_REASONS = 4


class ScorecardWriter(ModelWriter):
    def write(self) -> None:
        with self._chain():
            total, reasons = self._card()
            if self._model.classes:
                self._classes(total, reasons)
            else:
                self._amount(total)

    def _card(self) -> tuple[str, list[str]]:
        """Gives the fields of the total and of the ranked reasons."""
        xml, model = self._xml, self._model
        assert model.points
        # A characteristic has one reason code, and the points of a pair belong to two features.
        has_reasons = model.adverse is not None and all(len(each.tested) == 1 for each in model.trees)
        ranks = range(1, min(_MOST_REASONS, len(model.tested)) + 1) if has_reasons else ()
        total, reasons = self._new_name("total"), [self._new_name(f"ranked_{rank}") for rank in ranks]
        with self._segment(
            "Scorecard",
            functionName="regression",
            initialScore=model.points.base,
            useReasonCodes=str(has_reasons).lower(),
            reasonCodeAlgorithm="pointsBelow",
            baselineMethod="mean",
        ):
            self._fields.inner_schema(xml, model.inputs, has_target=False)
            with xml.within("Output"):
                xml.add("OutputField", name=total, **NUMBER, feature="predictedValue", isFinalResult="false")
                for rank, name in enumerate(reasons, 1):
                    xml.add(
                        "OutputField",
                        name=name,
                        **TEXT,
                        feature="reasonCode",
                        rank=rank,
                        isFinalResult="false",
                    )
            with xml.within("Characteristics"):
                self._characteristics(has_reasons)
        return total, reasons

    def _characteristics(self, has_reasons: bool) -> None:
        xml, model = self._xml, self._model
        points = {(line.tree, line.leaf): line.points for line in lines_of(model)}
        baselines = self._baselines() if has_reasons else []
        for number, tree in enumerate(model.trees):
            names = [model.schema.features[each].name for each in tree.tested]
            reason: dict[str, str | float] = {}
            if has_reasons:
                reason = {"reasonCode": names[0], "baselineScore": baselines[number]}
            with xml.within(
                "Characteristic", name=f"{number}: {' with '.join(names) or 'all rows'}", **reason
            ):
                paths = merged_paths(tree, range(tree.n_nodes), partial(condition_into, tree, model.schema))
                for leaf, path in paths:
                    with (
                        xml.within("Attribute", partialScore=points[number, leaf]),
                        self._joined("and", len(path)),
                    ):
                        for merged in path:
                            self._test(merged)
                        if not path:
                            xml.add("True")

    def _baselines(self) -> list[float]:
        """Each tree's average. Runtimes differ on ties and on a gap of zero, so neither is left to them.

        A feature's averages add up to a rounded number, less a step that grows with the feature's column.
        """
        trees, trees_of = self._model.trees, dict[int, list[int]]()
        baselines = [float(tree.value[0, 0]) for tree in trees]
        for number, tree in enumerate(trees):
            [index] = tree.tested
            trees_of.setdefault(index, []).append(number)
        step = 10**-RANKED_DECIMALS / (len(trees_of) + 1)
        for place, index in enumerate(sorted(trees_of), 1):
            first, *others = trees_of[index]
            rest = sum(baselines[each] for each in others)
            baselines[first] = round(baselines[first] + rest, RANKED_DECIMALS) - place * step - rest
        return baselines

    def _joined(self, operator: str, parts: int) -> AbstractContextManager[None]:
        if parts < 2:
            return nullcontext()
        return self._xml.within("CompoundPredicate", booleanOperator=operator)

    def _test(self, merged: Merged) -> None:
        """All that a line asks of one feature. No line is a catch-all, so text that is no date meets none."""
        xml, allowed, feature = self._xml, merged.allowed, self._model.schema.features[merged.index]
        ends = {"greaterThan": allowed.above, "lessOrEqual": allowed.at_most}
        bounds = [(operator, end) for operator, end in ends.items() if end is not None]
        with self._joined("or", allowed.present + allowed.missing):
            if allowed.present and allowed.categories is not None:
                listed = set(allowed.categories)
                one_of(xml, feature, [code for code, each in enumerate(feature.categories) if each in listed])
            elif allowed.present and bounds:
                with self._joined("and", len(bounds)):
                    for operator, end in bounds:
                        field = self._fields.days.get(feature.name, feature.name)
                        value = day_number(end) if isinstance(end, str) else end
                        xml.add("SimplePredicate", field=field, operator=operator, value=value)
            elif allowed.present:
                xml.add("SimplePredicate", field=feature.name, operator="isNotMissing")
            if allowed.missing:
                xml.add("SimplePredicate", field=feature.name, operator="isMissing")
            elif not allowed.present:
                xml.add("False")

    def _classes(self, total: str, reasons: list[str]) -> None:
        xml, (low, cut, high) = self._xml, outcomes(self._model)
        with self._segment("TreeModel", **STRATEGIES):
            self._fields.inner_schema(xml, (total, *reasons))
            with xml.within("Output"):
                self._prediction()
                self._pass_on(total, "score", NUMBER)
                with self._result(f"probability({low})", NUMBER) as risk:
                    self._risk(total)
                with self._result(f"probability({high})", NUMBER), xml.within("Apply", function="-"):
                    xml.constant(1)
                    xml.add("FieldRef", field=risk)
                for rank, reason in enumerate(reasons, 1):
                    with self._result(f"reason_{rank}", TEXT), xml.within("Apply", function="if"):
                        with xml.within("Apply", function="lessOrEqual"):
                            xml.add("FieldRef", field=total)
                            xml.constant(cut)
                        xml.add("FieldRef", field=reason)
            with xml.within("Node"):
                xml.add("True")
                for name, operator in ((low, "lessOrEqual"), (high, "greaterThan")):
                    with xml.within("Node", score=name):
                        xml.add("SimplePredicate", field=total, operator=operator, value=cut)

    def _risk(self, total: str) -> None:
        xml, odds = self._xml, odds_of(self._model)
        if risks := listed_risks(self._model):
            with xml.within("Apply", function="+"):  # Otherwise pypmml gives the number as text.
                self._looked_up(total, risks)
                xml.constant(0)
            return
        # `Odds.risk`, from the outside in.
        steps = [("/", 1), ("+", 1), ("*", odds.base_odds), ("pow", 2)]
        steps += [("max", -MOST_DOUBLINGS), ("min", MOST_DOUBLINGS)]
        for function, first in steps:
            xml.start("Apply", function=function)
            xml.constant(first)
        with xml.within("Apply", function="/"):
            with xml.within("Apply", function="-"):
                xml.add("FieldRef", field=total)
                xml.constant(odds.base_score)
            xml.constant(odds.points_to_double)
        for _ in steps:
            xml.end()

    def _amount(self, total: str) -> None:
        xml, points = self._xml, self._model.points
        assert points
        amount = self._new_name("amount")
        with self._segment("RegressionModel"):
            self._fields.inner_schema(xml, [total])
            with xml.within("Output"):
                self._prediction()
            with (
                xml.within("LocalTransformations"),
                xml.within("DerivedField", name=amount, **NUMBER),
                xml.within("Apply", function="*" if points.exponent > 0 else "/"),
            ):
                xml.add("FieldRef", field=total)
                xml.constant(float(10 ** abs(points.exponent)))
            with xml.within("RegressionTable", intercept=0):
                xml.add("NumericPredictor", name=amount, coefficient=1)
