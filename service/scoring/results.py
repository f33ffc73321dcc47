"""A scoring's stored parts as one file. It runs in a child, which alone loads pyarrow."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO, Any

from whytree.service.base.errors import conflict
from whytree.service.context import Service

MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


def write_result(names: Sequence[str], format: str, service: Service, output: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    from whytree.service.scoring.csv_writing import write_header, write_rows

    groups = _groups(service, names)
    first = next(groups)
    if format == "parquet":
        with pq.ParquetWriter(output, first.schema, compression="zstd") as writer:
            for group in chain([first], groups):
                writer.write_table(group)
        return
    output.write("\ufeff".encode())  # Without the byte order mark, Excel does not read UTF-8.
    write_header(first.column_names, output)
    for group in chain([first], groups):
        write_rows(group, output)


def _groups(service: Service, names: Sequence[str]) -> Iterator[Any]:
    import pyarrow.parquet as pq

    for name in names:
        filesystem, path = service.files.locate(name)
        try:
            with filesystem.open(path) as file, pq.ParquetFile(file) as parquet:
                for group in range(parquet.num_row_groups):
                    yield parquet.read_row_group(group, use_threads=False)
        except FileNotFoundError:
            raise conflict("The result is no longer in the storage. Start another scoring.") from None
