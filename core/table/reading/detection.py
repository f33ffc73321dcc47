"""A file's format, told from its content: an upload has no name."""

import codecs
import re
from pathlib import Path

from whytree.core.problems import InputError
from whytree.core.table.reading import idx
from whytree.core.table.reading.archives import opened_zip

_HEAD_BYTES = 1 << 20
_BINARY_FORMATS = {
    "xls": re.compile(rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
    "parquet": re.compile(rb"PAR1[\x00-\x08\x15-\x1f]"),
    "idx": idx.SIGNATURE,
    "dta": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00"),
    "sav": re.compile(rb"\$FL[23]@\(#\)"),
    "sas7bdat": re.compile(rb"\x00{12}\xc2\xea\x81\x60"),
    "xpt": re.compile(rb"HEADER RECORD\*{7}LIB"),
}
# A bracket alone is not enough, since a header may read [id],[name].
_TEXT_FORMATS = {
    "jsonl": re.compile(r'\s*+(\{\s*+".*\}\s*\n\s*+\{|\[\s*+["\d-].*\]\s*\n\s*+\[)'),
    "json": re.compile(r'\s*+(\{\s*+["}]|\[\s*+[\[{\]])'),
    "arff": re.compile(r"(\s|%[^\r\n]*+)*+@(relation|attribute)\s", re.IGNORECASE),
}
_LIBSVM_LINE = re.compile(r"[-+\d.,eE]++(?>(?:\s++(?:\d++|qid):[-+\d.eE]++)*)\s*+")


def format_of(path: Path) -> str:
    """The format of a file that is not packed."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return zip_format_of(path) or format_of_head(head)


def format_of_head(head: bytes) -> str:
    """The format that a file's first bytes show, unless it is a zip."""
    for format, signature in _BINARY_FORMATS.items():
        if signature.match(head):
            return format
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    if _is_libsvm(text):
        raise InputError(
            "The file is in the sparse LIBSVM (SVMlight) format, which is not read. Convert it to CSV, as "
            "with scikit-learn's `load_svmlight_file`. If it is delimited text, give `format=csv`.",
            "format",
        )
    by_text = (format for format, start in _TEXT_FORMATS.items() if start.match(text))
    return next(by_text, "csv")


def _is_libsvm(text: str) -> bool:
    """A label and then `index:value` pairs. One pair on each line may be a time of day."""
    lines = [line.partition("#")[0].strip() for line in text.split("\n", 20)[:20]]
    return all(map(_LIBSVM_LINE.fullmatch, filter(None, lines))) and any(
        line.count(":") > 1 or re.search(r":(?![0-5]\d\b)", line) for line in lines
    )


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
