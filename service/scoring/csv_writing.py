"""Arrow columns as the CSV that `ScoreWriter` would write row by row."""

from collections.abc import Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whytree.core.table.numbers import format_number
from whytree.service.base.spreadsheets import FORMULA_STARTS, inert

_ROWS_AT_ONCE = 20_000
_NEEDS_QUOTES = np.frombuffer(b'",\r\n', np.uint8)
_FORMULA_STARTS = np.frombuffer("".join(FORMULA_STARTS).encode(), np.uint8)


def write_header(names: Sequence[str], output: IO[bytes]) -> None:
    write_rows(pa.table([[name] for name in names], names), output)


def write_rows(table: pa.Table, output: IO[bytes]) -> None:
    for batch in table.to_batches(_ROWS_AT_ONCE):
        cells = [_cells(column) for column in batch.columns]
        cells[-1] = pc.binary_join_element_wise(cells[-1], "\r\n", "")
        output.write(_bytes(pc.binary_join_element_wise(*cells, ","))[0].data)


def _cells(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary).take(column.indices).fill_null("")
    if pa.types.is_floating(column.type):
        return _numbers(column.cast(pa.float64())).fill_null("")
    texts = column.cast(pa.string()).fill_null("")
    return _quoted(_inert(texts)) if column.type in (pa.string(), pa.large_string()) else texts


def _numbers(column: pa.Array) -> pa.Array:
    """Arrow finds the same digits as Python, but turns to an exponent at other sizes."""
    coded = column.dictionary_encode()
    levels = coded.dictionary.to_numpy()
    texts, sizes = coded.dictionary.cast(pa.string()), np.abs(levels)
    if (is_far := (sizes < 1e-4) | (sizes >= 1e9)).any():
        spelled = pa.array(list(map(format_number, levels[is_far].tolist())))
        texts = pc.replace_with_mask(texts, pa.array(is_far), spelled)
    return texts.take(coded.indices)


def _inert(texts: pa.Array) -> pa.Array:
    content, offsets = _bytes(texts)
    if not np.isin(content[offsets[:-1][np.diff(offsets) > 1]], _FORMULA_STARTS).any():
        return texts
    starts = pc.is_in(pc.utf8_slice_codeunits(texts, 0, 1), pa.array(FORMULA_STARTS))
    risky = pc.and_not(starts, pc.match_substring_regex(texts, r"^-[0-9]{1,99}(\.[0-9]+)?$"))
    safe = pa.array(inert(texts.filter(risky).to_pylist(), decimal=","), pa.string())
    return pc.replace_with_mask(texts, risky, safe)


def _quoted(texts: pa.Array) -> pa.Array:
    content = _bytes(texts)[0].tobytes()
    if not any(mark in content for mark in _NEEDS_QUOTES.tolist()):
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, '[",\r\n]'), quoted, texts)


def _bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """All the texts end to end, and where each starts."""
    _, offset_buffer, content = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(texts) + 1, 4 * texts.offset)
    return np.frombuffer(content or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]
