import csv
import io
import random

import pyarrow as pa
import pytest

from whytree.core.problems import InputError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading import delimited, layout, read_cells
from whytree.core.table.reading.cells import TextColumn, column_names

AB = {"a": ["1", "2"], "b": ["x", "y"]}
UNNAMED = {"column_1": ["1", "2"], "column_2": ["x", "y"]}
INDEXED = {"column_1": ["1", "2"], **AB}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "upload").write_bytes(content.encode())
        return read_cells(tmp_path / "upload", ReadOptions(**options))

    return read


def texts(cells):
    return {column.name: list(column) for column in cells.columns}


def codes(cells):
    return [warning.code for warning in cells.warnings]


@pytest.mark.parametrize(
    ("content", "expected", "header_row", "warnings"),
    [
        ("A title\na,b\n1,x\n2,y\n", AB, 2, ["title_rows"]),
        ("Loans, by branch\n\na;b\n1;x\n2;y\n", AB, 3, ["title_rows"]),
        ("A title,\n,\na,b\n1,x\n2,y\n", AB, 3, ["title_rows"]),
        ("sep=:\na:b\n1:x\n2:y\n", AB, 2, []),
        ("a,b\n1,x\n\n , \n2,y\n", AB, 1, ["blank_rows"]),
        ("a,b\r\r\n1,x\r\r\n2,y\r\r\n", AB, 1, ["blank_rows"]),
        (",a,,b,\n,1,,x,\n,2,,y,\n", AB, 1, ["blank_columns"]),
        ("a,b\n1,x,\n2,y,\n", AB, 1, []),
        ("a,b,\n1,x\n2,y\n", AB, 1, []),
        ("a,b\n1,x\n2,y\n(2 rows)\n", AB, 1, ["footer_rows"]),
        ("a,b\n1,x\n2,y\n,\nSource: us,\n", AB, 1, ["blank_rows", "footer_rows"]),
        ("a,b\nx,1\ny,\n", {"a": ["x", "y"], "b": ["1", ""]}, 1, []),
        ("a,b\nx,1\nTotal,1\n", {"a": ["x", "Total"], "b": ["1", "1"]}, 1, ["total_row"]),
        ("a,b\nkg,-\n1,x\n", {"a": ["kg", "1"], "b": ["-", "x"]}, 1, ["second_header"]),
        ("1,x\n2,y\n", UNNAMED, 0, ["no_header"]),
        ("A title\n1,x\n2,y\n3,z\n", {"column_1": list("123"), "column_2": list("xyz")}, 0, None),
        ("y,n\nn,n\ny,y\n", {"column_1": list("yny"), "column_2": list("nny")}, 0, ["no_header"]),
        ("a,b\nx,y\nz,y\n", {"a": ["x", "z"], "b": ["y", "y"]}, 1, []),
        ("a,2019,2020\nx,1,2\n", {"a": ["x"], "2019": ["1"], "2020": ["2"]}, 1, ["numeric_header"]),
        ("0,1,2\n5,6,7\n", {"0": ["5"], "1": ["6"], "2": ["7"]}, 1, ["numeric_header"]),
        (",a,b\n1,1,x\n2,2,y\n", INDEXED, 1, ["unnamed_column"]),
        ('"a" "b"\n"1" 1 "x"\n"2" 2 "y"\n', INDEXED, 1, ["row_names", "unnamed_column"]),
        ("a,a\n1,x\n2,y\n", {"a": ["1", "2"], "a_2": ["x", "y"]}, 1, ["repeated_name"]),
        ("a,p;b\n1,5;x\n", {"a,p": ["1,5"], "b": ["x"]}, 1, ["ambiguous_delimiter"]),
        ("full name\nAnn Lee\nBo Li\n", {"full name": ["Ann Lee", "Bo Li"]}, 1, []),
    ],
)
def test_the_table_is_found_and_each_guess_is_told(read, content, expected, header_row, warnings):
    cells = read(content)
    assert (texts(cells), cells.read_as["header_row"]) == (expected, header_row)
    assert codes(cells) == (["no_header", "title_rows"] if warnings is None else warnings)
    assert texts(read(content, **cells.read_as)) == expected


def test_header_row_overrides_the_guess(read):
    assert texts(read("1,x\n2,y\n", header_row=1)) == {"1": ["2"], "x": ["y"]}
    assert texts(read("a,b\n1,x\n", header_row=0)) == {"column_1": ["a", "1"], "column_2": ["b", "x"]}


def test_a_sheet_pads_its_short_rows():
    rows = [["Loans"], [], ["", "a", "b"], ["", "1"], ["", "2", "y"]]
    cells = layout.cells_of_grid(rows, ReadOptions(), ReadLimits())
    assert (texts(cells), cells.read_as) == ({"a": ["1", "2"], "b": ["", "y"]}, {"header_row": 3})


@pytest.mark.parametrize("position", [1, 150, 290])
@pytest.mark.parametrize(("row", "fault"), [("7,x", "before column 'c'"), ("7,x,1,5", "Column 4 holds '5'")])
def test_a_ragged_row_is_named_wherever_it_stands(read, monkeypatch, position, row, fault):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
    rows = ["1,x,2"] * 300
    rows[position] = row
    with pytest.raises(InputError, match=f"Row {position + 4} .*{fault}"):
        read("\n".join(["A title", "", "a,b,c", *rows]))


@pytest.mark.parametrize("seed", range(30))
def test_every_row_is_kept_or_counted(read, monkeypatch, seed):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 512)
    monkeypatch.setattr(layout, "_BLOCK_CELLS", 90)
    chance = random.Random(seed)
    words = ["a", "b,c", "two\nlines", "", "007"]
    data = [[str(row), chance.choice(words), str(chance.random())] for row in range(chance.randint(5, 200))]
    body, counts = list(data), {each: chance.randrange(4) for each in ("title", "blank", "footer")}
    for _ in range(counts["blank"]):
        body.insert(chance.randrange(len(body)), chance.choice([[], [" "], ["", "", ""]]))
    note = ["A note", *chance.choice([[], ["", ""]])]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=chance.choice(",;\t|"))
    writer.writerows([*[note] * counts["title"], list("abc"), *body, *[note] * counts["footer"]])
    cells = read(text.getvalue())
    assert [list(row) for row in zip(*cells.columns, strict=True)] == data
    told = {warning.code: int(warning.message.split()[2]) for warning in cells.warnings}
    assert told == {f"{kind}_rows": count for kind, count in counts.items() if count}


def test_made_up_names_never_meet_another():
    chance = random.Random(0)
    for _ in range(300):
        given = chance.choices(["a", "a_2", "a_3", "", "column_2", "column_2_2"], k=6)
        names, warnings = column_names(given)
        assert len(set(names)) == 6
        assert all(names[given.index(name)] == name for name in given if name)
        assert len(warnings) == sum(old != new for old, new in zip(given, names, strict=True))


def test_digits_kept_as_numbers_give_back_the_same_texts():
    chance = random.Random(0)
    plain = ["0", "7", "10", "255", "256", "70000", "999999999"]
    odd = ["00", "07", "+7", "-0", " 7", "", "0x1F", "1e3", "1.0", "٣", "4294967296", "9007199254740993"]
    for _ in range(300):
        cells = chance.choices(plain, k=5) + chance.choices(odd, k=chance.randrange(2))
        chance.shuffle(cells)
        column = TextColumn("x")
        column.append(pa.array(cells).slice(0, 2))
        column.append(pa.array(cells).slice(2))
        distinct, indexes = column.encoded()
        assert list(column) == distinct.take(indexes).to_pylist() == cells
        if set(cells) <= set(plain):
            assert column.numbers().tolist() == list(map(int, cells))
        else:
            assert column.numbers() is None


@pytest.mark.parametrize(("footer_rows", "names"), [(None, 2), (0, 3), (1, 2), (2, 1)])
def test_the_guess_at_a_footer_can_be_overridden(read, footer_rows, names):
    cells = read("name,age\nAl Bo,1\nCy Do,2\n,\nEd Fu,\n", footer_rows=footer_rows)
    assert texts(cells)["name"] == ["Al Bo", "Cy Do", "Ed Fu"][:names]
