"""The Open Inference Protocol's tensors, as JSON and as bytes. An input is one column, or all of them."""

import struct
from collections.abc import Sequence
from types import NoneType
from typing import Any

from whytree.core.problems import InputError, listing
from whytree.core.table.scalars import as_printed
from whytree.service.protocols.inquiry import Features, Room

_INTEGERS = {"INT8": "b", "INT16": "h", "INT32": "i", "INT64": "q"}
_INTEGERS |= {f"U{datatype}": code.upper() for datatype, code in _INTEGERS.items()}
_FLOATS = {"FP16": "e", "BF16": "H", "FP32": "f", "FP64": "d"}
_LAYOUTS = {name: struct.Struct(f"<{code}") for name, code in ({"BOOL": "?"} | _INTEGERS | _FLOATS).items()}
# What JSON may hold for each datatype.
_KINDS: dict[str, set[type]] = {
    "BYTES": {str, NoneType},
    "BOOL": {bool, NoneType},
    **{datatype: {int, NoneType} for datatype in _INTEGERS},
    **{datatype: {int, float, NoneType} for datatype in _FLOATS},
}
_NARROW = {"FP16": 2, "FP32": 4}
_LENGTH = struct.Struct("<I")
_ONE_ROW = ([1], [1, 1])


def rows_of(inputs: Any, binary: bytes, room: Room) -> list[Features]:
    """`binary` is what follows the JSON: the tensors that have a `binary_data_size`, in order."""
    if not binary and (row := _plain_row(inputs)):
        return [row]
    try:
        names = [tensor["name"] for tensor in inputs]
    except (TypeError, KeyError):
        names = []
    if {*map(type, names)} != {str}:
        raise InputError("`inputs` must be a list of tensors, one for each feature, each with its `name`.")
    count = _length(inputs[0])
    room.check(count, names)
    columns: dict[str, list[Any]] = {}
    start = 0
    for name, tensor in zip(names, inputs, strict=True):
        if name in columns:
            raise _fault(tensor, "is sent twice. Send it once.")
        if (length := _length(tensor)) != count:
            raise _fault(tensor, f"has {length} rows, but {names[0]!r} has {count}. Send as many of each.")
        columns[name], start = _values(tensor, binary, start, count)
    _check_used_up(binary, start)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def is_matrix(inputs: Any) -> bool:
    """Whether there is one tensor alone, of shape [n, k]."""
    if type(inputs) is not list or len(inputs) != 1 or type(inputs[0]) is not dict:
        return False
    shape = inputs[0].get("shape")
    has_two_sizes = type(shape) is list and list(map(type, shape)) == [int, int]
    return (
        has_two_sizes
        and inputs[0]["shape"][0] >= 0
        and inputs[0]["shape"][1] > 0
        and type(inputs[0].get("name")) is str
    )


def matrix_rows(tensor: dict[str, Any], binary: bytes, room: Room) -> list[list[Any]]:
    count, width = tensor["shape"]
    room.check(count)
    cells, end = _values(tensor, binary, 0, count * width)
    _check_used_up(binary, end)
    return [cells[start : start + width] for start in range(0, len(cells), width)]


def _values(tensor: dict[str, Any], binary: bytes, start: int, count: int) -> tuple[list[Any], int]:
    """A tensor's values, and where the next one's bytes start."""
    datatype, parameters = tensor.get("datatype"), tensor.get("parameters")
    if type(datatype) is not str or datatype not in _KINDS:
        raise _fault(tensor, f"has the datatype {datatype!r:.80}. Choose from {listing(_KINDS)}.")
    size = parameters.get("binary_data_size") if type(parameters) is dict else None
    if size is None:
        cells = _from_json(tensor, datatype)
    elif type(size) is not int or not 0 <= size <= len(binary) - start:
        raise _fault(
            tensor,
            f"has a binary_data_size of {size!r:.80}, and {len(binary) - start} bytes are left for it. "
            "Check that and the header Inference-Header-Content-Length.",
        )
    elif datatype == "BYTES":
        cells, start = _texts(tensor, binary[start : start + size], count), start + size
    else:
        cells, start = _numbers(tensor, binary[start : start + size], count, datatype), start + size
    if len(cells) != count:
        raise _fault(tensor, f"has the shape {tensor['shape']}, but {len(cells)} values. Send {count}.")
    if n_bytes := _NARROW.get(datatype):
        cells = _as_printed(cells, n_bytes)
    return cells, start


def _as_printed(cells: list[Any], n_bytes: int) -> list[Any]:
    printed = {cell: as_printed(cell, n_bytes) for cell in {each for each in cells if type(each) is float}}
    return [printed[cell] if type(cell) is float else cell for cell in cells]


def _check_used_up(binary: bytes, start: int) -> None:
    if start != len(binary):
        raise InputError(
            f"The last {len(binary) - start} bytes are no tensor's. Check each binary_data_size."
        )


def _plain_row(inputs: Any) -> Features | None:
    """The usual request, sooner: one row, in flat JSON, with nothing wrong."""
    row = {}
    try:
        for tensor in inputs:
            [cell] = data = tensor["data"]
            if (
                type(data) is list
                and type(cell) in _KINDS[tensor["datatype"]]
                and tensor["shape"] in _ONE_ROW
            ):
                n_bytes = _NARROW.get(tensor["datatype"])
                row[tensor["name"]] = as_printed(cell, n_bytes) if n_bytes and type(cell) is float else cell
    except (TypeError, KeyError, ValueError):
        return None
    return row if len(row) == len(inputs) and {*map(type, row)} == {str} else None


def _length(tensor: dict[str, Any]) -> int:
    shape = tensor.get("shape")
    if type(shape) is list and shape and type(shape[0]) is int and shape[0] >= 0 and shape[1:] in ([], [1]):
        return shape[0]
    raise _fault(
        tensor,
        f"has the shape {shape!r:.80}. Send each feature as a tensor of shape [n] or [n, 1], "
        "or one tensor alone of shape [n, k].",
    )


def _from_json(tensor: dict[str, Any], datatype: str) -> list[Any]:
    cells = tensor.get("data")
    if type(cells) is not list:
        raise _fault(tensor, "has no values. Send a list in `data`, or bytes and a binary_data_size.")
    shape = tensor["shape"]
    if len(shape) == 2 and all(type(row) is list and len(row) == shape[1] for row in cells):
        cells = [cell for row in cells for cell in row]
    if not _KINDS[datatype].issuperset(map(type, cells)):
        wrong = next(cell for cell in cells if type(cell) not in _KINDS[datatype])
        raise _fault(tensor, f"is {datatype}, but holds {wrong!r:.80}. Correct the value or the datatype.")
    return cells


def _numbers(tensor: dict[str, Any], content: bytes, count: int, datatype: str) -> list[Any]:
    layout = _LAYOUTS[datatype]
    if len(content) != count * layout.size:
        raise _fault(
            tensor,
            f"has {len(content)} bytes, but {count} of {datatype} take {count * layout.size}. "
            "Correct its shape or its datatype.",
        )
    cells = [cell for (cell,) in layout.iter_unpack(content)]
    if datatype == "BF16":  # The upper half of an FP32.
        return [_LAYOUTS["FP32"].unpack(_LENGTH.pack(cell << 16))[0] for cell in cells]
    return cells


def _texts(tensor: dict[str, Any], content: bytes, count: int) -> list[str]:
    cells, end = [], 0
    try:
        for _ in range(count):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(content, end)[0]
            cells.append(content[start:end].decode())
    except UnicodeDecodeError:
        raise _fault(tensor, "holds text that is not UTF-8. Encode it so.") from None
    except struct.error:
        end = -1
    if end != len(content):
        raise _fault(tensor, f"does not hold {count} strings, each after its 4-byte length. Check its shape.")
    return cells


def _fault(tensor: dict[str, Any], what: str) -> InputError:
    return InputError(f"The tensor {tensor['name']!r:.200} {what}", tensor["name"])


def to_bytes(datatype: str, cells: Sequence[Any]) -> bytes:
    """An output, which is BYTES or FP64."""
    if datatype == "FP64":
        return struct.pack(f"<{len(cells)}d", *cells)
    return b"".join([_LENGTH.pack(len(text)) + text for text in map(str.encode, cells)])
