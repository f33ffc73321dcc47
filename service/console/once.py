"""A form acts once, however often it is sent and whichever process gets it.

A sending is claimed before its view runs, and a twin waits for the outcome. A view says that it has acted by
redirecting or by answering 201. Any other answer, such as a refusal or a preview, gives the claim up.
A streamed upload is not read here: its view passes `Form.retry_key`, with the file's digest, to the logic.
"""

import hashlib
import logging
import time
from typing import Any

import sqlalchemy as sa
from flask import Response, g, render_template, request
from werkzeug.wrappers import Response as AnyResponse

from whytree.service.access.claims import digest_of
from whytree.service.access.tables import claims
from whytree.service.base.errors import Problem, conflict
from whytree.service.console.addresses import page_address
from whytree.service.console.forms import sent_values
from whytree.service.console.guard import go_to, is_open, is_streamed
from whytree.service.console.language import _
from whytree.service.storage.db import Database, now, upsert
from whytree.service.web.current import current_service

_PATIENCE_SECONDS = 20
_POLL_SECONDS = 0.05

log = logging.getLogger(__name__)


def claim_sending() -> AnyResponse | None:
    """None for the first sending. A repeat gets an answer, and its view does not run."""
    if request.method != "POST" or is_open() or is_streamed() or not request.form.get("once"):
        return None
    db, deadline = current_service().db, time.monotonic() + _PATIENCE_SECONDS
    digest = _digest_of_sending()
    while time.monotonic() < deadline:
        with db.read() as connection:
            first = connection.scalar(sa.select(claims.c.made).where(claims.c.key_digest == digest))
        if first is None and _take(db, digest):
            g.sending = digest
            return None
        if first:
            return _repeat(first[0])
        time.sleep(_POLL_SECONDS)
    raise conflict(
        _("This form was sent before, and has no answer yet. See whether it took effect before you go on.")
    )


def settle_sending(response: Response) -> Response:
    if (digest := g.pop("sending", None)) is None:
        return response
    address = response.headers.get("HX-Redirect") or response.headers.get("Location")
    mine = claims.c.key_digest == digest
    # The page itself is never kept, since it may show a key's secret.
    done = claims.update().where(mine).values(made=[{"address": address}])
    try:
        with current_service().db.write() as connection:
            connection.execute(
                done if address or response.status_code == 201 else claims.delete().where(mine)
            )
    except (Problem, sa.exc.SQLAlchemyError):  # The answer still stands, and a repeat still does nothing.
        log.warning("The outcome of a form could not be noted.")
    return response


def _digest_of_sending() -> bytes:
    files = []
    for _name, file in request.files.items(multi=True):
        files.append(hashlib.sha256(file.read()).hexdigest())
        file.seek(0)
    is_part = "HX-Request" in request.headers
    return digest_of([g.caller.key_id, request.full_path, is_part, sent_values(), files])


def _take(db: Database, digest: bytes) -> bool:
    with db.write() as connection:
        row = upsert(connection, claims).values(key_digest=digest, digest=digest, made=[], created_at=now())
        return connection.scalar(row.on_conflict_do_nothing().returning(claims.c.key_digest)) is not None


def _repeat(outcome: dict[str, Any]) -> AnyResponse:
    if outcome["address"] or "HX-Request" in request.headers:
        return go_to(outcome["address"] or page_address())
    return Response(render_template("sent_before.html"))
