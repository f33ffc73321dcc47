"""A program that prints one sheet of a workbook as lines of JSON: a heading, then the rows.

calamine lays a sheet out as a full rectangle and aborts its process when that does not fit, which two
far-apart cells are enough for. So it runs here, apart and with bounded memory. To start quickly, this
imports nothing of whytree.
"""

import json
import resource
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def print_sheet(path: Path, wanted: str | None) -> None:
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is None:
        shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
        if len(names) > 1:
            sizes = {name: _filled_cells(book.get_sheet_by_name(name)) for name in names}
            names = [name for name in names if sizes[name]] or shown[:1]
            shown = sorted(names, key=lambda name: (name not in shown, -sizes[name]))
        wanted = shown[0]
    if wanted not in names:
        print(json.dumps({"sheets": names, "taken": None}))
        return
    sheet = book.get_sheet_by_name(wanted)
    print(json.dumps({"sheets": names, "taken": wanted}))
    if sheet.start is not None:
        # The rows begin at the sheet's first, but the columns at the first that is used.
        margin = [""] * sheet.start[1]
        for row in sheet.iter_rows():
            print("[]" if row.count("") == len(row) else json.dumps(margin + row, default=_plain))


def _plain(cell: object) -> float | str:
    return cell / timedelta(days=1) if isinstance(cell, timedelta) else str(cell)


def _filled_cells(sheet: CalamineSheet) -> int:
    return 0 if sheet.start is None else sum(len(row) - row.count("") for row in sheet.iter_rows())


if __name__ == "__main__":
    request = json.load(sys.stdin)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A lower limit holds already, or the system has none.
        resource.setrlimit(resource.RLIMIT_AS, (request["memory"], request["memory"]))
    print_sheet(Path(request["path"]), request["sheet"])
