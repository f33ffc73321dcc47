"""Answering rows with one version, and recording each answer before it is given."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import orjson
from sqlalchemy.exc import IntegrityError, NoResultFound

from whytree.core.problems import InputError
from whytree.core.tree.model import Model
from whytree.service.access.caller import Caller
from whytree.service.context import Service
from whytree.service.db import Database, now
from whytree.service.decisions.packing import features_json, prepare_packer
from whytree.service.decisions.record import DECISIONS_PER_COMMIT, DecisionRow, new_decision_ids
from whytree.service.errors import Problem, over_limit
from whytree.service.metrics.counting import count_decisions
from whytree.service.predictions.file_rows import FileRows
from whytree.service.predictions.retries import KeyedRequest, Overtaken
from whytree.service.registry.documents import VersionDeleted
from whytree.service.registry.lookup import VersionRef, has_alias, is_deleted, resolve_now
from whytree.service.registry.names import PRODUCTION
from whytree.service.web.schemas import is_one_line

Result = orjson.Fragment | dict[str, Any]
_Outcome = tuple[list[int], str | float, bytes]  # the places that share a prediction and its JSON
Questions = TypeVar("Questions", list[Any], FileRows)

# A batch is answered in parts, so that little of it is in the making at once.
_UNRECORDED_PER_PART = 2000
_FEWEST_TOGETHER = 16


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


def version_for(db: Database, caller: Caller, model: str, ref: str) -> VersionRef:
    version = resolve_now(db, model, ref)
    if caller.only_predicts and not has_alias(db, version, ref):
        raise Problem(
            403, "This version has no alias, and a key that may only predict needs one. Ask by an alias."
        )
    return version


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
        caller.require("predict", model)
        if not record and caller.only_predicts:
            raise Problem(403, "Every answer to a key that may only predict is recorded. Drop record=false.")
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

    def decide_whole(self, body: Any, read: Callable[[Model], list[Any]]) -> list[Result]:
        """An answer for every row, or a refusal and none on record. A retry is told by `body`."""
        return self._serve(["whole", body], read, is_batch=False)[1]

    @property
    def classes(self) -> tuple[str, ...]:
        return self._explainer.model.classes

    def _serve(
        self, body: Any, questions_for: Callable[[Model], Questions], *, is_batch: bool
    ) -> tuple[Questions, list[Result]]:
        is_paid = self._caller.rows_per_minute is None
        while True:
            results: list[Result] = []
            step = DECISIONS_PER_COMMIT if self._records else _UNRECORDED_PER_PART
            try:
                self._begin(body)
                questions = questions_for(self._explainer.model)
                rows = range(len(questions))
                if not is_paid:
                    self._service.allowances.spend(self._caller, len(rows))
                    is_paid = True
                if not is_batch and len(rows) > 1:
                    self._refuse_any_bad_row(questions)
                for start in rows[::step]:
                    results += self._serve_part(questions, rows[start : start + step], is_batch)
            except Overtaken:
                continue
            except (VersionDeleted, IntegrityError, NoResultFound):
                # A deleted version has no decision on record, so starting again records none twice.
                if hasattr(self, "version") and is_deleted(self._service.db, self.version):
                    continue
                raise
            return questions, results

    def _begin(self, body: Any) -> None:
        db = self._service.db
        if self._key is not None:
            request = [self._ref, self._explain, self._lang, self._strict, self._records, body]
            with db.read() as connection:
                self._keyed = KeyedRequest(connection, self._caller.key_id, self._model, self._key, request)
        first = self._keyed.version if self._keyed else None
        self.version = first or version_for(db, self._caller, self._model, self._ref)
        self._explainer = self._service.versions.explainer(self.version.id)
        # What stands between an answer's id and the explainer's own fields.
        self._naming = b',"model":%b,"version":%d,' % (orjson.dumps(self.version.model), self.version.number)

    def _refuse_any_bad_row(self, questions: Questions) -> None:
        """A rehearsal, since the parts of a batch are committed one by one."""
        rows = range(len(questions))
        results: list[Any] = [None] * len(rows)
        asked, _ = self._checked(questions, rows, results, True)
        for places, _, _ in self._outcomes(asked, results, "none", True):
            for place in places:
                try:
                    features_json(asked[place])
                    results[place] = results[place] or {}
                except InputError as error:
                    results[place] = _refusal(error, True)
        for number, result in enumerate(results, 1):
            if result:
                raise Problem(422, f"Row {number}: {result['error']['detail']} No row was decided.")

    def _serve_part(self, questions: Questions, rows: range, is_batch: bool) -> list[Result]:
        db, recorder, keyed = self._service.db, self._service.recorder, self._keyed
        results: list[Any] = [None] * len(rows)
        asked, references = self._checked(questions, rows, results, is_batch)
        if keyed and keyed.version:
            with db.read() as connection:
                for row, answer in keyed.answers(connection, rows).items():
                    results[row - rows.start] = orjson.Fragment(answer)
        outcomes = self._outcomes(asked, results, self._explain, is_batch)
        if not self._records:
            for places, _, outcome in outcomes:
                shared = orjson.Fragment(b'{"decision_id":null%b%b' % (self._naming, outcome[1:]))
                for place in places:
                    results[place] = shared
            return results

        moment = now()
        ids = new_decision_ids(moment, len(rows))
        whose = self.version.id, self._caller.key_id, moment
        unwritten: dict[int, DecisionRow] = {}
        packer = None
        for places, prediction, outcome in outcomes:
            packer = packer or prepare_packer(db, self.version, self._explainer)
            chosen = prediction if isinstance(prediction, str) else None
            for place in places:
                if results[place] is not None:
                    continue
                answer = b'{"decision_id":%b%b%b' % (orjson.dumps(ids[place]), self._naming, outcome[1:])
                try:
                    packed = packer.pack(asked[place], answer)
                except InputError as error:
                    results[place] = _refusal(error, is_batch)
                    continue
                results[place] = orjson.Fragment(answer)
                unwritten[rows[place]] = DecisionRow(
                    ids[place], *whose, references.get(place), chosen, None, None, packed
                )
        unwritten = dict(sorted(unwritten.items()))
        if unwritten and keyed:
            with db.write() as connection:
                for row, answer in keyed.record(
                    recorder, connection, self.version.id, rows, unwritten
                ).items():
                    results[row - rows.start] = orjson.Fragment(answer)
                    unwritten.pop(row, None)
        else:
            recorder.record(list(unwritten.values()))
        recorded = [row.predicted_class for row in unwritten.values()]
        count_decisions(self.version.model, self.version.number, recorded)
        if len(rows) == DECISIONS_PER_COMMIT:
            db.checkpoint()
        return results

    @staticmethod
    def _checked(
        questions: Questions, rows: range, results: list[Any], is_batch: bool
    ) -> tuple[list[dict[str, Any]], dict[int, str | None]]:
        """The features and references, by place in `rows`. A malformed row gets its result here."""
        if isinstance(questions, list) and (bare := _bare_features(questions[rows.start : rows.stop])):
            return bare, {}
        asked: list[dict[str, Any]] = []
        references: dict[int, str | None] = {}
        for row in rows:
            try:
                features, references[len(asked)] = check_question(questions[row])
            except InputError as error:
                features, results[len(asked)] = {}, _refusal(error, is_batch)
            asked.append(features)
        return asked, references

    def _outcomes(
        self, asked: list[dict[str, Any]], results: list[Any], explain: str, is_batch: bool
    ) -> Iterator[_Outcome]:
        """The caller gives each a result before taking the next. A row that is refused gets its own here."""
        if len(asked) >= _FEWEST_TOGETHER:
            yield from self._explainer.encoded_together(asked, explain, self._lang)
        for place in [place for place, result in enumerate(results) if result is None]:
            try:
                prediction, warnings, outcome = self._explainer.encoded(asked[place], explain, self._lang)
                if self._strict and warnings:
                    errors = [(warning.feature, warning.message) for warning in warnings]
                    raise Problem(
                        422, "With strict=true, a warning refuses: " + " ".join(e[1] for e in errors), errors
                    )
            except (InputError, Problem) as error:
                results[place] = _refusal(error, is_batch)
            else:
                yield [place], prediction, outcome


def _bare_features(questions: list[Any]) -> list[dict[str, Any]] | None:
    """If every question is an object of features and nothing else."""
    try:
        features = [question["features"] for question in questions]
    except (KeyError, TypeError):
        return None
    return (
        features if sum(map(len, questions)) == len(questions) and {*map(type, features)} == {dict} else None
    )


def _refusal(error: InputError | Problem, is_batch: bool) -> Result:
    if not is_batch:
        raise error
    return {"error": (error if isinstance(error, Problem) else Problem.from_input_error(error)).to_json()}
