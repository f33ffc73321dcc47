"""Whatever is done to a file, the reader gives a table or its own error. FUZZ_ROUNDS lengthens the run."""

import gzip
import os
import random

import numpy as np
import pytest

from tests.support.table_files import ROWS, WRITERS, as_csv, as_idx, as_zip, members_of
from whytree.core.problems import InputError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading import read_table

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "30"))
SEEDS = {format: write(ROWS) for format, write in WRITERS.items()} | {
    "gzip": gzip.compress(as_csv(ROWS), mtime=0),
    "zip": as_zip({"table.csv": as_csv(ROWS)}),
    "utf-16": as_csv(ROWS).decode().replace(",", "\t").encode("utf-16"),
    "european": "Konto\n\n;Betrag;Tag;%\n1;1.234,50 €;13.02.2020;5 %\n2;n/a;01.03.2020;007\n".encode(
        "cp1252"
    ),
    "split json": b'{"columns": ["a", "b"], "data": [[1, "x"], [2.5, null]]}',
    "json grid": b'[["a", "b"], [1, "x"], [2.5, true]]',
    "sparse arff": b"@relation r\n@attribute a real\n@attribute 'b c' {x,'y z'}\n@data\n{0 1,1 'y z'}\n{}\n",
    "idx": as_zip({"images": as_idx(np.ones((3, 2, 2))), "labels": as_idx(np.arange(3))}),
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\xff\n\r\t\"',;{}[]%?-.\\ "),
    *(b"1e999", b"9" * 30, b"null", b"\xff\xff\xff\x7f", b"\\ud800", b"0000-00-00", "٣²".encode()),
]
OPTIONS = [
    *[{}] * 12,
    *({"format": format} for format in ("csv", "json", "jsonl", "arff", "parquet", "idx")),
    *({"header_row": row} for row in (0, 2, 99)),
    {"encoding": "utf-16"}, {"decimal": ","}, {"delimiter": ";"}, {"sheet": "Data"}, {"date_order": "dmy"},
    {"types": {"amount": "date"}}, {"types": {"town": "number"}}, {"missing": ("Lyon",)},
]  # fmt: skip


def mutated(content, rng):
    if content.startswith(b"PK") and rng.random() < 0.6:
        # Otherwise the checksum would stop nearly every change at the door.
        members = members_of(content)
        name = rng.choice([name for name in members if not name.startswith(("docProps", "xl/theme"))])
        return as_zip({**members, name: mutated(members[name], rng)})
    changed = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(changed) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.randbytes(1), b"", changed[start : start + 20] * 2])
        length = rng.choices([len(piece), 0, rng.randrange(12), len(changed)], [10, 4, 4, 1])[0]
        changed[start : start + length] = piece
    return bytes(changed)


@pytest.mark.parametrize("kind", SEEDS)
def test_only_the_readers_own_error_comes_out(kind, tmp_path):
    path = tmp_path / "upload"
    path.write_bytes(SEEDS[kind])
    assert read_table(path).table.n_rows > 1
    # Each workbook costs a process.
    for number in range(ROUNDS // 10 if kind in ("xlsx", "xls", "ods") else ROUNDS):
        rng = random.Random(f"{kind} {number}")
        path.write_bytes(mutated(SEEDS[kind], rng))
        try:
            reading = read_table(path, ReadOptions(**rng.choice(OPTIONS)), ReadLimits(max_bytes=1 << 22))
        except InputError as error:
            assert error.message.encode()
        else:
            assert {len(column.values) for column in reading.table.columns} == {reading.table.n_rows}
