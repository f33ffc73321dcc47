"""PMML's model elements, for a tree, a forest and a model tree.

A forest's class and a formula's result take a chain of two models. The first works the answer out by the
service's own arithmetic. The second makes it the target's value, so that no consumer sees another one.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from whytree.core.export.pmml.fields import NUMBER, TEXT, Fields
from whytree.core.export.pmml.nodes import STRATEGIES, write_nodes
from whytree.core.export.pmml.writer import Writer
from whytree.core.table.table import Array
from whytree.core.tree.formulas import Formulas
from whytree.core.tree.model import TIE, Model


class ModelWriter:
    def __init__(self, xml: Writer, fields: Fields, model: Model) -> None:
        self._xml, self._fields, self._model = xml, fields, model
        self._new_name = fields.names.new

    def write(self) -> None:
        model = self._model
        if model.trees[0].formulas is not None:
            self._model_tree(model.trees[0].formulas)
        elif len(model.trees) == 1:
            self._tree()
        elif model.classes:
            self._forest_of_classes()
        else:
            self._forest_of_numbers()

    def _tree(self) -> None:
        xml, model = self._xml, self._model
        with xml.within("TreeModel", functionName=model.task, **STRATEGIES):
            self._fields.outer_schema(xml)
            with xml.within("Output"):
                self._prediction()
                for name in model.classes:
                    field = self._new_name(f"probability({name})")
                    xml.add("OutputField", name=field, **NUMBER, feature="probability", value=name)
                xml.add("OutputField", name=self._new_name("rule_id"), **TEXT, feature="entityId")
            write_nodes(xml, self._fields, model, model.trees[0])

    def _forest_of_numbers(self) -> None:
        with self._xml.within("MiningModel", functionName="regression"):
            self._fields.outer_schema(self._xml)
            with self._xml.within("Output"):
                self._prediction()
            self._average_of_trees()

    def _forest_of_classes(self) -> None:
        xml, model = self._xml, self._model
        means = {name: self._new_name(f"mean({name})") for name in model.classes}
        with self._chain():
            with self._segment("MiningModel"):
                self._fields.inner_schema(xml, model.inputs)
                with xml.within("Output"):
                    tests = self._tests_of_classes(means)
                self._average_of_trees()
            with self._segment("TreeModel", **STRATEGIES):
                used = [*means.values(), *(field for field, _ in tests.values())]
                self._fields.inner_schema(xml, dict.fromkeys(used))
                with xml.within("Output"):
                    self._prediction()
                    for name, mean in means.items():
                        self._pass_on(mean, f"probability({name})", NUMBER)
                with xml.within("Node"):
                    xml.add("True")
                    for name, (field, least) in tests.items():
                        with xml.within("Node", score=name):
                            xml.add("SimplePredicate", field=field, operator="greaterOrEqual", value=least)

    def _tests_of_classes(self, means: Mapping[str, str]) -> dict[str, tuple[str, float]]:
        """As `Model.choose`: the answer is the first class whose field reaches its number."""
        xml, model = self._xml, self._model
        for name, mean in means.items():
            xml.add(
                "OutputField", name=mean, **NUMBER, feature="probability", value=name, isFinalResult="false"
            )
        tests = {}
        if model.adverse is not None and model.threshold is not None and len(means) > 1:
            tests[model.adverse] = (means[model.adverse], model.threshold)
        rivals = {name: mean for name, mean in means.items() if name not in tests}
        with self._step("tie", "*") as tie:
            with xml.within("Apply", function="max"):
                for mean in rivals.values():
                    xml.add("FieldRef", field=mean)
            xml.constant(1 - TIE)
        for name, mean in rivals.items():
            with self._step(f"lead({name})", "-") as lead:
                xml.add("FieldRef", field=mean)
                xml.add("FieldRef", field=tie)
            tests[name] = (lead, 0.0)
        return tests

    def _average_of_trees(self) -> None:
        xml, model = self._xml, self._model
        with xml.within(
            "Segmentation", multipleModelMethod="average", missingPredictionTreatment="returnMissing"
        ):
            for tree in model.trees:
                with self._segment("TreeModel", **STRATEGIES):
                    self._fields.inner_schema(xml, (model.schema.features[each].name for each in tree.tested))
                    write_nodes(xml, self._fields, model, tree)

    def _model_tree(self, formulas: Formulas) -> None:
        xml, model = self._xml, self._model
        leaf, rule = self._new_name("leaf"), self._new_name("rule")
        with self._chain():
            with self._segment("TreeModel", **STRATEGIES):
                self._fields.inner_schema(xml, model.inputs, has_target=False)
                with xml.within("Output"):
                    xml.add(
                        "OutputField", name=leaf, **NUMBER, feature="predictedValue", isFinalResult="false"
                    )
                    xml.add("OutputField", name=rule, **TEXT, feature="entityId", isFinalResult="false")
                    total = self._sum_of_terms(formulas, leaf)
                write_nodes(xml, self._fields, model, model.trees[0])
            with self._segment("RegressionModel"):
                self._fields.inner_schema(xml, (total, rule))
                with xml.within("Output"):
                    self._prediction()
                    self._pass_on(rule, "rule_id", TEXT)
                with xml.within("RegressionTable", intercept=0):
                    xml.add("NumericPredictor", name=total, coefficient=1)

    def _sum_of_terms(self, formulas: Formulas, leaf: str) -> str:
        """A field per term, since a regression table may add its terms in any order."""
        xml, model = self._xml, self._model
        with self._step("intercept", "+") as total:
            self._by_leaf(leaf, formulas.intercept)
            xml.constant(0)
        for index, fill, coefficients in zip(
            formulas.features.tolist(), formulas.fill.tolist(), formulas.coefficients.T, strict=True
        ):
            if coefficients[model.trees[0].is_leaf].any():
                name, so_far = model.schema.features[index].name, total
                with self._step(f"sum({name})", "+") as total:
                    xml.add("FieldRef", field=so_far)
                    with xml.within("Apply", function="*"):
                        self._by_leaf(leaf, coefficients)
                        self._filled(name, fill)
        return total

    def _filled(self, name: str, fill: float) -> None:
        xml = self._xml
        with xml.within("Apply", function="if"):
            with xml.within("Apply", function="isMissing"):
                xml.add("FieldRef", field=name)
            xml.constant(fill)
            xml.add("FieldRef", field=name)

    def _by_leaf(self, leaf: str, numbers: Array) -> None:
        leaves = self._model.trees[0].is_leaf.nonzero()[0].tolist()
        self._looked_up(leaf, {node: float(numbers[node]) for node in leaves})

    def _looked_up(self, field: str, numbers: Mapping[int, float]) -> None:
        xml = self._xml
        with xml.within("Discretize", field=field, dataType="double"):
            for key, number in numbers.items():
                with xml.within("DiscretizeBin", binValue=number):
                    xml.add("Interval", closure="closedClosed", leftMargin=key, rightMargin=key)

    @contextmanager
    def _chain(self) -> Iterator[None]:
        with self._xml.within("MiningModel", functionName=self._model.task):
            self._fields.outer_schema(self._xml)
            with self._xml.within("Segmentation", multipleModelMethod="modelChain"):
                yield

    @contextmanager
    def _segment(self, tag: str, **attributes: str | float) -> Iterator[None]:
        with self._xml.within("Segment"):
            self._xml.add("True")
            with self._xml.within(tag, **{"functionName": self._model.task, **attributes}):
                yield

    @contextmanager
    def _step(self, wanted: str, function: str) -> Iterator[str]:
        """A number on the way to the answer: `function` of what is written inside."""
        xml, name = self._xml, self._new_name(wanted)
        with (
            xml.within("OutputField", name=name, **NUMBER, feature="transformedValue", isFinalResult="false"),
            xml.within("Apply", function=function),
        ):
            yield name

    def _prediction(self) -> None:
        kind = TEXT if self._model.classes else NUMBER
        self._xml.add("OutputField", name=self._new_name("prediction"), **kind, feature="predictedValue")

    def _pass_on(self, field: str, wanted: str, kind: Mapping[str, str]) -> None:
        with self._result(wanted, kind):
            self._xml.add("FieldRef", field=field)

    @contextmanager
    def _result(self, wanted: str, kind: Mapping[str, str]) -> Iterator[str]:
        name = self._new_name(wanted)
        with self._xml.within("OutputField", name=name, **kind, feature="transformedValue"):
            yield name
