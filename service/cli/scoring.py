"""A file's rows, each answered just as a request would be."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from whytree.core.explain.explainer import Explainer
from whytree.core.problems import InputError
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.tree.model import Model
from whytree.service.predictions.file_rows import FileRows
from whytree.service.predictions.scored_csv import ScoreWriter

if TYPE_CHECKING:
    from whytree.service.scoring.large_files import Piece

LARGE_BYTES = 4 << 20
_BYTES_PER_CELL = 8
_EXPLAINED_AT_ONCE = 10_000
_PACKED = (b"PK", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


def write_scores(
    model: Model, rows: FileRows, output: IO[str], *, explain: bool, lang: str
) -> list[tuple[int, str]]:
    """Returns the number and the error of each row that got no answer."""
    explainer, level = Explainer(model), "standard" if explain else "none"
    writer = ScoreWriter(output, list(rows.texts), model, explain=explain)
    errors = []
    for row, cells in enumerate(rows.own_cells()):
        try:
            result = explainer.answer(rows[row]["features"], explain=level, lang=lang)
        except InputError as error:
            errors.append((row + 1, error.message))
            result = {"error": {"detail": error.message}}
        writer.write(cells, result)
    return errors


@contextmanager
def unpacked(file: Path, options: ReadOptions, limits: ReadLimits) -> Iterator[Path]:
    """The table itself, in a temporary file if it came in a gzip or a zip."""
    from whytree.core.table.reading.detection import zip_format_of
    from whytree.core.table.reading.unpacking import plain_file

    if not file.is_file() or options.sheet is not None or zip_format_of(file) == "idx":
        yield file
        return
    with plain_file(file, options, limits) as plain:
        yield plain


def large_format(file: Path, options: ReadOptions) -> str | None:
    """The format of a file that is to be read in pieces. A small one is scored before Numba would load."""
    from whytree.core.table.reading.detection import format_of

    if not file.is_file() or options.sheet is not None:
        return None
    with file.open("rb") as opened:
        start, size = opened.read(6), file.stat().st_size
    if start.startswith(b"PAR1") and options.format in (None, "parquet"):
        return "parquet" if _parquet_cells(file) > LARGE_BYTES // _BYTES_PER_CELL else None
    if size <= LARGE_BYTES or start.startswith(_PACKED):
        return None
    return "csv" if (options.format or format_of(file)) == "csv" else None


def _parquet_cells(file: Path) -> int:
    """Its size says little, since a million rows that repeat take a few kilobytes."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        facts = pq.read_metadata(file)
    except (pa.ArrowException, OSError):
        return 0  # The usual reader says what is wrong.
    return int(facts.num_rows * facts.num_columns)


def stream_scores(
    model: Model, pieces: Iterable["Piece"], output: IO[bytes], *, explain: bool, lang: str
) -> tuple[int, tuple[int, str] | None]:
    """Returns how many rows got no answer, and the number and the error of the first."""
    from whytree.service.scoring.csv_writing import write_header, write_rows
    from whytree.service.scoring.scorer import Scorer

    scorer = Scorer(Explainer(model), "standard" if explain else "none", lang)
    done, refused, first = 0, 0, None
    size = _EXPLAINED_AT_ONCE if explain else sys.maxsize
    for piece in pieces:
        for start in range(0, piece.own.num_rows, size):
            table = piece.table.take(slice(start, start + size))
            answers = scorer.answers(
                table, {row - start: why for row, why in piece.refusals.items() if 0 <= row - start < size}
            )
            scored = scorer.beside(piece.own.slice(start, table.n_rows), answers)
            if not done:
                write_header(scored.column_names, output)
            write_rows(scored, output)
            errors = answers["error"]
            if first is None and errors.null_count < len(errors):
                row = errors.is_valid().index(True).as_py()
                first = done + row + 1, errors[row].as_py()
            done, refused = done + len(errors), refused + len(errors) - errors.null_count
    return refused, first
