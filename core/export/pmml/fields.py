"""A model's inputs and target, as PMML declares them."""

from collections.abc import Iterable

from whytree.core.export.field_names import FieldNames
from whytree.core.export.pmml.writer import Writer
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature

NUMBER = {"optype": "continuous", "dataType": "double"}
TEXT = {"optype": "categorical", "dataType": "string"}

# With no square bracket, at which pypmml cuts a constant short.
_ISO_DATE = r"^(\d{4})-(\d{2})-(\d{2})(T.+| .+)?$"


class Fields:
    """A date comes as text and is compared as the number YYYYMMDD, which `days` names by feature.

    PMML has a type for dates, but pypmml reads every ISO date in such a field as missing.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._inputs = [model.schema.features[model.schema.index_of[name]] for name in model.inputs]
        self.names = FieldNames(model.inputs)
        self.target = self.names.new(model.target)
        self.days = {
            each.name: self.names.new(f"yyyymmdd({each.name})")
            for each in self._inputs
            if each.type == "date"
        }

    def declare(self, xml: Writer) -> None:
        with xml.within("DataDictionary", numberOfFields=len(self._inputs) + 1):
            for feature in self._inputs:
                _data_field(xml, feature)
            classes = self._model.classes
            _data_field(
                xml, Feature(self.target, "category" if classes else "number", classes), is_input=False
            )
        if self.days:
            with xml.within("TransformationDictionary"):
                for name, day in self.days.items():
                    _day_field(xml, name, day)

    def outer_schema(self, xml: Writer) -> None:
        """It makes an unseen category missing, and gives no answer to a row that lacks a required value."""
        required = {self._model.schema.features[index].name for index in self._model.required}
        with xml.within("MiningSchema"):
            xml.add("MiningField", name=self.target, usageType="target")
            for feature in self._inputs:
                if feature.name in required:
                    xml.add("MiningField", name=feature.name, missingValueTreatment="returnInvalid")
                elif feature.type == "category":
                    xml.add("MiningField", name=feature.name, invalidValueTreatment="asMissing")
                else:
                    xml.add("MiningField", name=feature.name)

    def inner_schema(self, xml: Writer, names: Iterable[str], *, has_target: bool = True) -> None:
        with xml.within("MiningSchema"):
            if has_target:
                xml.add("MiningField", name=self.target, usageType="target")
            for name in names:
                xml.add("MiningField", name=name)


def _data_field(xml: Writer, feature: Feature, *, is_input: bool = True) -> None:
    with xml.within("DataField", name=feature.name, **(NUMBER if feature.type == "number" else TEXT)):
        for code, category in enumerate(feature.categories):
            for text in feature.spellings(code) if is_input else [category]:
                xml.add("Value", value=text)
        if feature.type == "date":
            xml.add("Value", value="", property="missing")
        if feature.type != "category":  # To a category, a code is a value never seen.
            for special in (*map(feature.to_json, feature.special_numbers), *feature.special_texts):
                xml.add("Value", value=special, property="missing")


def _day_field(xml: Writer, name: str, day: str) -> None:
    with xml.within("DerivedField", name=day, **NUMBER), xml.within("Apply", function="if"):
        with xml.within("Apply", function="matches", mapMissingTo="false"):
            xml.add("FieldRef", field=name)
            xml.constant(_ISO_DATE)
        with xml.within("Apply", function="replace"):
            xml.add("FieldRef", field=name)
            xml.constant(_ISO_DATE)
            xml.constant("$1$2$3")
