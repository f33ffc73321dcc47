"""The lines of a text file, for the formats that are parsed in Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from whytree.core.table.options import ReadOptions
from whytree.core.table.reading.decoding import as_utf8


@contextmanager
def text_lines(
    path: Path, options: ReadOptions, watch: Callable[[bytes], None]
) -> Iterator[tuple[Callable[[], Iterator[str]], str]]:
    """A function that gives the lines from the top each time it is called, and the encoding.

    `watch` sees the text piece by piece first, and may refuse it before a line is held whole.
    """
    encoding = "utf-8" if options.encoding is None else options.encoding
    with TemporaryFile("w+", encoding="utf-8") as text:
        for chunk in as_utf8(path, encoding):
            watch(chunk)
            text.buffer.write(chunk)

        def lines() -> Iterator[str]:
            text.seek(0)
            return iter(text)

        yield lines, encoding
