"""What ordinary programs write, with the values that their users meant."""

import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from tests.support.typed_cells import scored, typed
from whytree.core.problems import InputError, LimitError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.profile import tally_of
from whytree.core.table.reading import read_cells, read_table
from whytree.core.table.special_codes import code_warnings
from whytree.core.table.table import Column


@pytest.fixture
def read(tmp_path):
    """The values by column and the warnings by code, of text, bytes, a frame or an Arrow table."""

    def read(content, **options):
        path = tmp_path / "file"
        if isinstance(content, pd.DataFrame):
            content.to_parquet(path)
        elif isinstance(content, pa.Table):
            pq.write_table(content, path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        reading = read_table(path, ReadOptions(**options))
        values = {column.name: column.cells() for column in reading.table.columns}
        again = read_table(path, ReadOptions(**reading.read_as)).table
        assert {column.name: column.cells() for column in again.columns} == values
        return values, {warning.code: warning.message for warning in reading.warnings}

    return read


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_is_a_number_of_days(read, unit):
    spans = pa.array([timedelta(1), timedelta(hours=-36), None, timedelta(400, 1)], pa.duration(unit))
    assert read(pa.table({"x": spans})) == ({"x": [1, -1.5, None, timedelta(400, 1) / timedelta(1)]}, {})


def test_a_duration_in_a_workbook_is_a_number_of_days(read, tmp_path):
    book = openpyxl.Workbook()
    for cell in ("late", timedelta(hours=6), timedelta(40)):
        book.active.append([cell])
    book.save(path := tmp_path / "book")
    assert read(path.read_bytes())[0] == {"late": [0.25, 40]}


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_narrow_float_is_its_shortest_spelling(read, dtype):
    assert read(pa.table({"x": np.array([0.1, 0.7, np.nan], dtype)}))[0] == {"x": [0.1, 0.7, None]}


@pytest.mark.parametrize(
    "text",
    ["Dec-2011", "December 2011", "2011-12", "2011/12", "12/2011", "2011-Dec", "2011年12月"],
)
def test_a_month_is_its_first_day(text):
    assert typed([text]) == (["2011-12-01"], {})
    assert scored([text], "date") == ["2011-12-01"]


@pytest.mark.parametrize("texts", [["2009-10", "2010-11"], ["1234-05"], ["Dec-11"], ["Plan 2011"]])
def test_what_only_resembles_a_month_stays_text(texts):
    assert typed(texts) == (texts, {})


@pytest.mark.parametrize("frequency", ["M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-WED", "D", "h"])
def test_a_period_is_its_first_day(read, frequency):
    periods = pd.PeriodIndex(["2024-02-15", None, "1960-11-03"], freq=frequency)
    days = [None if each is pd.NaT else str(each.start_time.date()) for each in periods]
    assert read(pd.DataFrame({"x": periods})) == ({"x": days}, {})


@pytest.mark.parametrize("zone", [None, "Asia/Shanghai"])
def test_a_timestamp_warns_of_the_time_that_it_loses(read, zone):
    moments = pd.DatetimeIndex([datetime(2024, 1, 1), datetime(2024, 1, 2, 1)], tz=zone)
    values, warnings = read(pd.DataFrame({"at": moments}))
    assert values == {"at": ["2024-01-01", "2024-01-02"]}
    assert "data row 2 has '2024-01-02 01:00" in warnings["time_dropped"]
    assert read(pd.DataFrame({"at": moments[:1]}))[1] == {}


def test_periods_are_read_where_pandas_has_not_registered_them(shared_data):
    program = "import sys; from whytree.core.table.reading import read_table as r; "
    program += "print(r(sys.argv[1]).table['month'].cells()[0])"
    path = shared_data / "faults" / "months.parquet"
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True) == "2024-01-01\n"


def test_the_index_of_a_frame_is_left_out_unless_it_is_asked_for(read, tmp_path):
    frame, index = pd.DataFrame({"x": [1, 2, 3]}, index=[7, 3, 4]), "__index_level_0__"
    values, warnings = read(frame)
    assert (values, list(warnings)) == ({"x": [1, 2, 3]}, ["index_column"])
    assert read(frame, types={index: "number"})[0][index] == [7, 3, 4]
    assert read_cells(tmp_path / "file").columns[1].name == index


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (" 0.5  18.00  1\n12.5   0.00  0\n 3.0   7.50  1\n", [[0.5, 12.5, 3], [18, 0, 7.5], [1, 0, 1]]),
        ("age   town\r\n  5   Rome\r\n 41   Oslo\r\n", [[5, 41], ["Rome", "Oslo"]]),
        ('18.0   8\t"ford torino"\n15.5   6\t"fiat"\n', [[18, 15.5], [8, 6], ["ford torino", "fiat"]]),
        ("a b c\n1  3\n4 5 6\n", [[1, 4], [None, 5], [3, 6]]),
    ],
)
def test_columns_aligned_with_spaces(read, text, columns):
    assert list(read(text)[0].values()) == columns


@pytest.mark.parametrize("mark", [":", "^", "~", "  ", " ", "，"])
def test_one_column_whose_cells_part_alike_is_announced(read, mark):
    assert "`delimiter`" in read("a,b\nred,big\nblue,small\n".replace(",", mark))[1]["one_column"]


@pytest.mark.parametrize("text", ["+1 1:0.5 3:2\n-1 1:0.1 2:1\n-1 1:0.2\n", "1 3:1\n0 2:1\n"])
def test_libsvm_is_refused_by_name(read, text):
    with pytest.raises(InputError, match="LIBSVM"):
        read(text)


@pytest.mark.parametrize("nil", [" $ -   ", "$-", "- €", "CHF –"])
def test_a_currency_sign_with_a_dash_is_zero(nil):
    texts = ["$1,200.00", nil, "($35.50)"]
    assert typed(texts)[0] == scored(texts, "number") == [1200, 0, -35.5]


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#REF!", "#WERT!", "Err:502"])
@pytest.mark.parametrize("missing", [None, ("-999",)])
def test_a_spreadsheets_error_is_missing(error, missing):
    values, warnings = typed(["0.1", error], missing=missing)
    assert (values, list(warnings)) == ([0.1, None], ["error_cells"])


def test_a_second_header_names_its_row(read):
    text = ",X1,Y\nID,limit,late\n" + "".join(f"{n},{n}000,1\n" for n in range(1, 13))
    assert "`header_row=2`" in read(text)[1]["second_header"]
    assert list(read(text, header_row=2)[0]) == ["ID", "limit", "late"]


def test_single_quotes_are_taken_off(read):
    values, _ = read("size,'grade'\n'small, or so','1'\n'it''s large','3'\n")
    assert values == {"size": ["small, or so", "it's large"], "grade": [1, 3]}
    assert read("a,b\n'tis,1\n'twas,2\n")[0]["a"] == ["'tis", "'twas"]
    assert scored(["small"], "category", known=["'small'"]) == ["'small'"]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("big5", ["城市", "臺北", "高雄", "核准", "拒絕"]),
        ("cp949", ["도시", "서울", "부산", "승인", "거절"]),
        ("cp1250", ["město", "Plzeň", "České Budějovice", "Říčany"]),
        ("cp1251", ["город", "Москва", "Казань"]),
    ],
)
def test_rarer_encodings(read, encoding, words):
    values, warnings = read("".join(f"{word},{n or 'n'}\n" for n, word in enumerate(words)).encode(encoding))
    assert values[words[0]] == words[1:]
    assert "`encoding`" in warnings["guessed_encoding"]


@pytest.mark.parametrize("content", ['[{"a\\u0000b": 1}]', pa.table({"a\0b": [1]})])
def test_a_nul_in_a_name_is_refused(read, content):
    with pytest.raises(InputError, match="NUL"):
        read(content)


@pytest.mark.parametrize(("writer", "maker"), [("dta", "Stata"), ("sav", "SPSS"), ("xport", "SAS")])
def test_statistical_files(read, tmp_path, monkeypatch, writer, maker):
    frame = pd.DataFrame({"x": [0.5, None], "y": ["n", "y"], "day": [datetime(2024, 3, 5).date()] * 2})
    getattr(pyreadstat, f"write_{writer}")(frame, path := tmp_path / "written")
    assert read(path.read_bytes()) == ({"x": [0.5, None], "y": ["n", "y"], "day": ["2024-03-05"] * 2}, {})
    with pytest.raises(InputError, match=maker):
        read(path.read_bytes()[:100])
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=rf"{maker}.*pip install .\.\[stats\]"):
        read(path.read_bytes())


def test_statas_labels_and_floats(read, tmp_path):
    frame = pd.DataFrame({"rate": np.float32([0.1, 0.7]), "y": pd.Categorical(["no", "yes"]), "age": [5, 99]})
    frame.to_stata(path := tmp_path / "written", write_index=False, value_labels={"age": {99: "refused"}})
    assert read(path.read_bytes())[0] == {"rate": [0.1, 0.7], "y": ["no", "yes"], "age": [5, 99]}
    pd.DataFrame({"x": range(1000)}).to_stata(path)
    with pytest.raises(LimitError):
        read_table(path, limits=ReadLimits(max_bytes=20_000))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([-999] * 10 + [*range(12), 40, 41], "-999"),
        ([-9, -8, -8, -7, *range(30)], "-9,-8,-7"),
        ([-1, *range(10)], "-1"),
        ([*range(13), 96, 96, 98, 98], "96,98"),
        ([*range(-500, 0)] + [365243] * 50, "365243"),
        ([-1] * 5 + [0.5, 1.5, 7, 9.25, 9999, 9999], "-1,9999"),
        ([-999] * 10 + [1, 2, 3], "-999"),
        ([-9, -8, -7, -6, -5, *range(40)], "-9,-8,-7,-6,-5"),
        ([*range(596)] + [999] * 30, "999"),
        ([*range(-6, 40)], None),
        ([0] * 50 + [*range(1000, 1020)], None),
        ([*range(20), 5000], None),
        ([*range(-3, 4)] * 5, None),
        ([*range(-2, 30)], None),
        ([*range(100)] * 3, None),
        ([-1, 0, 1] * 9, None),
    ],
)
def test_values_that_look_like_codes(values, codes):
    column = Column.of_numbers("x", values)
    found = code_warnings(column.summary(), *tally_of(column))
    assert [f"`missing={codes}`" in each.message for each in found] == ([True] if codes else [])
