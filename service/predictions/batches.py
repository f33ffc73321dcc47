"""Many rows in one request: JSON or a file in, JSON or CSV out."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import orjson

from whytree.core.problems import Caveat, InputError
from whytree.core.table.options import ReadOptions
from whytree.core.tree.model import Model
from whytree.service.base.errors import Problem, over_limit
from whytree.service.base.spreadsheets import cell_text
from whytree.service.datasets.read_limits import read_limits
from whytree.service.predictions.deciding import Decided, Decider
from whytree.service.predictions.file_rows import FileRows, Wanted
from whytree.service.predictions.questions import Asked
from whytree.service.predictions.scored_csv import ScoreWriter
from whytree.service.web.bodies import parse_json
from whytree.service.web.uploads import Spooled

_OPENING_BYTES = 4096
_CHUNK_CHARACTERS = 1 << 16


@dataclass(frozen=True)
class Scored:
    decided: Decided[Any]
    own_names: Sequence[str]
    own_cells: Iterable[Iterable[str]]
    warnings: list[Caveat] = field(default_factory=list)
    read_as: dict[str, Any] | None = None

    @property
    def results(self) -> list[orjson.Fragment | dict[str, Any]]:
        """Ready for JSON: an answer, or an error in its place."""
        return [
            each if isinstance(each, orjson.Fragment) else {"error": Problem.of(each).to_json()}
            for each in self.decided.results
        ]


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
    limit = decider.service.settings.max_batch_rows
    if not isinstance(questions, list):
        raise InputError('`rows` must be a list of {"features": {…}} objects.', "rows")
    if len(questions) > limit:
        raise over_limit(f"A batch of {len(questions):,}", limit, "rows", "max_batch_rows")
    decided = decider.decide(Asked([True, questions], lambda _: questions, all_or_none=False))
    if not with_cells:
        return Scored(decided, (), ())
    rows = [each if isinstance(each, dict) else {} for each in questions]
    sent: list[dict[str, Any]] = [
        row["features"] if isinstance(row.get("features"), dict) else {} for row in rows
    ]
    names = list(dict.fromkeys(name for features in sent for name in features))
    cells = (
        map(cell_text, [row.get("reference"), *map(features.get, names)])
        for row, features in zip(rows, sent, strict=True)
    )
    return Scored(decided, ["whytree_reference" if "reference" in names else "reference", *names], cells)


def score_file(
    decider: Decider,
    file: Spooled,
    options: ReadOptions,
    reference_column: str | None,
    read_rows: Callable[..., FileRows],
) -> Scored:
    settings = decider.service.settings
    limits = read_limits(settings, "max_batch_bytes")

    def read(model: Model) -> FileRows:
        return read_rows(
            file.path, Wanted.by(model), options, limits, settings.max_batch_rows, reference_column
        )

    fingerprint = ["file", [file.sha256, asdict(options), reference_column]]
    decided = decider.decide(Asked(fingerprint, read, all_or_none=False))
    rows = decided.questions
    return Scored(decided, list(rows.texts), rows.own_cells(), rows.warnings, rows.read_as)


def csv_chunks(scored: Scored, *, explain: bool) -> Iterator[bytes]:
    output = io.StringIO()
    output.write("\ufeff")  # Without the byte order mark, Excel does not read UTF-8.
    writer = ScoreWriter(
        output,
        scored.own_names,
        scored.decided.model,
        explain=explain,
        recorded=True,
        file_warnings=scored.warnings,
    )
    for cells, result in zip(scored.own_cells, scored.results, strict=True):
        writer.write(cells, orjson.loads(orjson.dumps(result)))
        if output.tell() > _CHUNK_CHARACTERS:
            yield output.getvalue().encode()
            output.seek(0)
            output.truncate()
    yield output.getvalue().encode()
