"""Many rows in one request: JSON or a file in, JSON or CSV out."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import orjson

from whytree.core.problems import Caveat
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.tree.model import Model
from whytree.service.errors import Problem
from whytree.service.predictions.deciding import Decider, Result
from whytree.service.predictions.file_rows import FileRows, Wanted
from whytree.service.predictions.scored_csv import ScoreWriter
from whytree.service.settings import Settings
from whytree.service.spreadsheets import cell_text
from whytree.service.web.bodies import parse_json
from whytree.service.web.uploads import Spooled

_OPENING_BYTES = 4096
_CHUNK_CHARACTERS = 1 << 16


@dataclass(frozen=True)
class Scored:
    results: list[Result]
    own_names: Sequence[str]
    own_cells: Iterable[Iterable[str]]
    warnings: list[Caveat] = field(default_factory=list)
    read_as: dict[str, Any] | None = None


def json_batch(body: Spooled | bytes) -> dict[str, Any] | None:
    """The body, if it is meant as `{"rows": …}`. Other JSON, such as a list or JSON Lines, is a file."""
    with io.BytesIO(body) if isinstance(body, bytes) else body.path.open("rb") as file:
        if not file.read(_OPENING_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
            return None
    content = body if isinstance(body, bytes) else body.path.read_bytes()
    try:
        value: dict[str, Any] = parse_json(content)
    except Problem as not_json:
        try:
            parse_json(content.lstrip().partition(b"\n")[0])
        except Problem:
            raise not_json from None
        return None
    return value if not value or "rows" in value or isinstance(value.get("features"), dict) else None


def score_json(decider: Decider, questions: Any, *, with_cells: bool) -> Scored:
    results = decider.decide_all(questions)
    if not with_cells:
        return Scored(results, (), ())
    rows = [each if isinstance(each, dict) else {} for each in questions]
    sent: list[dict[str, Any]] = [
        row["features"] if isinstance(row.get("features"), dict) else {} for row in rows
    ]
    names = list(dict.fromkeys(name for features in sent for name in features))
    cells = (
        map(cell_text, [row.get("reference"), *map(features.get, names)])
        for row, features in zip(rows, sent, strict=True)
    )
    return Scored(results, ["whytree_reference" if "reference" in names else "reference", *names], cells)


def score_file(
    settings: Settings,
    decider: Decider,
    file: Spooled,
    options: ReadOptions,
    reference_column: str | None,
    read_rows: Callable[..., FileRows],
) -> Scored:
    limits = ReadLimits(max_bytes=settings.max_batch_bytes, max_columns=settings.max_columns)

    def read(model: Model) -> FileRows:
        return read_rows(
            file.path, Wanted.by(model), options, limits, settings.max_batch_rows, reference_column
        )

    rows, results = decider.decide_read([file.sha256, asdict(options), reference_column], read)
    return Scored(results, list(rows.texts), rows.own_cells(), rows.warnings, rows.read_as)


def csv_chunks(scored: Scored, classes: Sequence[str], *, explain: bool) -> Iterator[bytes]:
    output = io.StringIO()
    output.write("\ufeff")  # Without the byte order mark, Excel does not read UTF-8.
    writer = ScoreWriter(
        output, scored.own_names, classes, explain=explain, recorded=True, file_warnings=scored.warnings
    )
    for cells, result in zip(scored.own_cells, scored.results, strict=True):
        writer.write(cells, orjson.loads(orjson.dumps(result)))
        if output.tell() > _CHUNK_CHARACTERS:
            yield output.getvalue().encode()
            output.seek(0)
            output.truncate()
    yield output.getvalue().encode()
