"""From a protocol's request to its reply, by way of `Decider`."""

import zlib
from functools import lru_cache, partial
from typing import IO, Any, NamedTuple
from wsgiref.types import WSGIEnvironment

from marshmallow import ValidationError, fields

from whytree.core.problems import InputError, unknown
from whytree.core.tree.model import Model
from whytree.service.access.caller import Caller
from whytree.service.base.errors import Problem, over_limit
from whytree.service.context import Service
from whytree.service.predictions.batch_answers import ProvedLargeError, written_in_child
from whytree.service.predictions.deciding import Decider
from whytree.service.predictions.questions import Asked
from whytree.service.predictions.schemas import PredictOptions
from whytree.service.predictions.shortcut import Answering
from whytree.service.protocols.inquiry import Features, Inquiry, Room, Sent
from whytree.service.web.bodies import LARGE_BYTES, Headers, Reply
from whytree.service.web.schemas import about, one_line

_WINDOWS = {"gzip": zlib.MAX_WBITS | 16, "deflate": zlib.MAX_WBITS}


class ProtocolOptions(PredictOptions):
    reference_column = fields.String(validate=one_line, metadata=about("The tensor or column of references."))


class _Address(NamedTuple):
    protocol: type[Inquiry]
    model: str
    ref: str | None
    query: dict[str, str]


def answering(
    protocol: type[Inquiry], query: dict[str, str], model: str, ref: str | None = None
) -> Answering:
    """What answers at this address."""
    ProtocolOptions().load(query)
    return partial(_answer, _Address(protocol, model, ref, query))


def _answer(
    address: _Address, service: Service, caller: Caller, environ: WSGIEnvironment, body: bytes
) -> Reply:
    caller.require("predict", address.model)
    body = _inflated(body, environ.get("HTTP_CONTENT_ENCODING"), service.settings.max_batch_bytes)
    sent = Sent(body, environ.get("CONTENT_TYPE", ""), environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH"))
    call = address, caller, sent, environ.get("HTTP_IDEMPOTENCY_KEY")
    if len(body) <= LARGE_BYTES:
        try:
            return _decide(service, *call, in_child=False)
        except ProvedLargeError:
            pass
    return Reply(*written_in_child(service, partial(_write_reply, call)))


def _write_reply(
    call: tuple[_Address, Caller, Sent, str | None], service: Service, file: IO[bytes]
) -> Headers:
    content, headers = _decide(service, *call, in_child=True)
    assert isinstance(content, bytes)
    file.write(content)
    return headers


def _decide(
    service: Service, address: _Address, caller: Caller, sent: Sent, key: str | None, *, in_child: bool
) -> Reply:
    inquiry = address.protocol(sent, Room(service.settings, in_child))
    if inquiry.model_name not in (None, "", address.model):
        raise InputError(
            f"The address names the model {address.model!r}, and `model_name` is {inquiry.model_name!r:.80}. "
            "Make them the same.",
            "model_name",
        )
    options, reference_column = _options(address, inquiry.options)

    def questions_for(model: Model) -> list[dict[str, Any]]:
        rows = inquiry.features_for(model)
        if reference_column is None:
            return [{"features": row} for row in rows]
        is_known = reference_column in model.schema.index_of or reference_column in model.schema.other_columns
        return [_with_reference(row, reference_column, is_known) for row in rows]

    decider = Decider(service, caller, address.model, idempotency_key=key, **options)
    fingerprint = ["whole", [inquiry.rows, reference_column]]
    return inquiry.reply(decider.decide(Asked(fingerprint, questions_for, all_or_none=True)))


def _options(address: _Address, in_body: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
    """A Decider's options, and the column of references."""
    given = dict(address.query)
    for name, value in [*in_body.items(), *([] if address.ref is None else [("version", address.ref)])]:
        if isinstance(value, list | dict):
            raise InputError(f"The option {name!r} takes one plain value.", name)
        if str(given.setdefault(name, value)) != str(value):
            raise InputError(f"The option {name!r} is given twice, and differently. Give it once.", name)
    return _loaded(**given)


@lru_cache(256, typed=True)
def _loaded(**given: Any) -> tuple[dict[str, Any], str | None]:
    try:
        options = ProtocolOptions().load(given)
    except ValidationError as error:
        raise Problem.from_messages(error.messages) from None
    return options, options.pop("reference_column", None)


def _with_reference(row: Features, column: str, is_known: bool) -> dict[str, Any]:
    """A column that training had stays among the features, as in a file."""
    if column not in row:
        raise unknown("tensor or column", column, row, "reference_column")
    reference = row[column]
    if type(reference) is float and reference.is_integer() and abs(reference) < 2**53:
        reference = int(reference)  # pandas makes floats of whole numbers once one is missing.
    if type(reference) is int:
        reference = str(reference)
    features = row if is_known else {name: value for name, value in row.items() if name != column}
    is_missing = reference == "" or reference != reference
    return {"features": features, "reference": None if is_missing else reference}


def _inflated(body: bytes, encoding: str | None, limit: int) -> bytes:
    if encoding and (encoding := encoding.lower()) != "identity":
        if encoding not in _WINDOWS:
            raise unknown("Content-Encoding", encoding, _WINDOWS, None)
        inflater = zlib.decompressobj(_WINDOWS[encoding])
        try:
            body = inflater.decompress(body, limit + 1)
            is_sound = len(body) > limit or (inflater.eof and not inflater.unused_data)
        except zlib.error:
            is_sound = False
        if not is_sound:
            raise Problem(400, f"The body is not one whole {encoding} stream. Check its Content-Encoding.")
    if len(body) > limit:
        raise over_limit("The body", limit, "bytes", "max_batch_bytes")
    return body
