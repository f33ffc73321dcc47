"""The same rows as a file of each format, written by other programs than the reader."""

import csv
import io
import json
import struct
import zipfile
from datetime import date
from xml.sax.saxutils import escape

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt

ROWS = [
    ["amount", "town", "opened"],
    [1.234, "Zürich, 'old'", date(2021, 3, 4)],
    [None, "北京", date(1999, 12, 31)],
    [-7, None, date(2024, 2, 29)],
    [0.1 + 0.7, "Lyon", None],
]


def _saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def as_zip(members):
    def save(file):
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    return _saved(save)


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def records_as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def as_xlsx(rows, **other_sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, sheet_rows in {**other_sheets, "Data": rows}.items():
        sheet = book.create_sheet(name)
        for row in sheet_rows:
            sheet.append(row)
    members = members_of(_saved(book.save))
    members["docProps/core.xml"] = b"<coreProperties/>"  # It holds the time of writing.
    return as_zip(members)


def as_xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for number, row in enumerate(rows):
        for position, value in enumerate(row):
            style = xlwt.easyxf(num_format_str="DD/MM/YY" if isinstance(value, date) else "General")
            sheet.write(number, position, value, style)
    return _saved(book.save)


def as_ods(rows):
    def cell(value):
        if isinstance(value, str):
            text = f"<text:p>{escape(value)}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        if isinstance(value, date):
            return f'<table:table-cell office:value-type="date" office:date-value="{value}"/>'
        number = "" if value is None else f' office:value-type="float" office:value="{value}"'
        return f"<table:table-cell{number}/>"

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    content = (
        f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="Data">'
        f"{body}</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return as_zip({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def _records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def parquet_of(table):
    return _saved(lambda file: pq.write_table(table, file))


def as_parquet(rows):
    return parquet_of(pa.Table.from_pylist(_records(rows)))


def as_json(rows):
    return json.dumps(_records(rows), default=str, indent=1).encode()


def as_jsonl(rows):
    return "\n".join(json.dumps(row, default=str, ensure_ascii=False) for row in _records(rows)).encode()


def as_arff(rows):
    kinds = {str: "string", date: "date yyyy-MM-dd"}
    lines = ["% A table", "@relation table"]
    lines += [
        f"@attribute {name} {kinds.get(type(value), 'real')}" for name, value in _records(rows)[0].items()
    ]
    lines += ["@data"] + [",".join("?" if cell is None else f'"{cell}"' for cell in row) for row in rows[1:]]
    return "\n".join(lines).encode()


def as_idx(array):
    return (
        bytes([0, 0, 8, array.ndim])
        + struct.pack(f">{array.ndim}I", *array.shape)
        + array.astype("u1").tobytes()
    )


WRITERS = {
    "csv": as_csv, "xlsx": as_xlsx, "xls": as_xls, "ods": as_ods, "parquet": as_parquet, "json": as_json,
    "jsonl": as_jsonl, "arff": as_arff,
}  # fmt: skip
