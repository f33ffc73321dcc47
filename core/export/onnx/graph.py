"""An ONNX graph, built an operator at a time. A tensor is known by its name."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from whytree.core.export.field_names import FieldNames
from whytree.core.table.table import Array

# The first `ai.onnx.ml` that compares in float64, and the versions that were released with it.
_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")
_ROWS = "rows"


class Graph:
    def __init__(self, input_names: Iterable[str]) -> None:
        self._names = FieldNames(input_names)
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self.metadata: dict[str, str] = {}

    def input(self, name: str, kind: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, [_ROWS]))
        return name

    def output(self, wanted: str, tensor: str, kind: int, *width: int) -> None:
        name = self._names.new(wanted)
        self._nodes.append(helper.make_node("Identity", [tensor], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, [_ROWS, *width]))

    def apply(self, operator: str, *operands: str | float | list[int] | Array, **attributes: Any) -> str:
        """An operand that is no name becomes a constant."""
        inputs = [each if isinstance(each, str) else self.constant(each) for each in operands]
        name = self._names.new(f"{operator}_{len(self._nodes)}")
        domain = "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        attributes = {
            key: numpy_helper.from_array(each) if isinstance(each, np.ndarray) else each
            for key, each in attributes.items()
        }
        self._nodes.append(helper.make_node(operator, inputs, [name], domain=domain, **attributes))
        return name

    def constant(self, value: float | list[int] | Array) -> str:
        name = self._names.new(f"constant_{len(self._constants)}")
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def serialized(self, description: str) -> bytes:
        model = helper.make_model(
            helper.make_graph(self._nodes, "whytree", self._inputs, self._outputs, self._constants),
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="whytree",
            doc_string=description,
        )
        helper.set_model_props(model, self.metadata)
        return bytes(model.SerializeToString())
