import csv
import gzip
import io
import random
import tracemalloc
import zipfile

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


def zipped(content, *others):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/table.csv", content)
        for name in others:
            archive.writestr(name, "")
    return packed.getvalue()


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
        ("é;b\n1,5;x\n;y\n".encode("cp1252"), {}),
        *[("é\tb\n1.5\tx\n\ty\n".encode(each), {}) for each in ("utf-16", "utf-16-le", "utf-16-be")],
        ("\ufeffsep=|\r\né|b\r\n1.5|x\r\n|y\r\n", {}),
        (zipped("é,b\n1.5,x\n,y\n", "data/", "__MACOSX/data/._table.csv", "data/.DS_Store"), {}),
        ("A title\n\né,b\n1.5,x\n,y\n", {"header_row": 3}),
    ],
)
def test_one_table_saved_in_several_ways(read, content, options):
    reading = read(content, **options)
    assert cells(reading) == {"é": [1.5, None], "b": ["x", "y"]}
    assert cells(read(content, **reading.read_as)) == cells(reading)


@pytest.mark.parametrize(
    ("word", "encoding"), [("größe", "utf-8"), ("Müller 5 €", "cp1252"), ("青绿蜷缩", "gb18030")]
)
@pytest.mark.parametrize("plain_rows", [1, 70_000])
def test_the_encoding_is_found_however_late_it_shows(read, word, encoding, plain_rows):
    reading = read(("a,b\n" + "1,x\n" * plain_rows + f"2,{word}\n").encode(encoding))
    assert (reading.read_as["encoding"], cells(reading)["b"][-1]) == (encoding, word)


def test_a_file_without_a_header(read):
    assert cells(read("1,a\n2,b\n", header_row=0)) == {"column_1": [1, 2], "column_2": ["a", "b"]}
    assert [warning.code for warning in read("1,a\n2,b\n").warnings] == ["no_header"]


def test_names_come_back_unchanged(read):
    reading = read('年收入,größe,"debt, [k]",loan-term,loan term,\n1,2,3,4,5,6\n')
    assert reading.table.names == ("年收入", "größe", "debt, [k]", "loan-term", "loan term", "column_6")
    assert [warning.code for warning in reading.warnings] == ["unnamed_column"]


def test_an_empty_line_in_one_column_is_a_missing_value(read):
    assert cells(read("x\n1\n\n2\n")) == {"x": [1, None, 2]}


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
        (b"PK\x03\x04\x14\x00", {}, "damaged"),
        (zipped("a\n1\n", "other.csv"), {}, "2 files: 'data/table.csv', 'other.csv'"),
        (zipped(zipped("a\n1\n")), {}, "another zip"),
        (random.Random(0).randbytes(500), {}, "binary"),
        (b"a,b\n" + b"1,2\n" * 5000 + b"\0,1\n", {}, "binary"),
        (gzip.compress(b"a,b\n1,2\n")[:-6], {}, "cut short"),
        ("a,b\n1,2\n3\n", {}, "Row 3 has 1 cell, but the table has 2 columns. It ends before column 'b'"),
        ("a,b\n1,2,3\n", {}, "Row 2 has 3 cells"),
        ("amount\n12,5\n3,25\n", {}, "Row 2 has 2 cells.*`delimiter`"),
        ('a,b\n1,2\n3,"x\n4,y\n', {}, "Row 3 opens a quote"),
        ('a,b\n"1,2\n3,4\n', {}, "Row 2 opens a quote"),
        ('a,b\n"Ann,1\nBob,0\n"Di",1\nEd,0\n', {}, "Row 2 opens a quote"),
        ('a,b\r1,"x\r2,"y"', {}, "Row 2 opens a quote"),
        ('a,b\n1,2\n3,"x', {}, "Row 3 opens a quote in column 2"),
        ("a,b\n1,é\n".encode("cp1252"), {"encoding": "utf-8"}, "Line 2 .*`encoding`"),
        ("a,b\n1,2\n".encode("utf-16"), {"encoding": "utf-8"}, "utf-16"),
        ("a,b\n1,2\n", {"encoding": "utf-16"}, "encoding"),
        ("a,b\n1,2\n", {"encoding": "hex"}, "no encoding"),
        ("a,b\n1,2\n", {"format": "docx"}, "'csv'"),
        ("a,b\n1,2\n", {"delimiter": "ab"}, "one ASCII character"),
        ("a,b\n1,2\n", {"decimal": "x"}, "decimal mark"),
        ("a,b\n1,2\n", {"header_row": 9}, "before row 9"),
        ("a,b\n1,2\n", {"header_row": -1}, "counts from 1"),
        ("a,b\n1,2\n", {"sheet": "one"}, "no sheets"),
    ],
    ids=lambda value: None if isinstance(value, bytes) else repr(value)[:30],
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


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped])
def test_the_size_limit_holds_after_unpacking_too(read, pack):
    content = b"a,b\n" + b"1,2\n" * 999
    assert read(pack(content), ReadLimits(max_bytes=4000)).table.n_rows == 999
    with pytest.raises(LimitError, match="3,999 bytes"):
        read(pack(content), ReadLimits(max_bytes=3999))


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_a_bomb_is_refused_in_little_memory(read, pack):
    bomb = pack(b"1,2\n" * 8_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="unpacks to"):
            read(bomb, ReadLimits(max_bytes=30_000_000))
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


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
