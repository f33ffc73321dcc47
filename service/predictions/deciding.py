"""Answering rows with one version, and recording each answer before it is given."""

from typing import Any

import orjson

from whytree.core.problems import InputError
from whytree.service.access.keys import Caller
from whytree.service.context import Service
from whytree.service.db import now
from whytree.service.decisions.record import DecisionRow, new_decision_id, pack, record
from whytree.service.errors import Problem, over_limit
from whytree.service.registry.lookup import resolve
from whytree.service.registry.names import PRODUCTION
from whytree.service.web.schemas import is_one_line

# SQLite has one writer, and single predictions must get a turn during a large batch.
_DECISIONS_PER_COMMIT = 500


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
    ) -> None:
        with service.db.read() as connection:
            self.version = resolve(connection, model, version)
        self._explainer = service.versions.explainer(self.version.id)
        self._service = service
        self._caller = caller
        self._explain = explain
        self._lang = lang
        self._strict = strict
        self._records = record
        self._unwritten: list[DecisionRow] = []

    def decide(self, question: Any) -> orjson.Fragment:
        """The answer as JSON: the same bytes go to the record and to the caller."""
        answer = self._answer(question)
        self._write()
        return answer

    def decide_all(self, questions: Any) -> list[orjson.Fragment | dict[str, Any]]:
        """An answer or an error for each row."""
        limit = self._service.settings.max_batch_rows
        if not isinstance(questions, list):
            raise InputError('`rows` must be a list of {"features": {…}} objects.', "rows")
        if len(questions) > limit:
            raise over_limit(f"A batch of {len(questions):,}", limit, "rows", "max_batch_rows")
        results: list[orjson.Fragment | dict[str, Any]] = []
        for question in questions:
            try:
                results.append(self._answer(question))
            except InputError as error:
                results.append({"error": Problem.from_input_error(error).to_json()})
            except Problem as problem:
                results.append({"error": problem.to_json()})
            if len(self._unwritten) >= _DECISIONS_PER_COMMIT:
                self._write()
        self._write()
        return results

    def _answer(self, question: Any) -> orjson.Fragment:
        features, reference = check_question(question)
        outcome = self._explainer.answer(features, explain=self._explain, lang=self._lang)
        if self._strict and outcome["warnings"]:
            errors = [(warning["feature"], warning["message"]) for warning in outcome["warnings"]]
            raise Problem(
                422, "With strict=true, a warning refuses: " + " ".join(e[1] for e in errors), errors
            )
        moment = now()
        decision_id = new_decision_id(moment) if self._records else None
        version = self.version
        answer = orjson.dumps(
            {"decision_id": decision_id, "model": version.model, "version": version.number, **outcome}
        )
        if self._records:
            prediction = outcome["prediction"]
            self._unwritten.append(
                {
                    "id": decision_id,
                    "version_id": version.id,
                    "key_id": self._caller.key_id,
                    "created_at": moment,
                    "reference": reference,
                    "predicted_class": prediction if isinstance(prediction, str) else None,
                    "packed": pack(features, answer),
                }
            )
        return orjson.Fragment(answer)

    def _write(self) -> None:
        if self._unwritten:
            record(self._service.db, self._unwritten)
            self._unwritten = []
