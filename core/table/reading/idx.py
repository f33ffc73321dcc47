"""A zip of MNIST's idx files to cells: a row for each image, with its label and its pixels."""

import gzip
import math
import re
import struct
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

from whytree.core.problems import Caveat, InputError, listing, unknown
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.archives import opened_zip
from whytree.core.table.reading.cells import Cells, TextColumn
from whytree.core.table.reading.values import check_size, check_unpacked
from whytree.core.table.table import Array

# Two zeros, the type of the values, and the number of dimensions.
SIGNATURE = re.compile(rb"\x00\x00[\x08\x09\x0b-\x0e][\x01-\x04]")
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MOST_MEMBERS = 64


def read_idx(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    check_unpacked(path.stat().st_size, limits, "is")
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise _not_a_pair()
    with opened_zip(path) as archive:
        shapes = idx_shapes(archive)
        pairs = _pairs(shapes)
        part = options.sheet or max(pairs, key=lambda name: shapes[pairs[name][0]][0])
        if part not in pairs:
            raise unknown("set of images", part, pairs, "sheet")
        n_rows, *sides = shapes[pairs[part][0]]
        check_size(n_rows, math.prod(sides), limits)  # An image needs a pixel; the label adds a column.
        check_size(n_rows, math.prod(sides) + 1, limits)
        images, labels = (_values(archive, name, shapes[name], limits) for name in pairs[part])
    columns = [TextColumn("label", "category")]
    columns[0].append(pa.array(labels).cast(pa.string()))
    for position, pixels in enumerate(images.reshape(n_rows, -1).T):
        columns.append(TextColumn(f"pixel_{position}", "number"))
        columns[-1].append(pa.array(pixels))
    if len(pairs) == 1:
        return Cells(columns, {}, [])
    message = f"The zip holds the sets {listing(pairs)}. {part!r} was read. Give `sheet` for another."
    return Cells(columns, {"sheet": part}, [] if options.sheet else [Caveat("several_sheets", None, message)])


def idx_shapes(archive: ZipFile) -> dict[str, tuple[int, ...]]:
    """The dimensions of each member that is an idx file."""
    shapes = {}
    for name in archive.namelist()[:_MOST_MEMBERS]:
        head = _read(archive, name, 20)
        if SIGNATURE.match(head) and len(head) >= 4 + 4 * head[3]:
            shapes[name] = struct.unpack_from(f">{head[3]}I", head, 4)
    return shapes


def _pairs(shapes: dict[str, tuple[int, ...]]) -> dict[str, tuple[str, str]]:
    """Each file of images with its labels, under the start of its name, such as `train`."""
    labels = [name for name, shape in shapes.items() if len(shape) == 1]
    pairs = {}
    for images in (name for name in shapes if name not in labels):
        matches = [name for name in labels if _set_name(name) == _set_name(images)] or labels
        if len(matches) != 1 or _set_name(images) in pairs:
            raise _not_a_pair()
        if shapes[images][0] != shapes[matches[0]][0]:
            raise InputError(
                f"{images!r} has {shapes[images][0]:,} images, but {matches[0]!r} has "
                f"{shapes[matches[0]][0]:,} labels. Pack the two that belong together."
            )
        pairs[_set_name(images)] = (images, matches[0])
    if not pairs:
        raise _not_a_pair()
    return pairs


def _set_name(member: str) -> str:
    return re.split(r"[-_.](?:images|labels)", PurePosixPath(member).name)[0]


def _values(archive: ZipFile, name: str, shape: tuple[int, ...], limits: ReadLimits) -> Array:
    dtype = np.dtype(_TYPES[_read(archive, name, 4)[2]])
    start = 4 + 4 * len(shape)
    size = start + math.prod(shape) * dtype.itemsize
    check_unpacked(size, limits)
    content = _read(archive, name, size + 1)
    if len(content) != size:
        raise InputError(f"{name!r} does not have the {size:,} bytes that its header says. Pack it again.")
    values = np.frombuffer(content, dtype, offset=start).astype(dtype.newbyteorder("="), copy=False)
    if dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError(f"{name!r} holds a value that is not a finite number. Replace it.")
    return values


def _read(archive: ZipFile, name: str, most: int) -> bytes:
    with archive.open(name) as member:
        is_gzip = member.read(2) == b"\x1f\x8b"
    with archive.open(name) as member:
        return (gzip.GzipFile(fileobj=member) if is_gzip else member).read(most)


def _not_a_pair() -> InputError:
    return InputError(
        "idx files come as a zip of two: the images and their labels, such as train-images-idx3-ubyte.gz "
        "and train-labels-idx1-ubyte.gz. Pack them together."
    )
