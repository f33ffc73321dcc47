"""XML written as a stream, so that no depth of tree needs recursion."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from xml.sax.saxutils import XMLGenerator
from xml.sax.xmlreader import AttributesImpl

from whytree.core.problems import InputError
from whytree.core.table.numbers import format_number

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Past this, or the file would grow with the square of the depth.
_MOST_INDENTED = 20


class Writer:
    """Users' text belongs in attributes: there a reader keeps its line ends and spaces as they are."""

    def __init__(self) -> None:
        self._text = io.StringIO()
        self._xml = XMLGenerator(self._text, "UTF-8", short_empty_elements=True)
        self._xml.startDocument()
        self._open: list[str] = []
        self._is_empty = True

    def start(self, tag: str, /, **attributes: str | float) -> None:
        if self._open:
            self._new_line()
        self._xml.startElement(tag, AttributesImpl({key: _spelled(each) for key, each in attributes.items()}))
        self._open.append(tag)
        self._is_empty = True

    def end(self) -> None:
        tag = self._open.pop()
        if not self._is_empty:
            self._new_line()
        self._xml.endElement(tag)
        self._is_empty = False

    @contextmanager
    def within(self, tag: str, /, **attributes: str | float) -> Iterator[None]:
        self.start(tag, **attributes)
        yield
        self.end()

    def add(self, tag: str, /, **attributes: str | float) -> None:
        self.start(tag, **attributes)
        self.end()

    def constant(self, value: str | float) -> None:
        with self.within("Constant", dataType="string" if isinstance(value, str) else "double"):
            self._xml.characters(_spelled(value))

    def content(self) -> bytes:
        return f"{self._text.getvalue()}\n".encode()

    def _new_line(self) -> None:
        self._xml.ignorableWhitespace("\n" + " " * min(len(self._open), _MOST_INDENTED))


def _spelled(value: str | float) -> str:
    if not isinstance(value, str):
        return format_number(value)
    if found := _NOT_IN_XML.search(value):
        raise InputError(
            f"PMML is XML, which cannot hold the character U+{ord(found[0]):04X} in {value!r:.80}. "
            "Remove it from the table and train again, or export as `onnx` or `python`.",
            "format",
        )
    return value
