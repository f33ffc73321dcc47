"""A table whose cells are still text: what lies between a file's format and its columns' types."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from whytree.core.problems import Caveat, InputError
from whytree.core.table.table import Array, ColumnType


class TextColumn:
    """Kept block by block as distinct texts and narrow codes, so a large file stays small in memory."""

    def __init__(self, name: str, declared: ColumnType | None = None) -> None:
        self.name = name
        self.declared = declared  # the type that the file itself gives
        self._blocks: list[tuple[pa.Array, Array]] = []

    def append(self, block: pa.Array) -> None:
        """Add rows, as strings without nulls."""
        encoded = block.dictionary_encode()
        codes = encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary)))
        self._blocks.append((encoded.dictionary, codes))

    def encoded(self) -> tuple[pa.Array, Array]:
        """The texts, some of them repeated, and each row's index into them."""
        codes, start = [], 0
        for texts, block_codes in self._blocks:
            codes.append(block_codes.astype(np.intp) + start)
            start += len(texts)
        all_texts = pa.concat_arrays([texts.cast(pa.large_string()) for texts, _ in self._blocks])
        return all_texts, np.concatenate(codes)

    def __iter__(self) -> Iterator[str]:
        for texts, codes in self._blocks:
            yield from map(texts.to_pylist().__getitem__, codes.tolist())


@dataclass(frozen=True)
class Cells:
    columns: list[TextColumn]
    read_as: dict[str, Any]
    warnings: list[Caveat]


def default_name(position: int) -> str:
    return f"column_{position + 1}"


def column_names(header: Sequence[str]) -> tuple[list[str], list[Caveat]]:
    """The header's names, with one made up for each blank."""
    names = [cell.strip() or default_name(position) for position, cell in enumerate(header)]
    [(commonest, count)] = Counter(names).most_common(1)
    if count > 1:
        raise InputError(
            f"{count} columns are named {commonest!r:.80}. Rename them, or give `header_row` if that "
            "row is not the header (0 for none).",
            "header_row",
        )
    warnings = [
        Caveat("unnamed_column", name, f"Column {position + 1} has no name, so it is called {name!r}.")
        for position, name in enumerate(names)
        if not header[position].strip()
    ]
    return names, warnings
