"""Puts a part's decisions on record, each once however often the part is begun.

The part's `reached` moves in the commit of the decisions before it. A later attempt takes those rows'
answers from the record, and so does not bring back a decision that was erased meanwhile.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.context import Service
from whytree.service.decisions.packing import prepare_packer
from whytree.service.decisions.record import DecisionRow, Recorder, new_decision_ids
from whytree.service.decisions.references import folded_if_different
from whytree.service.decisions.standing import first_standing
from whytree.service.decisions.tables import decisions, keyed_requests
from whytree.service.predictions.deciding import answer_json, naming_of
from whytree.service.predictions.outcomes import Outcome, actions_of
from whytree.service.predictions.questions import Refusal
from whytree.service.registry.lookup import VersionRef
from whytree.service.scoring.jobs import advance
from whytree.service.scoring.scorer import Scorer, error_json
from whytree.service.storage.db import Row, now, upsert
from whytree.service.telemetry.counters import count_actions, count_decisions

_REMOVED = InputError("This row's decision was erased or purged while the scoring ran.")


class PartRecorder:
    def __init__(self, service: Service, job: Row, start: int, scorer: Scorer) -> None:
        self._db, self._recorder = service.db, service.part(Recorder)
        self._job, self._start, self._explainer = job, start, scorer.explainer
        self._version = VersionRef(job.version_id, job.model, job.version)
        self._packer = prepare_packer(service.db, self._version, scorer.explainer)
        self._claim = sa.select(keyed_requests.c.serial).where(keyed_requests.c.key_digest == job.key_digest)

    def record(
        self,
        rows: range,
        features: Sequence[bytes],
        references: Sequence[str | None],
        outcomes: list[Outcome | Refusal],
    ) -> list[bytes]:
        """Each row's answer as it is on record, or its error."""
        job, moment, naming = self._job, now(), naming_of(self._version)
        ids = new_decision_ids(moment, len(rows))
        results = [
            answer_json(id, naming, each) if isinstance(each, Outcome) else error_json(each)
            for id, each in zip(ids, outcomes, strict=True)
        ]
        answered = {at: each for at, each in enumerate(outcomes) if isinstance(each, Outcome)}
        packed = self._packer.pack_many([(features[at], results[at]) for at in answered])
        classes, actions = self._explainer.model.classes, actions_of(self._explainer, outcomes)
        whose = job.version_id, job.key_id, moment
        with self._db.write() as connection:
            if not advance(connection, job.id, self._start, rows):
                first = self._on_record(connection, rows)
                return [
                    first.get(row) or (error_json(_REMOVED) if at in answered else results[at])
                    for at, row in enumerate(rows)
                ]
            serial, made = self._hold_claim(connection) if answered else None, []
            for (at, outcome), content in zip(answered.items(), packed, strict=True):
                chosen = outcome.prediction if isinstance(outcome.prediction, str) else None
                action, reference = actions.get(outcome), references[at]
                found_by = first_standing(classes, chosen, action), folded_if_different(reference)
                made.append(
                    DecisionRow(
                        ids[at], *whose, reference, chosen, serial, rows[at], content, action, *found_by
                    )
                )
            self._recorder.record(made, connection)
        count_decisions(job.model, job.version, [each.predicted_class for each in made])
        if actions:
            count_actions(job.model, job.version, [each.action for each in made])
        self._db.checkpoint()
        return results

    def _hold_claim(self, connection: sa.Connection) -> int:
        claim = {"key_digest": self._job.key_digest, "version_id": self._job.version_id}
        connection.execute(upsert(connection, keyed_requests).values(claim).on_conflict_do_nothing())
        return int(connection.execute(self._claim.with_for_update(read=True, key_share=True)).scalar_one())

    def _on_record(self, connection: sa.Connection, rows: range) -> dict[int, bytes]:
        query = sa.select(decisions.c.request_row, decisions.c.packed).where(
            decisions.c.request_serial == self._claim.scalar_subquery(),
            decisions.c.request_row.between(rows.start, rows.stop - 1),
        )
        return {row: self._packer.unpack(packed)[1] for row, packed in connection.execute(query)}
