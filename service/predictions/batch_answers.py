"""From a batch's body to its answer's. A large one is answered in a child, so as to hold up no other."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

import orjson
from marshmallow import ValidationError

from whytree.core.problems import InputError
from whytree.core.table.options import ReadOptions
from whytree.service.access.caller import Caller
from whytree.service.base.errors import Problem
from whytree.service.context import Service
from whytree.service.datasets.read_limits import READING
from whytree.service.predictions import batches
from whytree.service.predictions.deciding import Decider
from whytree.service.predictions.file_rows import FileRows, read_rows
from whytree.service.predictions.schemas import BatchSchema
from whytree.service.processes.limits import Limits
from whytree.service.web.bodies import LARGE_BYTES
from whytree.service.web.uploads import Spooled, spooled

# Few bytes can still be a large batch, if they are compressed or the rows are short.
LARGE_ROWS = 2500
_LARGE_CELLS = 200_000
SCORING = replace(READING, what="Reading and scoring the batch", cure="Send fewer rows or columns")
_BATCH = BatchSchema()
_PATIENCE_SECONDS = 0.5
_one_at_a_time = threading.Lock()
T = TypeVar("T")


@dataclass(frozen=True)
class Batch:
    caller: Caller
    model: str
    options: dict[str, Any]  # a Decider's
    body: Spooled | bytes
    is_file: bool  # Otherwise the body shows whether it is one.
    read_options: ReadOptions
    reference_column: str | None
    as_csv: bool

    @property
    def is_large(self) -> bool:
        return isinstance(self.body, Spooled) and self.body.path.stat().st_size > LARGE_BYTES


class ProvedLargeError(Exception):
    """Raised before any row is decided."""


def answer_here(service: Service, batch: Batch) -> Iterable[bytes] | None:
    """None if the batch is one for `answer_in_child`."""
    turn = ExitStack()

    def read_in_child(*arguments: Any) -> FileRows:
        turn.close()  # Other batches go on meanwhile.
        with service.budget.place("small batch"):
            rows = service.in_child(_read_unless_large, *arguments, pool="batches", limits=READING)
        if rows is None:
            raise ProvedLargeError
        turn.enter_context(_in_turn())
        return rows

    if batch.is_large:
        return None
    try:
        with turn:
            turn.enter_context(_in_turn())
            return _answer(service, batch, read_in_child, LARGE_ROWS)
    except ProvedLargeError:
        return None


def _read_unless_large(_: Service, *arguments: Any) -> FileRows | None:
    rows = read_rows(*arguments)
    return None if len(rows) > LARGE_ROWS or len(rows) * len(rows.texts) > _LARGE_CELLS else rows


@contextmanager
def _in_turn() -> Iterator[None]:
    """Batches that take turns at the GIL all end later, and fill more memory. The wait is bounded."""
    has_turn = _one_at_a_time.acquire(timeout=_PATIENCE_SECONDS)
    try:
        yield
    finally:
        if has_turn:
            _one_at_a_time.release()


def answer_in_child(service: Service, batch: Batch) -> IO[bytes]:
    """A large body is read where it is scored, so the limits on reading hold for both."""
    return written_in_child(service, partial(_write_answer, batch), SCORING)[0]


def written_in_child(
    service: Service, write: Callable[[Service, IO[bytes]], T], limits: Limits | None = None
) -> tuple[IO[bytes], T]:
    """A nameless file, for the caller to close, and what `write` returned."""
    with tempfile.NamedTemporaryFile(dir=service.settings.folder("uploads")) as spool:
        returned = service.in_child(_write_to, Path(spool.name), write, pool="batches", limits=limits)
        return Path(spool.name).open("rb"), returned


def _write_to(service: Service, path: Path, write: Callable[[Service, IO[bytes]], T]) -> T:
    with path.open("wb") as file:
        return write(service, file)


def _write_answer(batch: Batch, service: Service, file: IO[bytes]) -> None:
    file.writelines(_answer(service, batch, read_rows))


def _answer(
    service: Service, batch: Batch, read: Callable[..., FileRows], most_rows: int | None = None
) -> Iterable[bytes]:
    decider = Decider(service, batch.caller, batch.model, **batch.options)
    rows = None if batch.is_file else batches.json_batch(batch.body)
    if rows is None:
        body, folder = batch.body, service.settings.folder("uploads")
        with spooled([body], folder) if isinstance(body, bytes) else nullcontext(body) as file:
            scored = batches.score_file(decider, file, batch.read_options, batch.reference_column, read)
    elif batch.read_options != ReadOptions() or batch.reference_column is not None:
        raise InputError('A {"rows": …} batch is no file. Leave out the options that read one.')
    else:
        questions = _rows_of(rows)
        if most_rows and isinstance(questions, list) and len(questions) > most_rows:
            raise ProvedLargeError
        scored = batches.score_json(decider, questions, with_cells=batch.as_csv)
    if batch.as_csv:
        return batches.csv_chunks(scored, explain=batch.options["explain"] != "none")
    version = scored.decided.version
    answer: dict[str, Any] = {"model": version.model, "version": version.number}
    if rows is None:
        answer |= {"read_as": scored.read_as, "warnings": [each.to_json() for each in scored.warnings]}
    return [orjson.dumps(answer | {"results": scored.results}, option=orjson.OPT_APPEND_NEWLINE)]


def _rows_of(body: dict[str, Any]) -> Any:
    try:
        return _BATCH.load(body)["rows"]
    except ValidationError as error:
        raise Problem.from_messages(error.messages) from None
