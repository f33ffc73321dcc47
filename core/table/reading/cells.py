"""A table whose cells are still text: what lies between a file's format and its columns' types."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from whytree.core.problems import Caveat
from whytree.core.table.numbers import format_number
from whytree.core.table.reading.counts import MOST_DIGITS
from whytree.core.table.table import Array, ColumnType


class TextColumn:
    """Kept block by block, as plain numbers or as distinct texts and narrow codes, so that a large
    file stays small in memory."""

    def __init__(self, name: str, declared: ColumnType | None = None) -> None:
        self.name = name
        self.declared = declared  # the type that the file itself gives
        self.stored_as: pa.DataType | None = None
        self._blocks: list[tuple[pa.Array | None, Array]] = []  # texts and codes, or None and numbers

    def __len__(self) -> int:
        return sum(len(values) for _, values in self._blocks)

    def append(self, block: pa.Array) -> None:
        """Add rows: strings without nulls, or numbers."""
        is_numeric = pa.types.is_integer(block.type) or pa.types.is_floating(block.type)
        numbers = _exact_numbers(block) if is_numeric else _plain_counts(block)
        if numbers is not None:
            self._blocks.append((None, numbers))
            return
        encoded = (block.cast(pa.string()).fill_null("") if is_numeric else block).dictionary_encode()
        codes = encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary)))
        self._blocks.append((encoded.dictionary, codes))

    def append_counts(self, counts: Array) -> None:
        self._blocks.append((None, counts))

    def numbers(self) -> Array | None:
        """The values, NaN for null, if each came as a number or as digits with no leading zero."""
        if not self._blocks or any(texts is not None for texts, _ in self._blocks):
            return None
        blocks = [values for _, values in self._blocks]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def is_blank(self) -> bool:
        return not any("".join(texts.to_pylist()).strip() for texts, _ in self._text_blocks())

    def encoded(self) -> tuple[pa.Array, Array]:
        """The texts, some of them repeated, and each row's index into them."""
        all_texts, codes, start = [pa.array([], pa.large_string())], [np.empty(0, np.intp)], 0
        for texts, block_codes in self._text_blocks():
            all_texts.append(texts.cast(pa.large_string()))
            codes.append(block_codes.astype(np.intp) + start)
            start += len(texts)
        return pa.concat_arrays(all_texts), np.concatenate(codes)

    def __iter__(self) -> Iterator[str]:
        for texts, codes in self._text_blocks():
            yield from map(texts.to_pylist().__getitem__, codes.tolist())

    def _text_blocks(self) -> Iterator[tuple[pa.Array, Array]]:
        for texts, values in self._blocks:
            yield _spelled(values) if texts is None else (texts, values)


def _plain_counts(block: pa.Array) -> Array | None:
    """The whole numbers that the texts spell, if spelling them again gives the very same texts."""
    if block.type != pa.string() or not len(block):
        return None
    _, offset_buffer, content = block.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(block) + 1, 4 * block.offset)
    lengths = offsets[1:] - offsets[:-1]
    longest = int(lengths.max())
    if longest > MOST_DIGITS or not lengths.all():
        return None
    # In unsigned bytes, whatever comes before "0" wraps round to more than 9.
    digits: Array = np.frombuffer(content, np.uint8)[offsets[0] : offsets[-1]] - np.uint8(ord("0"))
    if digits.max() > 9:
        return None
    if longest == 1:
        return digits
    numbers: Array = block.cast(pa.uint32()).to_numpy()
    digits_needed = len(block) + sum(np.count_nonzero(numbers >= 10**power) for power in range(1, longest))
    if digits_needed < len(digits):  # the others are leading zeros
        return None
    return numbers.astype(np.min_scalar_type(numbers.max()))


def _exact_numbers(block: pa.Array) -> Array | None:
    """None if one is infinite, or a whole number that float64 may not hold."""
    numbers: Array = block.to_numpy(zero_copy_only=False)
    wide = numbers.astype(np.float64)
    if (np.abs(wide) >= (2**53 if pa.types.is_integer(block.type) else np.inf)).any():
        return None
    return wide if numbers.dtype.itemsize > 4 or numbers.dtype == np.float16 else numbers


def _spelled(numbers: Array) -> tuple[pa.Array, Array]:
    levels, codes = np.unique(numbers, return_inverse=True)
    if levels.dtype.kind != "f":
        return pa.array(levels).cast(pa.string()), codes
    texts = ["" if level != level else format_number(level) for level in levels.tolist()]
    return pa.array(texts, pa.string()), codes


@dataclass(frozen=True)
class Cells:
    columns: list[TextColumn]
    read_as: dict[str, Any]
    warnings: list[Caveat]


def default_name(position: int) -> str:
    return f"column_{position + 1}"


def column_names(header: Sequence[str]) -> tuple[list[str], list[Caveat]]:
    """The header's names, with one made up for each blank and each repeat."""
    given = [cell.strip() for cell in header]
    reserved, seen, suffixes = set(given), set(), Counter[str]()
    names, warnings = [], []
    for position, cell in enumerate(given):
        name = stem = cell or default_name(position)
        if not cell or cell in seen:
            while name in reserved:
                suffixes[stem] += 1
                name = f"{stem}_{suffixes[stem] + 1}"
            reserved.add(name)
            code, fault = (
                ("repeated_name", f"repeats the name {cell!r:.80}")
                if cell
                else ("unnamed_column", "has no name")
            )
            message = f"Column {position + 1} {fault}, so it is called {name!r:.90}."
            if position == 0:
                message += " If it is an index, as pandas and R write one, leave it out of training."
            warnings.append(Caveat(code, name, message))
        seen.add(cell)
        names.append(name)
    return names, warnings
