"""The one way from a request to its answers: version → questions → outcomes → record."""

from dataclasses import dataclass
from typing import Any, Generic, NamedTuple
from uuid import UUID

import orjson
from sqlalchemy.exc import IntegrityError, NoResultFound

from whytree.core.explain.explainer import Explainer
from whytree.core.problems import InputError
from whytree.core.tree.model import Model
from whytree.service.access.allowance import Allowances
from whytree.service.access.caller import Caller
from whytree.service.base.errors import Problem
from whytree.service.base.names import PRODUCTION
from whytree.service.context import Service
from whytree.service.decisions.packing import features_json, prepare_packer
from whytree.service.decisions.record import DECISIONS_PER_COMMIT, DecisionRow, Recorder, new_decision_ids
from whytree.service.decisions.references import folded_if_different
from whytree.service.decisions.standing import first_standing
from whytree.service.predictions.outcomes import Outcome, actions_of, outcomes_of
from whytree.service.predictions.questions import Asked, Checked, Questions, Refusal, check_questions
from whytree.service.predictions.retries import KeyedRequest, Overtaken
from whytree.service.registry.documents import VersionDeleted
from whytree.service.registry.loading import explainer_of
from whytree.service.registry.lookup import VersionRef, has_alias, is_deleted, resolve_now
from whytree.service.storage.db import Database, now
from whytree.service.telemetry.counters import count_actions, count_decisions

# An answer is JSON already, so that the record and the caller get the same bytes.
Result = orjson.Fragment | Refusal

# A batch is answered in parts, so that little of it is in the making at once.
_UNRECORDED_PER_PART = 2000


class Decided(NamedTuple, Generic[Questions]):
    version: VersionRef
    model: Model
    questions: Questions
    results: list[Result]  # One for each question. None is a refusal if it was asked `all_or_none`.


class _Attempt(NamedTuple):
    """What a request is answered with. It is chosen once, so a promotion cannot split a batch."""

    version: VersionRef
    explainer: Explainer
    keyed: KeyedRequest | None


def version_for(db: Database, caller: Caller, model: str, ref: str) -> VersionRef:
    version = resolve_now(db, model, ref)
    if caller.only_predicts and not has_alias(db, version, ref):
        raise Problem(
            403, "This version has no alias, and a key that may only predict needs one. Ask by an alias."
        )
    return version


@dataclass
class Decider:
    """Serves one request. Making one checks that the caller may ask."""

    service: Service
    caller: Caller
    model: str
    version: str = PRODUCTION
    explain: str = "standard"
    lang: str = "en"
    strict: bool = False
    record: bool = True
    idempotency_key: str | None = None

    def __post_init__(self) -> None:
        self.caller.require("predict", self.model)
        if not self.record and self.caller.only_predicts:
            raise Problem(403, "Every answer to a key that may only predict is recorded. Drop record=false.")

    def decide(self, asked: Asked[Questions]) -> Decided[Questions]:
        """Starts again if a concurrent retry got ahead with another version, or the version was deleted."""
        is_paid = self.caller.rows_per_minute is None
        while True:
            version, keyed = self._choose_version(asked.fingerprint)
            try:
                attempt = _Attempt(version, explainer_of(self.service, version.id), keyed)
                questions = asked.read(attempt.explainer.model)
                if not is_paid:
                    self.service.part(Allowances).spend(self.caller, len(questions))
                    is_paid = True
                decide = self._all_or_none if asked.all_or_none else self._each
                return Decided(version, attempt.explainer.model, questions, decide(attempt, questions))
            except Overtaken:
                continue
            except (VersionDeleted, IntegrityError, NoResultFound):
                # A deleted version has no decision on record, so starting again records none twice.
                if not is_deleted(self.service.db, version):
                    raise

    def _choose_version(self, fingerprint: list[Any]) -> tuple[VersionRef, KeyedRequest | None]:
        """A retry keeps to the version of its first attempt."""
        db, key, keyed = self.service.db, self.idempotency_key, None
        if key is not None:
            request = [self.version, self.explain, self.lang, self.strict, self.record, fingerprint]
            with db.read() as connection:
                keyed = KeyedRequest(connection, self.caller.key_id, self.model, key, request)
        first = keyed.version if keyed else None
        return first or version_for(db, self.caller, self.model, self.version), keyed

    def _all_or_none(self, attempt: _Attempt, questions: Questions) -> list[Result]:
        if len(questions) > 1:  # The parts are committed one by one, so all are rehearsed first.
            checked = check_questions(questions, range(len(questions)))
            outcomes = outcomes_of(attempt.explainer, checked, "none", self.lang, self.strict)
            for number, (features, outcome) in enumerate(zip(checked.features, outcomes, strict=True), 1):
                if refusal := _unrecordable(features) if isinstance(outcome, Outcome) else outcome:
                    raise Problem(422, f"Row {number}: {refusal} No row was decided.")
        results = self._each(attempt, questions)
        if results and isinstance(results[0], Refusal):
            raise results[0]
        return results

    def _each(self, attempt: _Attempt, questions: Questions) -> list[Result]:
        results: list[Result] = []
        rows, size = range(len(questions)), DECISIONS_PER_COMMIT if self.record else _UNRECORDED_PER_PART
        for start in rows[::size]:
            part = rows[start : start + size]
            checked = check_questions(questions, part)
            outcomes = outcomes_of(attempt.explainer, checked, self.explain, self.lang, self.strict)
            if self.record:
                drafts, decisions = self._draft(attempt, part, checked, outcomes)
                first_answers = self._commit(attempt, part, decisions)
                results += map(first_answers.get, part, drafts)
            else:
                results += _unrecorded(attempt.version, outcomes)
        return results

    def _draft(
        self, attempt: _Attempt, rows: range, checked: Checked, outcomes: list[Outcome | Refusal]
    ) -> tuple[list[Result], dict[int, DecisionRow]]:
        """Each row's result, and by row the decisions that must be on disk before those are sent."""
        results: list[Result] = []
        decisions: dict[int, DecisionRow] = {}
        moment, naming, packer = now(), naming_of(attempt.version), None
        actions = actions_of(attempt.explainer, outcomes)
        whose, classes = (attempt.version.id, self.caller.key_id, moment), attempt.explainer.model.classes
        for place, decision_id in enumerate(new_decision_ids(moment, len(rows))):
            if not isinstance(outcome := outcomes[place], Outcome):
                results.append(outcome)
                continue
            packer = packer or prepare_packer(self.service.db, attempt.version, attempt.explainer)
            answer = answer_json(decision_id, naming, outcome)
            try:
                packed = packer.pack(checked.features[place], answer)
            except InputError as error:
                results.append(error)
                continue
            results.append(orjson.Fragment(answer))
            chosen = outcome.prediction if isinstance(outcome.prediction, str) else None
            reference = checked.references.get(place)
            action = actions.get(outcome)
            found_by = first_standing(classes, chosen, action), folded_if_different(reference)
            decisions[rows[place]] = DecisionRow(
                decision_id, *whose, reference, chosen, None, None, packed, action, *found_by
            )
        return results, decisions

    def _commit(self, attempt: _Attempt, rows: range, decisions: dict[int, DecisionRow]) -> dict[int, Result]:
        """Returns the answers that an earlier attempt gave. Those stand, and are not recorded again."""
        db, recorder, version = self.service.db, self.service.part(Recorder), attempt.version
        first: dict[int, bytes] = {}
        if attempt.keyed:
            first = attempt.keyed.record(db, recorder, version.id, rows, decisions)
        else:
            recorder.record(list(decisions.values()))
        classes = [decision.predicted_class for row, decision in decisions.items() if row not in first]
        count_decisions(version.model, version.number, classes)
        if attempt.explainer.model.judgement.has_actions:
            actions = [decision.action for row, decision in decisions.items() if row not in first]
            count_actions(version.model, version.number, actions)
        if len(rows) == DECISIONS_PER_COMMIT:
            db.checkpoint()
        return {row: orjson.Fragment(answer) for row, answer in first.items()}


def _unrecorded(version: VersionRef, outcomes: list[Outcome | Refusal]) -> list[Result]:
    naming = naming_of(version)
    results: dict[Outcome | Refusal, Result] = {
        each: orjson.Fragment(answer_json(None, naming, each)) if isinstance(each, Outcome) else each
        for each in set(outcomes)
    }
    return [results[each] for each in outcomes]


def naming_of(version: VersionRef) -> bytes:
    return b'"model":%b,"version":%d' % (orjson.dumps(version.model), version.number)


def answer_json(decision_id: UUID | None, naming: bytes, outcome: Outcome) -> bytes:
    return b'{"decision_id":%b,%b,%b' % (orjson.dumps(decision_id), naming, outcome.json[1:])


def _unrecordable(features: dict[str, Any]) -> InputError | None:
    try:
        features_json(features)
    except InputError as error:
        return error
    return None
