"""Answering rows with one version, and recording each answer before it is given."""

import uuid
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

import orjson

from whytree.core.problems import InputError
from whytree.core.tree.model import Model
from whytree.service.access.keys import Caller
from whytree.service.context import Service
from whytree.service.db import now
from whytree.service.decisions.packing import prepare_packer
from whytree.service.decisions.record import DECISIONS_PER_COMMIT, DecisionRow, new_decision_ids
from whytree.service.errors import Problem, over_limit
from whytree.service.predictions.file_rows import FileRows
from whytree.service.predictions.retries import KeyedRequest, Overtaken
from whytree.service.registry.lookup import VersionRef, resolve_now
from whytree.service.registry.names import PRODUCTION
from whytree.service.web.schemas import is_one_line

Result = orjson.Fragment | dict[str, Any]
Questions = TypeVar("Questions", list[Any], FileRows)


def check_question(question: Any) -> tuple[dict[str, Any], str | None]:
    """A row's features and reference."""
    if not isinstance(question, dict) or not isinstance(question.get("features"), dict):
        raise InputError('Send the features as an object: {"features": {"name": value}}.', "features")
    for key in question:
        if key not in ("features", "reference"):
            raise InputError(f"{key!r} is unknown here. The choices are: features, reference.", key)
    reference = question.get("reference")
    if reference is not None and not (isinstance(reference, str) and is_one_line(reference)):
        raise InputError(
            "A reference must be text of 1 to 255 characters, with no control character.", "reference"
        )
    return question["features"], reference


class Decider:
    """Serves one request. The version is resolved once, so a promotion cannot split a batch."""

    version: VersionRef

    def __init__(
        self,
        service: Service,
        caller: Caller,
        model: str,
        *,
        version: str = PRODUCTION,
        explain: str = "standard",
        lang: str = "en",
        strict: bool = False,
        record: bool = True,
        idempotency_key: str | None = None,
    ) -> None:
        self._service = service
        self._caller = caller
        self._model = model
        self._ref = version
        self._explain = explain
        self._lang = lang
        self._strict = strict
        self._records = record
        self._key = idempotency_key
        self._keyed: KeyedRequest | None = None

    def decide(self, question: Any) -> Result:
        """The answer as JSON: the same bytes go to the record and to the caller."""
        return self._serve([False, [question]], lambda _: [question], is_batch=False)[1][0]

    def decide_all(self, questions: Any) -> list[Result]:
        """An answer or an error for each row."""
        limit = self._service.settings.max_batch_rows
        if not isinstance(questions, list):
            raise InputError('`rows` must be a list of {"features": {…}} objects.', "rows")
        if len(questions) > limit:
            raise over_limit(f"A batch of {len(questions):,}", limit, "rows", "max_batch_rows")
        return self._serve([True, questions], lambda _: questions, is_batch=True)[1]

    def decide_read(self, file: Any, read: Callable[[Model], FileRows]) -> tuple[FileRows, list[Result]]:
        """The same for a file, which is read once the version is known. A retry is told by `file`."""
        return self._serve(["file", file], read, is_batch=True)

    @property
    def classes(self) -> tuple[str, ...]:
        return self._explainer.model.classes

    def _serve(
        self, body: Any, questions_for: Callable[[Model], Questions], *, is_batch: bool
    ) -> tuple[Questions, list[Result]]:
        while True:
            self._begin(body)
            questions = questions_for(self._explainer.model)
            rows = range(len(questions))
            results: list[Result] = []
            try:
                for start in rows[::DECISIONS_PER_COMMIT]:
                    results += self._serve_part(
                        questions, rows[start : start + DECISIONS_PER_COMMIT], is_batch
                    )
            except Overtaken:
                continue
            return questions, results

    def _begin(self, body: Any) -> None:
        db = self._service.db
        if self._key is not None:
            request = [self._ref, self._explain, self._lang, self._strict, self._records, body]
            with db.read() as connection:
                self._keyed = KeyedRequest(connection, self._model, self._key, request)
        first = self._keyed.version if self._keyed else None
        self.version = first or resolve_now(db, self._model, self._ref)
        self._explainer = self._service.versions.explainer(self.version.id)
        # What stands between an answer's id and the explainer's own fields.
        self._naming = b',"model":%b,"version":%d,' % (orjson.dumps(self.version.model), self.version.number)

    def _serve_part(self, questions: Questions, rows: range, is_batch: bool) -> list[Result]:
        db, recorder, keyed = self._service.db, self._service.recorder, self._keyed
        answers: dict[int, bytes] = {}
        errors: dict[int, Problem] = {}
        unwritten: dict[int, DecisionRow] = {}
        if keyed and keyed.version:
            with db.read() as connection:
                answers = keyed.answers(connection, rows)
        moment = now()
        ids = new_decision_ids(moment, len(rows)) if self._records else [None] * len(rows)
        for row, decision_id in zip(rows, ids, strict=True):
            if row in answers:
                continue
            try:
                answers[row], decision = self._answer(questions[row], decision_id, moment)
            except (InputError, Problem) as error:
                if not is_batch:
                    raise
                errors[row] = error if isinstance(error, Problem) else Problem.from_input_error(error)
            else:
                if decision is not None:
                    unwritten[row] = decision
        if unwritten and keyed:
            with db.write() as connection:
                answers |= keyed.record(recorder, connection, self.version.id, rows, unwritten)
        else:
            recorder.record(list(unwritten.values()))
        return [
            orjson.Fragment(answers[row]) if row in answers else {"error": errors[row].to_json()}
            for row in rows
        ]

    def _answer(
        self, question: Any, decision_id: uuid.UUID | None, moment: datetime
    ) -> tuple[bytes, DecisionRow | None]:
        features, reference = check_question(question)
        prediction, warnings, outcome = self._explainer.encoded(features, self._explain, self._lang)
        if self._strict and warnings:
            errors = [(warning.feature, warning.message) for warning in warnings]
            raise Problem(
                422, "With strict=true, a warning refuses: " + " ".join(e[1] for e in errors), errors
            )
        answer = b'{"decision_id":%b%b%b' % (orjson.dumps(decision_id), self._naming, outcome[1:])
        if decision_id is None:
            return answer, None
        packed = prepare_packer(self._service.db, self.version, self._explainer).pack(features, answer)
        chosen = prediction if isinstance(prediction, str) else None
        return answer, DecisionRow(
            decision_id, self.version.id, self._caller.key_id, moment, reference, chosen, None, None, packed
        )
