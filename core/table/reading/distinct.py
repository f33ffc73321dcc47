"""A column as its distinct texts, which is all that typing looks at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whytree.core.problems import Caveat
from whytree.core.table.reading.cells import TextColumn
from whytree.core.table.table import Array


@dataclass(frozen=True, eq=False)
class Distinct:
    """`codes` gives each row's index into `texts`. Every mask here has one entry per text."""

    name: str
    texts: pa.Array
    codes: Array

    @classmethod
    def of(cls, column: TextColumn) -> "Distinct":
        texts, codes = column.encoded()
        trimmed = pc.utf8_trim_whitespace(texts).dictionary_encode()
        indices = as_numpy(trimmed.indices).astype(np.min_scalar_type(len(trimmed.dictionary)))
        return cls(column.name, trimmed.dictionary, indices[codes])

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.texts))

    @cached_property
    def blank(self) -> Array:
        return as_numpy(pc.equal(self.texts, ""))

    def rows(self, mask: Array) -> int:
        return int(self.counts[mask].sum())

    def first(self, mask: Array) -> str:
        """The first cell among `mask`, as a message names it."""
        row = int(np.argmax(mask[self.codes]))
        return f"data row {row + 1} has {self.texts[int(self.codes[row])].as_py()!r:.80}"

    def caveat(self, code: str, message: str) -> Caveat:
        return Caveat(code, self.name, f"In {self.name!r}, {message}")


def matches(texts: pa.Array, pattern: str) -> Array:
    return as_numpy(pc.match_substring_regex(texts, pattern))


def as_numpy(values: pa.Array) -> Array:
    return np.asarray(values.to_numpy(zero_copy_only=False))
