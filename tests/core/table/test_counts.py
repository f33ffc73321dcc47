import random
import re

import pytest

from whytree.core.table.reading import delimited, read_table
from whytree.core.table.reading.counts import counts_of_lines


def one_cell_at_a_time(text, width):
    rows = [line.split(",") for line in text.replace("\r\n", "\n").split("\n")]
    is_plain = rows.pop() == [""] and all(
        len(row) == width and all(re.fullmatch("0|[1-9][0-9]{0,8}", cell) for cell in row) for row in rows
    )
    return [list(map(int, row)) for row in rows] if is_plain else None


def test_lines_are_read_as_counts_exactly_when_every_cell_is_one():
    chance, n_read = random.Random(0), 0
    for _ in range(3000):
        width, longest, end = chance.randint(1, 4), chance.randint(1, 10), chance.choice(["\n", "\r\n"])
        text = "".join(
            ",".join(str(chance.randrange(10 ** chance.randint(1, longest))) for _ in range(width)) + end
            for _ in range(chance.randint(1, 4))
        )
        if chance.random() < 0.6:
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(["", *'0,\n\r -.";é']) + text[at + chance.randint(0, 1) :]
        counts = counts_of_lines(text.encode(), ",", width)
        assert (None if counts is None else counts.tolist()) == one_cell_at_a_time(text, width), text
        n_read += counts is not None
    assert n_read > 1000


@pytest.mark.parametrize("last", ["7,8", "007,8", "7.5,", "\n7,8", "Source: our own count"])
def test_a_file_reads_the_same_wherever_its_counts_stop(tmp_path, monkeypatch, last):
    path = tmp_path / "counts.csv"
    path.write_text("a,b\n" + "".join(f"{row},{row**2}\n" for row in range(300)) + last + "\n")

    def read():
        reading = read_table(path)
        return [(each.type, each.cells()) for each in reading.table.columns], reading.warnings

    monkeypatch.setattr(delimited, "_COUNTS_BYTES", 1)
    line_by_line = read()
    monkeypatch.setattr(delimited, "counts_of_lines", lambda *_: None)
    assert line_by_line == read()
