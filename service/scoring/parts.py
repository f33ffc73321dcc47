"""The scoring of one part, from the dataset's file to the part's own. It runs in a worker's child."""

import tempfile
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress

import pyarrow as pa
import pyarrow.parquet as pq

from whytree.core.problems import InputError
from whytree.core.table.parquet import from_arrow
from whytree.core.table.table import Table
from whytree.service.base.names import is_one_line
from whytree.service.context import Service
from whytree.service.predictions.questions import Refusal
from whytree.service.registry.loading import explainer_of
from whytree.service.scoring import jobs
from whytree.service.scoring.recording import PartRecorder
from whytree.service.scoring.scorer import ROWS_AT_ONCE, Columns, Scorer
from whytree.service.storage.db import Row

_MOST_CELLS, _MOST_BARE_ROWS = 2_000_000, 50_000
_ROWS_PER_COMMIT = 1000
_BAD_REFERENCE = InputError("A reference must be text of 1 to 255 characters, with no control character.")


def score_part(service: Service, job_id: str, start: int) -> None:
    """Safe to repeat, even while another worker is at the same part."""
    with suppress(jobs.Ended):
        job, stop = jobs.begin_part(service.db, job_id, start)
        name, refused = jobs.file_name(job_id, start), 0
        scorer = Scorer(explainer_of(service, job.version_id), job.explain, job.lang, recorded=job.record)
        with tempfile.TemporaryFile(dir=service.settings.folder("uploads")) as draft:
            with ExitStack() as stack:
                writer = None
                for rows, own in stack.enter_context(closing(_blocks(service, job, start, stop))):
                    if job.record:
                        answers = _recorded(PartRecorder(service, job, start, scorer), scorer, job, rows, own)
                    else:
                        answers = scorer.answers(from_arrow(own), {})
                        with service.db.write() as connection:
                            jobs.advance(connection, job_id, start, rows)
                    refused += len(rows) - answers["error"].null_count
                    scored = scorer.beside(own, answers)
                    writer = writer or stack.enter_context(
                        pq.ParquetWriter(draft, scored.schema, compression="zstd", write_statistics=False)
                    )
                    writer.write_table(scored)
            draft.seek(0)
            service.files.put(name, draft)
        jobs.finish_part(service.db, job_id, start, refused)


def _blocks(
    service: Service, job: Row, start: int, stop: int
) -> Generator[tuple[range, pa.Table], None, None]:
    filesystem, path = service.files.locate(job.dataset)
    with filesystem.open(path) as file, pq.ParquetFile(file) as parquet:
        most = _MOST_BARE_ROWS if job.explain == "none" and not job.record else ROWS_AT_ONCE
        size, first = max(1, min(most, _MOST_CELLS // parquet.metadata.num_columns)), 0
        for group in range(parquet.num_row_groups):
            last = first + parquet.metadata.row_group(group).num_rows
            if wanted := range(max(start, first), min(stop, last)):
                stored = parquet.read_row_group(group, use_threads=False)
                for at in range(0, len(wanted), size):
                    rows = wanted[at : at + size]
                    yield rows, stored.slice(rows.start - first, len(rows))
            first = last


def _recorded(recorder: PartRecorder, scorer: Scorer, job: Row, rows: range, own: pa.Table) -> Columns:
    table = from_arrow(own)
    features, references = scorer.features_json(table), _references(table, job.reference_column)
    refusals: dict[int, Refusal] = {
        place: _BAD_REFERENCE for place, each in enumerate(references) if each and not is_one_line(each)
    }
    outcomes, found = scorer.outcomes(table, refusals), []
    for at in range(0, len(rows), _ROWS_PER_COMMIT):
        some = slice(at, at + _ROWS_PER_COMMIT)
        results = recorder.record(rows[some], features[some], references[some], outcomes[some])
        found.append(scorer.columns_of(results))
    return {name: pa.concat_arrays([each[name] for each in found]) for name in found[0]}


def _references(table: Table, column: str | None) -> list[str | None]:
    if column is None:
        return [None] * table.n_rows
    return [None if cell is None else str(cell).strip() or None for cell in table[column].cells()]
