import csv
import gzip
import io
import random

import numpy as np
import pytest

from whytree.core.problems import InputError, LimitError
from whytree.core.table.numbers import parse_number
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading import delimited, read_table


@pytest.fixture
def read(tmp_path):
    def read(content, limits=ReadLimits(), **options):
        (tmp_path / "upload").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "upload", ReadOptions(**options), limits)

    return read


def cells(reading):
    return {column.name: column.cells() for column in reading.table.columns}


def one_column(*texts):
    return "x,y\n" + "".join(f"{text},a\n" for text in texts)


def test_a_clean_file_says_how_it_was_read(worked):
    reading = read_table(worked / "loan.csv")
    assert reading.table.n_rows == 36
    assert [each.type for each in reading.table.columns] == [
        "number",
        "category",
        "number",
        *["category"] * 2,
    ]
    assert reading.read_as == {
        "format": "csv", "encoding": "utf-8", "delimiter": ",", "decimal": ".", "header_row": 1,
    }  # fmt: skip
    assert reading.warnings == []


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("é,b\n1.5,x\n,y", {}),
        ("\ufeffé,b\r\n1.5,x\r\n,y\r\n", {}),
        ("é,b\r1.5,x\r,y\r", {}),
        ("\n\né, b\n 1.5 , x\n\n  \n ,y\n\n", {}),
        ('"é","b"\n"1.5","x"\n"","y"\n', {}),
        (gzip.compress("é,b\n1.5,x\n,y\n".encode()), {}),
        ("é;b\n1,5;x\n;y\n".encode("cp1252"), {"encoding": "cp1252", "delimiter": ";", "decimal": ","}),
        ("é\tb\n1.5\tx\n\ty\n".encode("utf-16"), {"encoding": "utf-16", "delimiter": "\t"}),
        ("A title\n\né,b\n1.5,x\n,y\n", {"header_row": 3}),
    ],
)
def test_one_table_saved_in_several_ways(read, content, options):
    reading = read(content, **options)
    assert cells(reading) == {"é": [1.5, None], "b": ["x", "y"]}
    assert cells(read(content, **reading.read_as)) == cells(reading)


def test_a_file_without_a_header(read):
    assert cells(read("1,a\n2,b\n", header_row=0)) == {"column_1": [1, 2], "column_2": ["a", "b"]}
    assert [warning.code for warning in read("1,a\n2,b\n").warnings] == ["numeric_header"]


def test_names_come_back_unchanged(read):
    reading = read('年收入,größe,"debt, [k]",loan-term,loan term,\n1,2,3,4,5,6\n')
    assert reading.table.names == ("年收入", "größe", "debt, [k]", "loan-term", "loan term", "column_6")
    assert [warning.code for warning in reading.warnings] == ["unnamed_column"]


def test_only_a_blank_is_missing(read):
    words = ["NA", "None", "null", "nan", "inf", "?"]
    assert cells(read(one_column(*words, "")))["x"] == [*words, None]
    assert cells(read("x\n1\n\n2\n")) == {"x": [1, None, 2]}


@pytest.mark.parametrize(
    ("texts", "code", "row"),
    [
        (["1", "01", "001"], "leading_zeros", 2),
        (["9007199254740993", "9007199254740992"], "long_codes", 1),
        (["900", "6 000"], "formatted_numbers", 2),
        (["$5", "12%", "3 €"], "formatted_numbers", 1),
        (["1", "2", "NA"], "mostly_numbers", 3),
        (["1", "NA", "NA", "2", "NA", "NA", "3"], "mostly_numbers", 2),
        (["1", "1e999", "2"], "mostly_numbers", 2),
    ],
)
def test_what_a_number_would_misstate_stays_text_with_a_warning(read, texts, code, row):
    reading = read(one_column(*texts))
    [warning] = reading.warnings
    assert cells(reading)["x"] == texts
    assert (warning.code, warning.feature) == (code, "x")
    assert f"data row {row} " in warning.message


def test_a_point_is_not_guessed_at_beside_a_decimal_comma(read):
    assert cells(read("x;y\n1.234;2,5\n", delimiter=";", decimal=",")) == {"x": ["1.234"], "y": [2.5]}


@pytest.mark.parametrize(
    ("texts", "dtype"),
    [
        (["0", "255"], np.uint8),
        (["-1", "127"], np.int8),
        (["256", "1.0"], np.uint16),
        (["-1", "16777217"], np.int32),
        (["0.5", ""], np.float32),
        (["16777217", ""], np.float64),
        (["0.1", "0"], np.float64),
        (["1e300", "+.5", "5.", "5e-324", "-1E+3"], np.float64),
    ],
)
def test_numbers_take_the_narrowest_type_that_loses_nothing(read, texts, dtype):
    column = read(one_column(*texts)).table["x"]
    assert column.values.dtype == dtype
    assert column.cells() == [parse_number(text) for text in texts]


@pytest.mark.parametrize("seed", range(10))
def test_reading_in_blocks_agrees_with_the_standard_library(read, monkeypatch, seed):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 8192 if seed % 2 else 512)
    chance = random.Random(seed)
    words = ["a", "b,c", 'say "no"', "two\nlines", "好", None]
    expected = {
        "whole": [chance.randrange(-5, 1000) for _ in range(600)],
        "real": [chance.choice([None, chance.gauss(0, 10 ** chance.randint(-9, 9))]) for _ in range(600)],
        "word": [chance.choice(words) for _ in range(600)],
        "late word": [*map(str, range(599)), "x"],
    }
    text = io.StringIO()
    csv.writer(text).writerows([expected, *zip(*expected.values(), strict=True)])
    assert cells(read(text.getvalue())) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "empty"),
        ("\ufeff \n\n", {}, "empty"),
        (gzip.compress(b""), {}, "empty"),
        ("a,b", {}, "no rows"),
        (b"PK\x03\x04\x14\x00", {}, "binary"),
        (random.Random(0).randbytes(500), {}, "binary"),
        (b"a,b\n" + b"1,2\n" * 5000 + b"\0,1\n", {}, "binary"),
        (gzip.compress(b"a,b\n1,2\n")[:-6], {}, "cut short"),
        ("a,b\n1,2\n3\n", {}, "Row 3 has 1 cell, but row 1 has 2"),
        ("a,b\n1,2,3\n", {}, "Row 2 has 3 cells"),
        ('a,b\n1,2\n3,"x\n4,y\n', {}, "Row 3 opens a quote"),
        ('a,b\n"1,2\n3,4\n', {}, "Row 2 opens a quote"),
        ('a,b\n"Ann,1\nBob,0\n"Di",1\nEd,0\n', {}, "Row 2 opens a quote"),
        ('a,b\r1,"x\r2,"y"', {}, "Row 2 opens a quote"),
        ("A title\na,b\n1,2\n", {}, "`header_row`"),
        ("a,a\n1,2\n", {}, "named 'a'"),
        ("a;b\n1,5;2\n", {}, "`delimiter`"),
        ("a,b\n1,é\n".encode("cp1252"), {}, "Line 2 .*`encoding`"),
        ("a,b\n1,2\n".encode("utf-16"), {}, "UTF-16"),
        ("a,b\n1,2\n", {"encoding": "utf-16"}, "encoding"),
        ("a,b\n1,2\n", {"encoding": "hex"}, "no encoding"),
        ("a,b\n1,2\n", {"format": "xlsx"}, "'csv'"),
        ("a,b\n1,2\n", {"delimiter": "ab"}, "one ASCII character"),
        ("a,b\n1,2\n", {"decimal": "x"}, "decimal mark"),
        ("a,b\n1,2\n", {"header_row": 9}, "before row 9"),
        ("a,b\n1,2\n", {"header_row": -1}, "counts from 1"),
        ("a,b\n1,2\n", {"sheet": "one"}, "no sheets"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_input_names_its_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_a_fault_far_down_names_its_row(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
    top = "a,b\n" + "1,2\n" * 1000
    with pytest.raises(InputError, match="Row 1002 has 3"):
        read(top + "1,2,3\n")
    with pytest.raises(InputError, match="never closed"):
        read(top + '1,"2\n' + "1,2\n" * 1000)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_after_unpacking_too(read, pack):
    content = b"a,b\n" + b"1,2\n" * 999
    assert read(pack(content), ReadLimits(max_bytes=4000)).table.n_rows == 999
    with pytest.raises(LimitError, match="3,999 bytes"):
        read(pack(content), ReadLimits(max_bytes=3999))


def test_the_column_limit(read):
    with pytest.raises(LimitError, match="3 columns, and the limit is 2"):
        read("a,b,c\n1,2,3\n", ReadLimits(max_columns=2))


def test_a_damaged_file_is_read_or_refused_but_never_crashes(read):
    chance, refused = random.Random(0), 0
    for _ in range(300):
        content = bytearray(b'a,b,c\n1,"x, y",0.5\n2,z,\n')
        for _ in range(chance.randint(1, 4)):
            content[chance.randrange(len(content))] = chance.choice(b',"\r\n \0\xff0e-;')
        try:
            assert read(bytes(content)).table.n_rows >= 1
        except InputError:
            refused += 1
    assert 0 < refused < 300
