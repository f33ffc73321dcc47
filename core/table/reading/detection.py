"""A file's format, told from its content: an upload has no name."""

import codecs
import re
from pathlib import Path

from whytree.core.table.reading import idx
from whytree.core.table.reading.archives import opened_zip

_HEAD_BYTES = 1 << 20
_BINARY_FORMATS = {
    "xls": re.compile(rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
    "parquet": re.compile(rb"PAR1[\x00-\x08\x15-\x1f]"),
    "idx": idx.SIGNATURE,
}
# A bracket alone is not enough, since a header may read [id],[name].
_TEXT_FORMATS = {
    "jsonl": re.compile(r'\s*+(\{\s*+".*\}\s*\n\s*+\{|\[\s*+["\d-].*\]\s*\n\s*+\[)'),
    "json": re.compile(r'\s*+(\{\s*+["}]|\[\s*+[\[{\]])'),
    "arff": re.compile(r"(\s|%[^\r\n]*+)*+@(relation|attribute)\s", re.IGNORECASE),
}


def format_of(path: Path) -> str:
    """The format of a file that is not packed."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for format, signature in _BINARY_FORMATS.items():
        if signature.match(head):
            return format
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    by_text = (format for format, start in _TEXT_FORMATS.items() if start.match(text))
    return zip_format_of(path) or next(by_text, "csv")


def zip_format_of(path: Path) -> str | None:
    """The format of a zip file that is more than a wrapping."""
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return None
    with opened_zip(path) as archive:
        names = set(archive.namelist())
        if names & {"xl/workbook.xml", "xl/workbook.bin"}:
            return "xlsx"
        if names >= {"mimetype", "content.xml"}:
            return "ods"
        return "idx" if idx.idx_shapes(archive) else None
