"""A model's JSON, stored in parts: one commit of a forest's many megabytes would stall predictions."""

import sqlalchemy as sa

from whytree.core.tree.document import loads
from whytree.core.tree.model import Model
from whytree.service.base.errors import Problem
from whytree.service.registry.tables import document_parts, documents, versions
from whytree.service.storage.db import Database

PART_BYTES = 256 << 10


class VersionDeleted(Problem):
    """Between a request's finding a version and its reading it."""


def write_document(db: Database, content: bytes, training_id: str | None) -> int:
    with db.write() as connection:
        insert = documents.insert().values(training_id=training_id).returning(documents.c.id)
        document_id: int = connection.execute(insert).scalar_one()
    for number, start in enumerate(range(0, len(content), PART_BYTES)):
        part = {"document_id": document_id, "number": number, "content": content[start : start + PART_BYTES]}
        with db.write() as connection:
            connection.execute(document_parts.insert(), part)
        db.checkpoint()
    return document_id


def read_document(db: Database, version_id: int) -> bytes:
    query = (
        sa.select(document_parts.c.content)
        .join(versions, versions.c.document_id == document_parts.c.document_id)
        .where(versions.c.id == version_id)
        .order_by(document_parts.c.number)
    )
    with db.read() as connection:
        parts = connection.scalars(query).all()
    if not parts:
        raise VersionDeleted(404, "This version has just been deleted. Choose another.")
    return b"".join(parts)


def load_model(db: Database, version_id: int) -> Model:
    return loads(read_document(db, version_id), trusted=True)
