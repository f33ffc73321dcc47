"""Many letters in one request. Each is written, kept and forgotten before the next one."""

import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.access.caller import Caller
from whytree.service.access.reach import decisions_seen
from whytree.service.base.errors import Problem, not_found
from whytree.service.context import Service
from whytree.service.decisions.tables import decisions
from whytree.service.notices.issuing import NOTICES, as_printed, issue_once
from whytree.service.notices.printing import bound
from whytree.service.notices.schemas import BatchRowSchema, LettersRequestSchema, PrintRequestSchema, loaded
from whytree.service.notices.tables import notices
from whytree.service.storage.db import Database

_READ_AT_ONCE = 50


def issue_notices(
    service: Service, caller: Caller, letters: Sequence[Any], lang: str = "en"
) -> dict[str, Any]:
    """A letter that is refused stops no other. Sent again, a batch issues only what it had not."""
    caller.require("review")
    loaded(LettersRequestSchema(), {"letters": letters, "lang": lang})
    schema, results = BatchRowSchema(), []
    for row in letters:
        named = row.get("decision_id") if isinstance(row, dict) else None
        result: dict[str, Any] = {"decision_id": named if isinstance(named, str) else None}
        result |= {"notice_id": None, "repeated": False, "warnings": [], "error": None}
        try:
            asked = loaded(schema, row)
            notice, repeated = issue_once(
                service, caller, asked["decision_id"], asked.get("lang", lang), asked
            )
            result |= {"notice_id": notice["id"], "repeated": repeated, "warnings": notice["warnings"]}
        except (Problem, InputError) as refusal:
            result["error"] = Problem.of(refusal).to_json()
        results.append(result)
    refused = sum(result["error"] is not None for result in results)
    repeats = sum(result["repeated"] for result in results)
    issued = len(results) - refused - repeats
    return {"issued": issued, "repeated": repeats, "refused": refused, "results": results}


def print_notices(db: Database, caller: Caller, notice_ids: Sequence[str | uuid.UUID]) -> Iterator[str]:
    """The pieces of one HTML document, with the letters in the order given, each of them once."""
    caller.require(("read", "review"))
    wanted = list(dict.fromkeys(loaded(PrintRequestSchema(), {"notices": notice_ids})["notices"]))
    query = sa.select(notices.c.id).join(decisions).where(notices.c.id.in_(wanted), decisions_seen(caller))
    with db.read() as connection:
        found = set(connection.scalars(query))
    if absent := [each for each in wanted if each not in found]:
        raise not_found(f"There is no notice '{absent[0]}'. Give the ids of issued notices.")
    return bound(_letters(db, wanted))


def _letters(db: Database, wanted: list[uuid.UUID]) -> Iterator[tuple[str, str]]:
    for start in range(0, len(wanted), _READ_AT_ONCE):
        some = wanted[start : start + _READ_AT_ONCE]
        with db.read() as connection:
            rows = {row.id: row for row in connection.execute(NOTICES.where(notices.c.id.in_(some)))}
        for each in some:
            if each in rows:  # Unless it has just been erased.
                yield rows[each].lang, as_printed(rows[each]._mapping, "html")
