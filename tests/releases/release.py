"""A frozen release's folder, and the form of what is in it."""

import hashlib
import json
import re
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RELEASES = sorted(file.parent for file in HERE.glob("*/home.sql"))
# Even when the other tests run on PostgreSQL.
EMBEDDED = {"database_url": "", "storage_url": ""}


def read(release, name):
    return json.loads((release / f"{name}.json").read_bytes())


def write(release, name, content):
    """A line to an entry, so that a change can be read."""
    lines = (
        f"{json.dumps(key)}:{json.dumps(value, ensure_ascii=False, separators=(',', ':'))}"
        for key, value in content.items()
    )
    (release / f"{name}.json").write_bytes(("{\n" + ",\n".join(lines) + "\n}\n").encode())


def known_part(now, then):
    """`now` without the fields that have been added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: known_part(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_part, now, then))
    return now


def unworded(answer):
    """A new answer may be worded anew. A stored one may not."""
    if isinstance(answer, dict):
        return {name: unworded(value) for name, value in answer.items() if name not in ("text", "message")}
    return list(map(unworded, answer)) if isinstance(answer, list) else answer


def rights(server, secret):
    """The status that a key gets from a few routes."""
    paths = ("/keys/me", "/datasets", "/models/cart", "/audit")
    return {
        path: server.api.get(path, headers={"Authorization": f"Bearer {secret}"}).status_code
        for path in paths
    }


def migration_hashes():
    files = sorted((ROOT / "migrations/versions").glob("[0-9]*.py"))
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def dump_home(home, release):
    with closing(sqlite3.connect(home / "whytree.db")) as connection:
        dump = "".join(f"{statement}\n" for statement in connection.iterdump())
    dump = dump.replace(f"'{socket.gethostname()}/", "'host/")  # A worker's id begins with it.
    (release / "home.sql").write_bytes(re.sub(r"(?<=[(,])X'([0-9A-F]{200,})'", _as_text, dump).encode())
    shutil.copytree(home / "files", release / "files")


def restore_home(release, home):
    shutil.copytree(release / "files", home / "files")
    with closing(sqlite3.connect(home / "whytree.db")) as connection:
        connection.executescript((release / "home.sql").read_bytes().decode())


def _as_text(blob):
    """Text takes half the room of hexadecimal. A dictionary may begin in the middle of a character."""
    content = bytes.fromhex(blob[1])
    text = content.decode(errors="ignore")
    if "\0" in text or not content.endswith(text.encode()):
        return blob[0]
    head, quoted = content.removesuffix(text.encode()).hex(), text.replace("'", "''")
    return f"CAST(X'{head}'||'{quoted}' AS BLOB)"
