"""A decision's stored form: `{answer, features}` as JSON, in one Zstandard frame.

The frame is compressed against its version's dictionary, which is plain text and is stored once. The two
can be read by any Zstandard decoder, whatever a later release would have put in a dictionary.
"""

import random
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import orjson
import sqlalchemy as sa
import zstandard
from cachetools import LRUCache, cached

from whytree.core.explain.abridging import abridged
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.wording import LANGUAGES
from whytree.core.problems import InputError
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature
from whytree.service.decisions.tables import dictionaries
from whytree.service.registry.lookup import VersionRef
from whytree.service.storage.db import Database, upsert

_DICTIONARY_BYTES = 128 << 10
_SAMPLE_ROWS = 400
_SAMPLE_SECONDS = 0.25  # A version's first recorded prediction waits for this.
# With the level's own tables, a packer takes twice the memory (750 KB) for a record 1% shorter.
_COMPRESSION = zstandard.ZstdCompressionParameters(
    compression_level=3, hash_log=14, chain_log=14, write_checksum=True
)


class Packer:
    """Threads may share one."""

    def __init__(self, content: bytes) -> None:
        dictionary = zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        self._compressor = zstandard.ZstdCompressor(dict_data=dictionary, compression_params=_COMPRESSION)
        self._decompressor = zstandard.ZstdDecompressor(dict_data=dictionary)
        self._lock = threading.Lock()

    def pack(self, features: dict[str, Any], answer: bytes) -> bytes:
        """The answer is kept as it was sent: a later release may word it differently."""
        plain = _plain(features_json(features), answer)
        with self._lock:
            return self._compressor.compress(plain)

    def pack_many(self, rows: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
        """As `pack`, for features that are JSON already."""
        if not rows:
            return []
        plain: Any = [_plain(*each) for each in rows]
        with self._lock:
            frames = self._compressor.multi_compress_to_buffer(plain)
        return [frames[at].tobytes() for at in range(len(plain))]

    def unpack(self, packed: bytes) -> tuple[dict[str, Any], bytes]:
        """The features, and the very bytes of the answer."""
        with self._lock:
            plain = self._decompressor.decompress(packed)
        answer, _, features = plain.removeprefix(b'{"answer":').partition(b',\n"features":')
        return orjson.loads(features[:-1]), answer

    def answer(self, packed: bytes) -> dict[str, Any]:
        """Parsed and `abridged`, for a reader of many that has no use for the features."""
        with self._lock:
            plain = self._decompressor.decompress(packed)
        answer: dict[str, Any] = orjson.loads(abridged(plain[len(b'{"answer":') : plain.index(b"\n") - 1]))
        return answer


def _plain(features: bytes, answer: bytes) -> bytes:
    # Compact JSON has no line break, so this one marks the answer's end.
    return b'{"answer":%b,\n"features":%b}' % (answer, features)


def features_json(features: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(features)
    except orjson.JSONEncodeError:
        raise InputError("A feature is nested too deeply. Send a number, text or null.", "features") from None


_packers: LRUCache[tuple[sa.Engine, int], Packer] = LRUCache(64)
_packers_lock = threading.Lock()


@cached(_packers, lambda connection, version_id: (connection.engine, version_id), _packers_lock)
def packer_of(connection: sa.Connection, version_id: int) -> Packer:
    """For a version that has recorded a decision."""
    query = sa.select(dictionaries.c.content).where(dictionaries.c.version_id == version_id)
    return Packer(connection.execute(query).scalar_one())


@cached(_packers, lambda db, version, _: (db.engine, version.id), _packers_lock)
def prepare_packer(db: Database, version: VersionRef, explainer: Explainer) -> Packer:
    """Stores the version's dictionary if it has none. Of several processes, the first one's is kept."""
    with db.read() as connection:
        if connection.scalar(sa.select(sa.exists().where(dictionaries.c.version_id == version.id))):
            return packer_of(connection, version.id)
    content = _dictionary(version, explainer)
    with db.write() as connection:
        insert = upsert(connection, dictionaries).values(version_id=version.id, content=content)
        connection.execute(insert.on_conflict_do_nothing())
    with db.read() as connection:
        return packer_of(connection, version.id)


def _dictionary(version: VersionRef, explainer: Explainer) -> bytes:
    """Made from invented rows. A real one would outlive its erasure here."""
    model = explainer.model
    names = [*model.schema.index_of, *model.schema.other_columns]
    parts = [orjson.dumps([names, [model.schema.features[index].categories for index in model.tested]])]
    size = 0
    for sample in _samples(version, explainer):
        parts.append(sample)
        size += len(sample)
        if size >= _DICTIONARY_BYTES:
            break
    # The likeliest text goes last, where it is cheapest to refer to.
    return b"".join([parts[0], *reversed(parts[1:])])[-_DICTIONARY_BYTES:]


def _samples(version: VersionRef, explainer: Explainer) -> Iterator[bytes]:
    """A decision for each leaf, line and policy rule that random rows reach, in each language."""
    chance = random.Random(0)
    deadline = time.monotonic() + _SAMPLE_SECONDS
    seen, features = set[int | str | None](), list(_within_valid_ranges(explainer.model))
    for _ in range(_SAMPLE_ROWS):
        if time.monotonic() > deadline:
            return
        row = {feature.name: _invent(feature, chance) for feature in features}
        try:
            told = explainer.answer(row)["explanation"]
            lines = told["points"]["lines"] if "points" in told else [told]
            rules = {*(each["rule_id"] for each in lines), *(each["name"] for each in told.get("policy", ()))}
            if "points" in told:
                rules.update(f"reason {each['feature']}" for each in told.get("reasons", ()))
            if None not in rules and rules <= seen:
                continue
            seen |= rules
            for lang in LANGUAGES:
                answer = explainer.answer(row, lang=lang)
                head = {"decision_id": "", "model": version.model, "version": version.number}
                yield _plain(features_json(row), orjson.dumps(head | answer))
        except InputError:
            continue


def _within_valid_ranges(model: Model) -> Iterator[Feature]:
    for feature in model.sendable:
        valid = model.valid_ranges.get(model.schema.index_of[feature.name])
        if valid and feature.low is not None and feature.high is not None:
            yield replace(feature, low=max(feature.low, valid[0]), high=min(feature.high, valid[1]))
        else:
            yield feature


def _invent(feature: Feature, chance: random.Random) -> str | float | None:
    if feature.categories:
        return chance.choice(feature.categories)
    if feature.low is None or feature.high is None:
        return None
    share = chance.random() ** 2  # Most columns crowd towards their low end.
    value = feature.low * (1 - share) + feature.high * share
    return round(value) if feature.high - feature.low > 2 and abs(value) < 2**53 else value
