"""The address by which the page in hand can be opened again, as after signing in or a change of language."""

from pathlib import PurePosixPath
from urllib.parse import quote, unquote, urlsplit

from flask import current_app, request


def page_address() -> str:
    """For the answer to a form, or a part that htmx asked for, it is the page that asked."""
    path = quote(request.path)  # Flask has decoded it, and a name may hold `#`, `?` or `%`.
    own = _joined(path, quote(request.query_string, safe="%&=+"))
    if request.method == "GET" and "HX-Request" not in request.headers:
        return own
    for address in (_referrer(), own, *map(str, PurePosixPath(path).parents)):
        if address.startswith("/console/") and _can_be_opened(address):
            return address
    return "/"


def _referrer() -> str:
    try:
        parts = urlsplit(request.referrer or "")
    except ValueError:
        return ""
    return _joined(quote(unquote(parts.path)), quote(parts.query, safe="%&=+"))


def _joined(path: str, query: str) -> str:
    return f"{path}?{query}" if query else path


def _can_be_opened(address: str) -> bool:
    return current_app.url_map.bind("").test(unquote(address.partition("?")[0]), "GET")
