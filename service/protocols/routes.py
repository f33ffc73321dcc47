from functools import partial
from importlib.metadata import version
from typing import Any

from flask import Response, request

from whytree.service.access.guard import RETRY_KEY, current_caller
from whytree.service.base.names import PRODUCTION
from whytree.service.base.roles import ROLES
from whytree.service.operations.routes import check_ready
from whytree.service.predictions.shortcut import Preparing
from whytree.service.protocols import schemas
from whytree.service.protocols.answering import ProtocolOptions, answering
from whytree.service.protocols.inquiry import Inquiry
from whytree.service.protocols.mlflow_scoring import Invocation
from whytree.service.protocols.open_inference import Inference, loaded_version, metadata
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import body_chunks
from whytree.service.web.current import current_service

routes = Blueprint(
    "protocols", __name__, description="The Open Inference Protocol and MLflow's scoring protocol"
)

_LIVE, _READY = "/v2/health/live", "/v2/health/ready"
_MODEL, _VERSION = "/v2/models/<model>", "/v2/models/<model>/versions/<ref>"
_INVOCATIONS = "/mlflow/<model>/invocations"
OPEN_PATHS = (_LIVE, _READY)
SHORTCUTS: dict[str, Preparing] = {
    f"{_MODEL}/infer": partial(answering, Inference),
    f"{_VERSION}/infer": partial(answering, Inference),
    _INVOCATIONS: partial(answering, Invocation),
}


@routes.serves("GET", _LIVE, needs=None)
@routes.response(200, schemas.LiveSchema)
def live() -> object:
    """The process answers."""
    return {"live": True}


@routes.serves("GET", _READY, needs=None)
@routes.response(200, schemas.ReadySchema)
def ready() -> object:
    """As /readyz."""
    check_ready()
    return {"ready": True}


@routes.serves("GET", "/v2", needs=ROLES)
@routes.response(200, schemas.ServerMetadataSchema)
def server_metadata() -> object:
    """The server's name, version and extensions."""
    return {"name": "whytree", "version": version("whytree"), "extensions": ["binary_tensor_data"]}


@routes.serves("GET", _MODEL, _VERSION, needs=["predict", "read"])
@routes.response(200, schemas.ModelMetadataSchema)
def model_metadata(model: str, ref: str = PRODUCTION) -> object:
    """A version's input and output tensors."""
    return metadata(current_service(), current_caller(), model, ref)


@routes.serves("GET", f"{_MODEL}/ready", f"{_VERSION}/ready", needs=["predict", "read"])
@routes.response(200, schemas.ReadySchema)
def model_ready(model: str, ref: str = PRODUCTION) -> object:
    """The version exists, and can answer."""
    found, _ = loaded_version(current_service(), current_caller(), model, ref)
    return {"name": found.model, "ready": True}


@routes.serves("POST", f"{_MODEL}/infer", f"{_VERSION}/infer", needs=["predict"])
@routes.doc(requestBody=schemas.INFERENCE_BODY, parameters=[RETRY_KEY])
@routes.options(ProtocolOptions)
@routes.response(200, schemas.InferenceReplySchema)
@routes.also_as("application/octet-stream")
def infer(_: dict[str, Any], model: str, ref: str | None = None) -> Response:
    """Answer rows, sent as a tensor for each feature or as one matrix. One bad row refuses them all."""
    return _answer(Inference, model, ref)


@routes.serves("GET", "/mlflow/<model>/ping", "/mlflow/<model>/health", needs=["predict", "read"])
@routes.response(200, schemas.ReadySchema)
def ping(model: str) -> object:
    """The model's production version can answer."""
    found, _ = loaded_version(current_service(), current_caller(), model, PRODUCTION)
    return {"name": found.model, "ready": True}


@routes.serves("POST", _INVOCATIONS, needs=["predict"])
@routes.doc(requestBody=schemas.INVOCATION_BODY, parameters=[RETRY_KEY])
@routes.options(ProtocolOptions)
@routes.response(200, schemas.InvocationReplySchema)
def invoke(_: dict[str, Any], model: str) -> Response:
    """Answer rows that are sent as to an MLflow scoring server. One bad row refuses them all."""
    return _answer(Invocation, model)


def _answer(protocol: type[Inquiry], model: str, ref: str | None = None) -> Response:
    answer = answering(protocol, request.args.to_dict(), model, ref)
    body = b"".join(body_chunks("max_batch_bytes"))
    return answer(current_service(), current_caller(), request.environ, body).response(request.environ)
