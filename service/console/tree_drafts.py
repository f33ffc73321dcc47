"""Edits that are not saved yet. A page's address holds them, so undoing one is only a link."""

import base64
import threading
import zlib
from dataclasses import dataclass
from typing import Any

import orjson
from cachetools import TTLCache

from whytree.core.tree.document import loads
from whytree.core.tree.model import Model
from whytree.service.access.guard import current_caller
from whytree.service.base.errors import Problem, not_found
from whytree.service.console.language import _
from whytree.service.context import Service
from whytree.service.registry.editing import Edits, draft_of, find_editable
from whytree.service.registry.editing_schemas import EditRequestSchema
from whytree.service.web.current import current_service

NO_EDITS = "-"
_LONGEST_NAME, _MOST_BYTES = 3000, 100_000  # A request's first line may have 4,094 bytes.
_KEPT_DRAFTS, _KEPT_SECONDS = 4, 300


@dataclass(frozen=True)
class Draft:
    preview: dict[str, Any]
    document: bytes
    model: Model


class _Drafts:
    """A page asks for its draft again with every click."""

    def __init__(self, _service: Service) -> None:
        self.kept, self.lock = TTLCache[tuple[int, str], Draft](_KEPT_DRAFTS, _KEPT_SECONDS), threading.Lock()


def name_of(edits: Edits) -> str:
    name = base64.urlsafe_b64encode(zlib.compress(orjson.dumps(edits))).decode()
    if len(name) > _LONGEST_NAME:
        raise Problem(422, _("A draft can hold no more. Save these edits, and go on from the new version."))
    return name


def edits_in(draft: str) -> Edits:
    if draft == NO_EDITS:
        return []
    try:
        given = orjson.loads(zlib.decompressobj().decompress(base64.urlsafe_b64decode(draft), _MOST_BYTES))
    except (ValueError, zlib.error):
        raise not_found("This address holds no edits. Start again from the version's page.") from None
    edits: Edits = EditRequestSchema().load({"edits": given})["edits"]
    return edits


def load_draft(model: str, ref: str, draft: str) -> Draft:
    service, caller = current_service(), current_caller()
    version, drafts = find_editable(service, caller, model, ref), service.part(_Drafts)
    with drafts.lock:
        found = drafts.kept.get((version.id, draft))
    if found is None:
        preview, document = draft_of(service, caller, model, str(version.number), edits_in(draft))
        found = Draft(preview, document, loads(document, trusted=True))
        with drafts.lock:
            drafts.kept[version.id, draft] = found
    return found
