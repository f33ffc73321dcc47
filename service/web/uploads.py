"""A file, sent as the raw body or as the multipart field `file`."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge

from whytree.core.problems import InputError, listing
from whytree.service.base.errors import over_limit
from whytree.service.base.line import current_line
from whytree.service.web.bodies import body_chunks, limited_chunks, require_room_for_body
from whytree.service.web.current import current_service

_MULTIPART_FRAMING_BYTES = 16_384


@dataclass(frozen=True)
class Spooled:
    path: Path
    sha256: str


@contextmanager
def spooled(chunks: Iterable[bytes], folder: Path) -> Iterator[Spooled]:
    """The bytes on disk, for as long as the block lasts."""
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(dir=folder) as spool:
        for chunk in chunks:
            spool.write(chunk)
            digest.update(chunk)
        spool.flush()
        yield Spooled(Path(spool.name), digest.hexdigest())


def uploaded_file(setting: str, beside: tuple[str, ...] = ()) -> tuple[str | None, Iterator[bytes]]:
    """The file's name, if it came with one, and its bytes, within the limit of the named setting.

    `beside` names the other fields that a multipart form may have.
    """
    if request.mimetype != "multipart/form-data":
        return None, body_chunks(setting)
    require_room_for_body(setting)
    limit = getattr(current_service().settings, setting)
    request.max_content_length = limit + _MULTIPART_FRAMING_BYTES
    current_line.get().allow_body(request.max_content_length)
    try:
        names = [name for name, _ in (*request.files.items(multi=True), *request.form.items(multi=True))]
    except RequestEntityTooLarge:
        if request.content_length and request.content_length <= limit:
            raise InputError("Send the field 'file' as a file: curl -F file=@table.csv.", "file") from None
        raise over_limit("The body", limit, "bytes", setting) from None
    if [name for name in names if name not in beside] != ["file"] or "file" not in request.files:
        raise InputError(
            "A multipart upload is one file in the field 'file' (curl -F file=@table.csv), with any "
            f"options in the query. This one has {listing(names) or 'no field'}.",
            "file",
        )
    file = request.files["file"]
    return file.filename, limited_chunks(file.stream, None, setting)
