"""The words in which a version's decisions are told today: its own, and those of its later revisions."""

import threading
from collections.abc import Sequence

import sqlalchemy as sa
from cachetools import LRUCache

from whytree.core.explain.letters.explainer import LetterExplainer
from whytree.core.explain.letters.rewording import reworded, same_features
from whytree.core.tree.declarations import UNDECLARED, Declared, Phrase
from whytree.core.tree.model import Model
from whytree.service.base.names import PRODUCTION
from whytree.service.context import Service
from whytree.service.registry.aliases import aliases_of
from whytree.service.registry.documents import load_model
from whytree.service.registry.loading import explainer_of
from whytree.service.registry.tables import models, versions

_KEPT_VERSIONS = 4


def letter_explainer(service: Service, version_id: int) -> LetterExplainer:
    return service.part(_Wordings).explainer(version_id)


def outcome_words_of(connection: sa.Connection, model: str, number: int) -> dict[str, Phrase]:
    """By class. It reads settings alone, so that a list of decisions loads no model."""
    own = sa.select(versions.c.id).join(models).where(models.c.name == model, versions.c.number == number)
    if (version_id := connection.scalar(own)) is None:
        return {}
    ids = [version_id, *_revisions_among(connection, version_id, _later_versions(connection, version_id))]
    query = sa.select(versions.c.settings).where(versions.c.id.in_(ids)).order_by(versions.c.number)
    settings = [each or {} for each in connection.scalars(query)]
    return {
        name: phrase
        for each in settings
        if each.get("adverse") == settings[0].get("adverse")
        for name, phrase in (each.get("outcome_words") or {}).items()
    }


class _Wordings:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._kept = LRUCache[tuple[int, ...], LetterExplainer](_KEPT_VERSIONS)
        self._lock = threading.Lock()

    def explainer(self, version_id: int) -> LetterExplainer:
        with self._service.db.read() as connection:
            key = version_id, *_later_versions(connection, version_id)
        with self._lock:
            if key not in self._kept:
                self._kept[key] = self._made(version_id, key[1:])
            return self._kept[key]

    def _made(self, version_id: int, later_ids: Sequence[int]) -> LetterExplainer:
        db, own = self._service.db, explainer_of(self._service, version_id)
        with db.read() as connection:
            revisions = _revisions_among(connection, version_id, later_ids)
        model, latest, latest_id = own.model, own.model, version_id
        for each in revisions:
            if (later := load_model(db, each)).adverse == model.adverse:
                model, latest, latest_id = reworded(model, later), later, each
        with db.read() as connection:
            settings = connection.scalar(sa.select(versions.c.settings).where(versions.c.id == latest_id))
        # A model's document does not tell `"locked": false` from nothing said.
        said = (settings or {}).get("features") or {}
        unlocked = {name for name, each in said.items() if (each or {}).get("locked") is False}
        return LetterExplainer(model, own.markers, _opened(model, latest, unlocked))


def _opened(model: Model, latest: Model, unlocked: set[str]) -> dict[str, Declared]:
    declared = {name: latest.declared.get(name, UNDECLARED) for name in same_features(model, latest)}
    # A formula that is locked is passed on as such, since nothing else would lock it.
    return {
        name: each for name, each in declared.items() if each.direction or each.locked or name in unlocked
    }


def _later_versions(connection: sa.Connection, version_id: int) -> list[int]:
    """Oldest first. A protected model's words need the approval that its production version has had."""
    own = connection.execute(
        sa.select(versions.c.model_id, versions.c.number, models.c.protected)
        .join(models)
        .where(versions.c.id == version_id)
    ).one()
    query = sa.select(versions.c.id).where(
        versions.c.model_id == own.model_id, versions.c.number > own.number, versions.c.archived_at.is_(None)
    )
    if own.protected:
        query = query.where(versions.c.number == aliases_of(connection, own.model_id).get(PRODUCTION))
    return list(connection.scalars(query.order_by(versions.c.number)))


def _revisions_among(connection: sa.Connection, version_id: int, later_ids: Sequence[int]) -> list[int]:
    """Those whose trees are this version's: only revisions lie between them."""
    if not later_ids:
        return []
    model_id = sa.select(versions.c.model_id).where(versions.c.id == version_id).scalar_subquery()
    query = sa.select(versions.c.id, versions.c.number, versions.c.facts["origin"].label("origin"))
    by_number: dict[int, int] = {}
    grown_in: dict[int, int] = {}
    for row in connection.execute(query.where(versions.c.model_id == model_id).order_by(versions.c.number)):
        source = row.origin["version"] if row.origin and row.origin["how"] == "revision" else row.number
        grown_in[row.id] = by_number[row.number] = by_number.get(source, source)
    return [each for each in later_ids if grown_in.get(each) == grown_in[version_id]]
