import gzip
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.support.table_files import (
    ROWS,
    WRITERS,
    as_idx,
    as_jsonl,
    as_parquet,
    as_xlsx,
    as_zip,
    members_of,
    parquet_of,
)
from whytree.core.problems import InputError, LimitError
from whytree.core.table.dates import format_date
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading import read_table

CONTENT = {
    "amount": [1.234, None, -7, 0.1 + 0.7],
    "town": ["Zürich, 'old'", "北京", None, "Lyon"],
    "opened": ["2021-03-04", "1999-12-31", "2024-02-29", None],
}
IMAGES, LABELS = np.arange(12).reshape(3, 2, 2) * 20, np.array([7, 0, 7])
ARFF = "@relation r\n@attribute a numeric\n@attribute b {x,y}\n@data\n"


@pytest.fixture
def read(tmp_path):
    def read(content, limits=ReadLimits(), **options):
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options), limits)

    return read


def content_of(reading):
    def values(column):
        if column.type == "category":
            return [None if code < 0 else column.categories[code] for code in column.values]
        spell = format_date if column.type == "date" else float
        return [None if np.isnan(value) else spell(float(value)) for value in column.values]

    return {column.name: values(column) for column in reading.table.columns}


def warning(reading, code):
    [message] = [caveat.message for caveat in reading.warnings if caveat.code == code]
    return message


@pytest.mark.parametrize("format", WRITERS)
def test_each_format_is_known_by_its_content_plain_or_packed(read, format):
    content = WRITERS[format](ROWS)
    for packed in content, gzip.compress(content), as_zip({"table.txt": content}):
        reading = read(packed)
        assert reading.read_as["format"] == format
        assert content_of(reading) == CONTENT
        assert [column.type for column in reading.table.columns] == ["number", "category", "date"]
    again = read(packed, **json.loads(json.dumps(reading.read_as)))
    assert (content_of(again), again.read_as) == (CONTENT, reading.read_as)


@pytest.mark.parametrize(
    "header", ["[id],[name]", "{id},{name}", "PAR1,PAR2", "PK,name", "% paid,@relation x"]
)
def test_a_header_that_looks_like_another_format_is_csv(read, header):
    assert list(content_of(read(f"{header}\n1,a\n2,b\n"))) == header.split(",")


def test_format_overrides_the_guess(read):
    assert content_of(read("@relation x,b\n1,2\n", format="csv")) == {"@relation x": [1], "b": [2]}


@pytest.mark.parametrize("format", [*sorted(set(WRITERS) - {"csv"}), "idx", "xslx"])
def test_a_wrong_format_is_refused(read, format):
    with pytest.raises(InputError):
        read("a,b\n1,2\n", format=format)


def test_the_fullest_sheet_is_taken_and_named(read):
    book = as_xlsx(ROWS, Notes=[["note"], ["see Data"]], Empty=[])
    reading = read(book)
    assert (reading.read_as["sheet"], content_of(reading)) == ("Data", CONTENT)
    assert "'Notes', 'Data'" in warning(reading, "several_sheets")
    assert content_of(read(book, sheet="Notes")) == {"note": ["see Data"]}
    with pytest.raises(InputError, match="Did you mean 'Notes'"):
        read(book, sheet="notes")
    with pytest.raises(InputError, match="Sheet 'Empty'"):
        read(book, sheet="Empty")


def test_header_row_counts_as_the_sheet_does(read):
    reading = read(as_xlsx([[], [None, "Accounts"], [], *([None, *row] for row in ROWS)]))
    assert (reading.read_as["header_row"], content_of(reading)) == (4, CONTENT)


def test_booleans_times_errors_and_formulas_without_results(read):
    rows = [
        ["paid", "at", "ratio"],
        [True, datetime(2020, 1, 2, 23, 59), 1.5],
        [False, datetime(2020, 1, 3), "#DIV/0!"],
        [True, None, "=1+1"],
    ]
    reading = read(as_xlsx(rows))
    assert content_of(reading) == {
        "paid": ["true", "false", "true"], "at": ["2020-01-02", "2020-01-03", None],
        "ratio": [1.5, None, None],
    }  # fmt: skip
    assert "2 in all, the first at C3" in warning(reading, "error_cells")


def test_number_cells_keep_their_value_beside_text_with_decimal_commas(read):
    rows = [["cell", "text", "code"], [1.234, "1,5", "007"], [2.345, "2,25", "012"]]
    expected = {"cell": [1.234, 2.345], "text": [1.5, 2.25], "code": ["007", "012"]}
    assert content_of(read(as_xlsx(rows))) == expected


# The first is past calamine's own limit, and the second past the memory that it is given.
@pytest.mark.parametrize("column", [b"XFD", b"CA"])
def test_a_stray_cell_in_the_far_corner_is_refused(read, column):
    members = members_of(as_xlsx(ROWS))
    corner = b'<row r="1048576"><c r="%b1048576"><v>1</v></c></row></sheetData>' % column
    members["xl/worksheets/sheet1.xml"] = members["xl/worksheets/sheet1.xml"].replace(b"</sheetData>", corner)
    with pytest.raises(LimitError, match="stray cells"):
        read(as_zip(members))


@pytest.mark.parametrize("format", WRITERS)
def test_each_format_keeps_the_column_limit(read, format):
    with pytest.raises(LimitError, match="limit is 2"):
        read(WRITERS[format](ROWS), ReadLimits(max_columns=2))


def test_small_files_of_large_tables_are_refused(read):
    rows = [["a"], *[["x" * 5000]] * 100]
    attributes = "".join(f"@attribute a{n} real\n" for n in range(300))
    images = gzip.compress(as_idx(np.zeros((100, 30, 30))))
    for content in (
        as_xlsx(rows),
        as_parquet(rows),
        gzip.compress(as_jsonl(rows)),
        f"@relation r\n{attributes}@data\n" + "{}\n" * 300,
        as_zip({"images": images, "labels": as_idx(np.zeros(100))}),
    ):
        assert len(content) < 50_000
        with pytest.raises(LimitError, match="unpacks to"):
            read(content, ReadLimits(max_bytes=50_000))


def test_parquet_keeps_its_types(read):
    late = datetime(2020, 1, 1, 23, tzinfo=UTC)
    table = pa.table({
        "single": pa.array([0.1, float("nan")], pa.float32()),
        "money": [Decimal("1.250"), None],
        "grade": pa.array(["1", "2"]).dictionary_encode(),
        "card": [2**53, 2**53 + 1],
        "local": pa.array([late, None], pa.timestamp("s", "Asia/Shanghai")),
        "early": [datetime(1969, 12, 31, 12), None],
        "paid": [True, None],
    })  # fmt: skip
    assert content_of(read(parquet_of(table))) == {
        "single": [0.1, None],
        "money": [1.25, None],
        "grade": ["1", "2"],
        "card": ["9007199254740992", "9007199254740993"],
        "local": ["2020-01-02", None],
        "early": ["1969-12-31", None],
        "paid": ["true", None],
    }


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_json_as_pandas_writes_it(read, orient):
    columns = {"age": [30, None, 41.5], "town": ["Lyon", "Bern", None]}
    text = pd.DataFrame(columns).to_json(orient=orient, index=False if orient == "table" else None)
    assert content_of(read(text)) == columns


@pytest.mark.parametrize(
    "text",
    [
        '{"age": [30, 41], "town": ["Lyon", null]}',
        '[["age", "town"], [30, "Lyon"], [41, null]]',
        '["age", "town"]\n[30, "Lyon"]\n[41, null]\n',
        '\ufeff{"age": 30, "town": "Lyon"}\r\n\r\n{"age": 41}\r\n',
        '[{"age": 30, "town": "Lyon"}, {"town": NaN, "age": 41}]'.encode("utf-16"),
    ],
)
def test_other_shapes_of_json(read, text):
    assert content_of(read(text)) == {"age": [30, 41], "town": ["Lyon", None]}


def test_arff_in_full(read):
    text = r"""% Loans
        @RELATION 'all loans'
        @ATTRIBUTE 'net income' INTEGER [0,99]
        @attribute grade{1, 2}  % best first
        @attribute "it's" { 'a, b', 'c\'d', '50%' }
        @attribute day date "dd/MM/yyyy 'at' HH:mm"
        @DATA
        5, 2, 'c\'d', "01/02/2020 at 10:30" % a remark
        ?	?	'50%'	?
        {1 2, 3 '03/04/2021 at 00:00'}
        {0 7}
    """
    assert content_of(read(text)) == {
        "net income": [5, None, 0, 7],
        "grade": ["2", None, "2", "1"],
        "it's": ["c'd", "50%", "a, b", "a, b"],
        "day": ["2020-02-01", None, "2021-04-03", None],
    }


def test_idx_images_with_their_labels(read):
    members = {
        "mnist/t10k-images-idx3-ubyte": as_idx(IMAGES[:1]),
        "mnist/t10k-labels-idx1-ubyte": as_idx(LABELS[:1]),
        "mnist/train-labels-idx1-ubyte.gz": gzip.compress(as_idx(LABELS)),
        "mnist/train-images-idx3-ubyte.gz": gzip.compress(as_idx(IMAGES)),
        "README": "digits",
    }
    reading = read(as_zip(members))
    pixels = {f"pixel_{n}": IMAGES.reshape(3, 4)[:, n].tolist() for n in range(4)}
    assert content_of(reading) == {"label": ["7", "0", "7"], **pixels}
    assert "'train' was read" in warning(reading, "several_sheets")
    assert content_of(read(as_zip(members), **reading.read_as)) == content_of(reading)
    assert read(as_zip(members), sheet="t10k").table.n_rows == 1


BROKEN = {
    "'b' holds a nested value in row 2": '[{"b": 1}, {"b": {"c": 1}}]',
    "'tags' holds a nested value": as_parquet([["tags"], [[1, 2]]]),
    "line 3, column 7": '{"a": 1}\n{"a": 2}\n{"a": }\n',
    "key 'a' twice": '[{"a": 1, "a": 2}]',
    "'b' has 1 values": '{"a": [1, 2], "b": [1]}',
    "Row 2 is 5": '[{"a": 1}, 5]',
    "half of a character": r'[{"a": "\ud800"}]',
    "recursion": "[" * 100_000,
    "no rows": "[]",
    "Line 6: 'b' has 'z'": ARFF + "1,x\n2,z\n",
    "Line 5: 'a' is numeric": ARFF + "one,x\n",
    "1 values for 2": ARFF + "1\n",
    "weight": ARFF + "1,x,{3}\n",
    "never closed": ARFF + "1,'x\n",
    "must rise": ARFF + "{2 x}\n",
    "zip of two": as_idx(IMAGES),
    "3 images, but 'l' has 2": as_zip({"i": as_idx(IMAGES), "l": as_idx(LABELS[:2])}),
    "header says": as_zip({"i": as_idx(IMAGES)[:-1], "l": as_idx(LABELS)}),
    "not Parquet, or is damaged": as_parquet([["a"], [date(2020, 1, 1)]])[:-9],
    "damaged one": WRITERS["xls"](ROWS)[:700],
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused_with_the_cause(read, cause):
    with pytest.raises(InputError, match=cause):
        read(BROKEN[cause])


@pytest.mark.parametrize(
    ("format", "option", "value"),
    [
        ("parquet", "sheet", "Data"),
        ("xlsx", "delimiter", ";"),
        ("arff", "header_row", 2),
        ("json", "header_row", 2),
    ],
)
def test_an_option_that_cannot_apply_is_refused(read, format, option, value):
    with pytest.raises(InputError) as refusal:
        read(WRITERS[format](ROWS), **{option: value})
    assert refusal.value.field == option


@pytest.mark.parametrize("format", ["xlsx", "ods", "jsonl"])
@pytest.mark.parametrize(("cells", "is_doubted"), [(["6.000", "7.400"], True), ([6.125, 7.375], False)])
def test_a_point_that_may_part_thousands_is_doubted_in_text_alone(read, format, cells, is_doubted):
    reading = read(WRITERS[format]([["income", "town"], *([cell, "Lyon"] for cell in cells)]))
    assert ("ambiguous_decimal" in [each.code for each in reading.warnings]) == is_doubted
