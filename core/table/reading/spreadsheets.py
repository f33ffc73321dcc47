"""xlsx, xls and ods to text cells."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from whytree.core.problems import Caveat, InputError, LimitError, listing, unknown
from whytree.core.table.numbers import parse_number
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading.archives import opened_zip
from whytree.core.table.reading.cells import Cells
from whytree.core.table.reading.layout import cells_of_grid
from whytree.core.table.reading.values import check_unpacked, spelled

_PROGRAM = Path(__file__).with_name("sheet_process.py")
_INTERPRETER_BYTES = 256 << 20
_MOST_GROWTH = 20  # Bytes of memory for each byte of the unpacked file.
_MOST_SECONDS = 900
_CHUNK_BYTES = 1 << 20
# calamine gives both as empty: an error such as #DIV/0!, and a formula that was saved without its result.
_CELL_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]{1,3}[0-9]{1,7})"(?:[^<>]* t="e"'
    rb'|(?![^<>]* t="str")[^<>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>)'
)


def read_spreadsheet(path: Path, options: ReadOptions, limits: ReadLimits) -> Cells:
    texts: set[str] = set()
    with TemporaryFile() as printed:
        _print_sheet(path, options.sheet, limits, printed)
        printed.seek(0)
        heading = json.loads(printed.readline())
        sheet, sheets = heading["taken"], heading["sheets"]
        if sheet is None:
            raise unknown("sheet", options.sheet, sheets, "sheet")
        try:
            cells = cells_of_grid(_rows(printed, texts), options, limits)
        except InputError as error:
            raise type(error)(f"Sheet {sheet!r}: {error}", error.field) from None
    for column in cells.columns:
        # The number cell 1.234 means the same in every country, which the text 1.234 does not.
        distinct = set(column) - {""}
        if distinct and texts.isdisjoint(distinct) and all(map(_is_exact_number, distinct)):
            column.declared = "number"
    warnings = []
    if options.sheet is None and len(sheets) > 1:
        message = (
            f"The workbook has the sheets {listing(sheets)}. {sheet!r} was read, as the fullest that is "
            "not hidden. Give `sheet` for another."
        )
        warnings.append(Caveat("several_sheets", None, message))
    if options.format == "xlsx" and is_zipfile(path):
        warnings += _cells_without_values(path, sheet)
    return Cells(cells.columns, {**cells.read_as, "sheet": sheet}, warnings + cells.warnings)


def _memory_for(path: Path, limits: ReadLimits) -> int:
    """A small file gets a third of the limit: only stray cells or one long, repeated text need more."""
    size = path.stat().st_size
    if is_zipfile(path):
        with opened_zip(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    return _INTERPRETER_BYTES + min(limits.max_bytes, limits.max_bytes // 3 + _MOST_GROWTH * size)


def _print_sheet(path: Path, sheet: str | None, limits: ReadLimits, printed: IO[bytes]) -> None:
    request = {"path": str(path), "sheet": sheet, "memory": _memory_for(path, limits)}
    try:
        process = subprocess.run(
            [sys.executable, "-P", _PROGRAM],
            input=json.dumps(request).encode(),
            stdout=printed,
            stderr=subprocess.PIPE,
            env={**os.environ, "RUST_BACKTRACE": "0"},
            timeout=_MOST_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise LimitError(f"The workbook takes over {_MOST_SECONDS} s to read. Save it as CSV.") from None
    complaint = process.stderr.decode(errors="replace").strip()
    if process.returncode == 0:
        check_unpacked(printed.tell(), limits)
    elif re.search("memory allocation|MemoryError|limit exceeded", complaint):
        raise LimitError(
            f"A sheet, with its empty cells, is too large for the limit of {limits.max_bytes:,} bytes. "
            "Delete stray cells far from the table, give the `sheet` that holds it, save it as CSV, "
            f"or raise {limits.name_of('max_bytes')}."
        )
    elif "PasswordError" in complaint:
        raise InputError("The workbook is locked with a password. Save a copy without one.")
    else:
        cause = complaint.rpartition("\n")[2].split(": ", 1)[-1]
        raise InputError(
            f"The file is no workbook, or a damaged one ({cause:.200}). Save it again, or give its `format`.",
            "format",
        )


def _rows(printed: IO[bytes], texts: set[str]) -> Iterator[list[str]]:
    """Notes in `texts` what the sheet holds as text."""
    for line in printed:
        row = json.loads(line)
        texts.update(cell.strip() for cell in row if isinstance(cell, str))
        yield [spelled(cell).strip() for cell in row]


def _is_exact_number(text: str) -> bool:
    number = parse_number(text)
    return number is not None and abs(number) < 2**53


def _cells_without_values(path: Path, sheet: str) -> list[Caveat]:
    first, count, rest = "", 0, b""
    with opened_zip(path) as archive:
        part = _part_of(archive, sheet)
        if part not in archive.namelist():
            return []
        with archive.open(part) as xml:
            while chunk := xml.read(_CHUNK_BYTES):
                rows, _, rest = (rest[-_CHUNK_BYTES:] + chunk).rpartition(b"</row>")
                found = _CELL_WITHOUT_VALUE.findall(rows)
                first, count = first or b"".join(found[:1]).decode(), count + len(found)
    message = (
        f"Cells that hold an error such as #DIV/0!, or a formula saved without its result, were read as "
        f"missing: {count:,} in all, the first at {first}. Mend them and save the workbook again."
    )
    return [Caveat("error_cells", None, message)] if count else []


def _part_of(archive: ZipFile, sheet: str) -> str | None:
    """The member of an xlsx file that holds the sheet."""
    try:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    except (LookupError, ElementTree.ParseError):
        return None
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for entry in book.iterfind(".//{*}sheet"):
        for key, value in entry.items():
            if entry.get("name") == sheet and key.endswith("}id") and value in targets:
                return "xl/" + targets[value].removeprefix("/xl/")
    return None
