"""Counts a large delimited file's cells as its bytes go by, so that too many are never parsed or kept."""

from collections.abc import Iterable, Iterator

import numpy as np

from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.delimited import usual_width
from whytree.core.table.reading.detection import format_of_head
from whytree.core.table.reading.values import check_cells

_SAMPLE_LINES = 100
_LINES_AROUND_A_TABLE = 200  # Titles, the header and notes.


def counted(chunks: Iterable[bytes], size: int, options: ReadOptions, limits: ReadLimits) -> Iterator[bytes]:
    """The chunks of a file of `size` bytes at most. The readers count exactly whatever this lets pass."""
    # A cell takes a byte at least, so a shorter text needs neither a count nor its width.
    width = None if size > limits.max_cells else 0
    head, n_bytes, n_lines, n_quotes = b"", 0, 0, 0
    for chunk in chunks:
        head, n_bytes = head or chunk, n_bytes + len(chunk)
        if width is None and n_bytes > limits.max_cells:
            width = _width(head, options)
        if width != 0:
            content = np.frombuffer(chunk, np.uint8)
            ends = content == ord("\n" if b"\n" in chunk else "\r")
            if n_quotes % 2 or b'"' in chunk:
                is_quote = content == ord('"')
                ends &= np.logical_xor.accumulate(is_quote) == bool(n_quotes % 2)
                n_quotes += int(np.count_nonzero(is_quote))
            n_lines += int(np.count_nonzero(ends))
            check_cells(n_lines - _LINES_AROUND_A_TABLE - (options.header_row or 0), width or 0, limits)
        yield chunk


def _width(head: bytes, options: ReadOptions) -> int:
    """0 for what is not delimited text."""
    is_binary = b"\0" in head or head.startswith(b"\x1f\x8b")
    if is_binary or len(options.delimiter or ",") != 1 or options.delimiter in ('"', "\r", "\n"):
        return 0
    if (options.format or format_of_head(head)) != "csv":
        return 0
    lines = [line.decode("latin-1") + "\n" for line in head.splitlines()[:_SAMPLE_LINES] if line.strip()]
    return usual_width(lines, options.delimiter) if lines else 1
