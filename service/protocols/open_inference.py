"""The Open Inference Protocol: an inference's request and reply, and a model's metadata."""

from typing import Any

import orjson
import sqlalchemy as sa

from whytree.core.problems import InputError, unknown
from whytree.core.tree.model import Model
from whytree.service.access.caller import Caller
from whytree.service.context import Service
from whytree.service.predictions.deciding import Decided, version_for
from whytree.service.protocols.inquiry import Features, Inquiry, Room, Sent, in_order, object_at, split_answer
from whytree.service.protocols.tensors import is_matrix, matrix_rows, rows_of, to_bytes
from whytree.service.registry.loading import explainer_of
from whytree.service.registry.lookup import VersionRef
from whytree.service.registry.tables import aliases, models, versions
from whytree.service.web.bodies import Reply, parse_json

HEADER_LENGTH = "Inference-Header-Content-Length"
_FIELDS = ("id", "model_name", "parameters", "inputs", "outputs")
# What clients send for other servers' schedulers and codecs. None of it could change an answer.
_NO_OPTIONS = frozenset({"binary_data_output", "content_type", "priority", "timeout"})
_OF_ANY_MODEL = ("explanation", "warnings", "decision_id")
_OF_A_REGRESSION = ("prediction", *_OF_ANY_MODEL)
_OF_A_CLASSIFIER = ("prediction", "probabilities", "classes", *_OF_ANY_MODEL)


class Inference(Inquiry):
    def __init__(self, sent: Sent, room: Room) -> None:
        length = _json_length(sent)
        request = parse_json(sent.body[:length])
        if type(request) is not dict:
            raise InputError('Send an object: {"inputs": [{"name", "shape", "datatype", "data"}, …]}.')
        for key in request:
            if key not in _FIELDS:
                raise unknown("field", key, _FIELDS, key)
        self._id = request.get("id")
        if self._id is not None and type(self._id) is not str:
            raise InputError("`id` must be a string.", "id")
        parameters = object_at(request, "parameters")
        self.options = {name: value for name, value in parameters.items() if name not in _NO_OPTIONS}
        self._is_binary = parameters.get("binary_data_output") is True
        self._wanted = _wanted(request.get("outputs"), self._is_binary)
        self.model_name, self._room = request.get("model_name"), room
        inputs: Any = request.get("inputs")
        self._matrix = inputs[0] if is_matrix(inputs) else None
        if self._matrix and self._matrix["shape"][1] > 1:
            self.rows = matrix_rows(self._matrix, sent.body[length:], room)
        else:
            self.rows = rows_of(inputs, sent.body[length:], room)

    def features_for(self, model: Model) -> list[Features]:
        for name in self._wanted:
            if name not in (names := _output_names(model)):
                raise unknown("output tensor", name, names, "outputs")
        if self._matrix is None:
            return self.rows
        name, width, schema = self._matrix["name"], self._matrix["shape"][1], model.schema
        is_a_column = name in schema.index_of or name in schema.other_columns
        if width == 1:
            if is_a_column or len(model.sendable) > 1:
                return self.rows
            return in_order(model, [[row[name]] for row in self.rows], self._room)
        if is_a_column:
            raise InputError(
                f"The tensor {name!r} is named as one column, but holds {width}. Give it the shape [n] or "
                "[n, 1]; or, if it holds every feature, give it a name that no column has.",
                name,
            )
        return in_order(model, self.rows, self._room)

    def reply(self, decided: Decided[list[Any]]) -> Reply:
        classes, answers = decided.model.classes, list(map(split_answer, decided.results))
        outputs, binary = [], []
        for name in self._wanted or _output_names(decided.model):
            output, cells = _described(name, classes, len(answers)), _cells(name, classes, answers)
            if self._wanted.get(name, self._is_binary):
                binary.append(to_bytes(output["datatype"], cells))
                output["parameters"] = {"binary_data_size": len(binary[-1])}
            else:
                output["data"] = cells
            outputs.append(output)
        version = decided.version
        reply = {"model_name": version.model, "model_version": str(version.number), "outputs": outputs}
        if self._id is not None:
            reply["id"] = self._id
        header = orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE)
        if not binary:
            return Reply(header)
        headers = [("Content-Type", "application/octet-stream"), (HEADER_LENGTH, str(len(header)))]
        return Reply(b"".join([header, *binary]), headers)


def loaded_version(service: Service, caller: Caller, name: str, ref: str) -> tuple[VersionRef, Model]:
    caller.require(("predict", "read"), name)
    version = version_for(service.db, caller, name, ref)
    return version, explainer_of(service, version.id).model


def metadata(service: Service, caller: Caller, name: str, ref: str) -> dict[str, Any]:
    version, model = loaded_version(service, caller, name, ref)
    numbers = sa.select(versions.c.number).join_from(versions, models).where(models.c.name == version.model)
    if caller.only_predicts:
        numbers = numbers.where(versions.c.id.in_(sa.select(aliases.c.version_id)))
    with service.db.read() as connection:
        known = [str(number) for number in connection.scalars(numbers.order_by(versions.c.number))]
    return {
        "name": version.model,
        "versions": known,
        "platform": "whytree",
        "inputs": [
            {"name": each.name, "datatype": "FP64" if each.type == "number" else "BYTES", "shape": [-1]}
            for each in model.sendable
        ],
        "outputs": [_described(output, model.classes, -1) for output in _output_names(model)],
    }


def _json_length(sent: Sent) -> int:
    text = sent.header_length
    if text is None:
        return len(sent.body)
    if not (text.isdecimal() and len(text) < 19 and 0 < int(text) <= len(sent.body)):
        raise InputError(
            f"{HEADER_LENGTH} must be the length of the JSON that opens the body, not {text!r:.80}."
        )
    return int(text)


def _wanted(outputs: Any, is_binary: bool) -> dict[str, bool]:
    """The outputs that a request names, and whether each is to come as bytes."""
    if outputs is None:
        return {}
    if type(outputs) is not list or not all(
        type(it) is dict and type(it.get("name")) is str for it in outputs
    ):
        raise InputError('`outputs` must be a list such as [{"name": "prediction"}].', "outputs")
    wanted = {}
    for output in outputs:
        name, parameters = output["name"], object_at(output, "parameters")
        for key, value in parameters.items():
            if value and key not in ("binary_data", "content_type"):
                raise InputError(f"The output tensor {name!r} takes no {key!r}. Leave it out.", name)
        wanted[name] = parameters.get("binary_data", is_binary) is True
    return wanted


def _output_names(model: Model) -> tuple[str, ...]:
    names = (_OF_A_CLASSIFIER if model.classes else _OF_A_REGRESSION) + (("score",) if model.points else ())
    return (*names, "band", "action") if model.judgement.has_actions else names


def _described(name: str, classes: tuple[str, ...], rows: int) -> dict[str, Any]:
    if name == "probabilities":
        return {"name": name, "datatype": "FP64", "shape": [rows, len(classes)]}
    datatype = "FP64" if name == "score" or (name == "prediction" and not classes) else "BYTES"
    return {"name": name, "datatype": datatype, "shape": [len(classes) if name == "classes" else rows]}


def _cells(name: str, classes: tuple[str, ...], answers: list[tuple[dict[str, Any], bytes]]) -> list[Any]:
    match name:
        case "prediction":
            return [answer["prediction"] for answer, _ in answers]
        case "score":
            return [float(answer["score"]) for answer, _ in answers]
        case "probabilities":
            return [answer["probabilities"][each] for answer, _ in answers for each in classes]
        case "classes":
            return list(classes)
        case "explanation":
            return [explanation.decode() for _, explanation in answers]
        case "warnings":
            return [orjson.dumps(answer["warnings"]).decode() for answer, _ in answers]
        case _:
            return [answer[name] or "" for answer, _ in answers]
