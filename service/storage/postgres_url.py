"""From WHYTREE_DATABASE_URL to libpq's parameters."""

import re
from contextlib import suppress
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy.dialects.postgresql.psycopg import dialect

from whytree.core.problems import InputError

# Without these, a PostgreSQL machine that vanishes is waited for from minutes to hours.
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 15_000,
    "fallback_application_name": "whytree",
}


def connection_parameters(url: str) -> dict[str, Any]:
    given = _read("postgresql://" + url.partition("://")[2])
    if given is None or not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
        raise InputError(
            "WHYTREE_DATABASE_URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/NAME. The port "
            "is a number, and an @ in the password is written %40."
        )
    has_several_hosts = "," in str(given.get("host") or given.get("hostaddr"))
    primary = {"target_session_attrs": "read-write"} if has_several_hosts else {}
    return _DEFAULTS | primary | given | {"client_encoding": "utf8"}


def _read(url: str) -> dict[str, Any] | None:
    """As SQLAlchemy reads it, or else as libpq does. Their errors may quote the password."""
    with suppress(ValueError, sa.exc.ArgumentError):
        parsed = sa.make_url(url)
        if not re.search("[,%]", parsed.host or ""):
            return dict(dialect().create_connect_args(parsed)[1])
    with suppress(psycopg.Error, ValueError):
        return conninfo_to_dict(url)
    return None
