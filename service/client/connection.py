"""How the client finds the service, and how a refusal or a silence becomes one error."""

import ipaddress
import os
import random
import uuid
from collections.abc import Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from time import sleep, time
from typing import Any
from urllib.parse import quote

import httpx

from whytree.service.client.errors import ServiceError
from whytree.service.client.values import to_json
from whytree.service.settings import Settings

DEFAULT_URL = "http://127.0.0.1:8000"
IDEMPOTENCY_KEY = "Idempotency-Key"
_CONNECT_SECONDS = 10
_LONGEST_WAIT_SECONDS = 120
# A 503 can follow a commit, and release 0.1.0 heeds the key only on a prediction. These do no harm if
# they are done twice, as a second rollback would.
_SAFE_TO_POST_AGAIN = (
    "/predict",
    "/predict/batch",
    "/datasets",
    "/trainings",
    "/scorings",
    "/evaluate",
    "/purge",
)


class Connection:
    def __init__(
        self, url: str | None, key: str | None, timeout: float | None, use_proxy: bool, retries: int = 0
    ) -> None:
        self._retries = retries
        address = _address(url or os.environ.get("WHYTREE_URL", "").strip() or DEFAULT_URL)
        self.url = str(address).rstrip("/")
        is_local = _is_this_machine(address.host)
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {_key(key, is_local)}"},
            timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
            # A proxy has no business with a call to this machine, and would see its key.
            trust_env=use_proxy and not is_local,
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        options: Mapping[str, Any] | None = None,
        *,
        can_repeat: bool = True,
        **request: Any,
    ) -> httpx.Response:
        """Options that are None are left out. `request` goes to httpx. A pipe's content cannot repeat."""
        params = {name: value for name, value in (options or {}).items() if value is not None}
        retries = self._retries if can_repeat else 0
        if retries and method == "POST":
            request["headers"] = {IDEMPOTENCY_KEY: str(uuid.uuid4()), **request.get("headers", {})}
        passing = (429, 503) if method != "POST" or path.endswith(_SAFE_TO_POST_AGAIN) else (429,)
        for attempt in range(retries):
            try:
                return self._send_once(method, path, params, **request)
            except ServiceError as error:
                wait = min(2**attempt, 30) if error.retry_after is None else error.retry_after
                if error.status not in passing or wait > _LONGEST_WAIT_SECONDS:
                    raise
            # Callers that were refused together should not come back together.
            sleep(wait * random.uniform(1, 1.25))
        return self._send_once(method, path, params, **request)

    def _send_once(
        self, method: str, path: str, params: dict[str, Any], json: Any = None, **request: Any
    ) -> httpx.Response:
        try:
            if json is not None:
                request["content"] = to_json(json).encode()
                request["headers"] = {"Content-Type": "application/json", **request.get("headers", {})}
            response = self._http.request(method, path, params=params or None, **request)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise ServiceError(
                f"Cannot reach whytree at {self.url} ({error}). "
                "Start it with `whytree serve`, or set WHYTREE_URL to where it runs."
            ) from error
        except httpx.RequestError as error:
            caution = "" if method == "GET" else " It may have done the work, so look before you try again."
            raise ServiceError(f"{self.url} gave no answer ({error}).{caution}") from error
        except (TypeError, ValueError, httpx.InvalidURL) as error:
            raise ServiceError(f"The request cannot be sent: {error}.") from error
        if not response.is_success:
            raise self._refusal(response)
        return response

    def call(self, method: str, path: str, options: Mapping[str, Any] | None = None, **request: Any) -> Any:
        response = self.send(method, path, options, **request)
        try:
            return None if response.status_code == 204 else response.json()
        except ValueError:
            raise self._stranger(response) from None

    def download(self, path: str, options: Mapping[str, Any], file: Path) -> None:
        """An answer of any size, which is never all in memory. The file appears whole or not at all."""
        draft = file.with_name(f".{file.name}.{uuid.uuid4().hex}")
        try:
            with self._http.stream("GET", path, params=options) as response:
                if not response.is_success:
                    response.read()
                    raise self._refusal(response)
                with draft.open("wb") as output:
                    output.writelines(response.iter_bytes())
            draft.replace(file)
        except httpx.RequestError as error:
            raise ServiceError(f"{self.url} gave no whole answer ({error}). Nothing was saved.") from error
        finally:
            draft.unlink(missing_ok=True)

    def items(self, path: str, options: Mapping[str, Any] | None = None) -> Iterator[Any]:
        """Asks for each page once the one before is used up."""
        cursor = None
        while True:
            page = self.call("GET", path, {**(options or {}), "cursor": cursor})
            yield from page["items"]
            if (cursor := page["next"]) is None:
                return

    def _refusal(self, response: httpx.Response) -> ServiceError:
        try:
            problem = response.json()
            detail = str(problem["detail"])
        except (ValueError, KeyError, TypeError):
            return self._stranger(response)
        if response.status_code == 401:
            detail += f" Set WHYTREE_KEY to a key of {self.url}."
        return ServiceError(detail, response.status_code, problem, _retry_after(response))

    def _stranger(self, response: httpx.Response) -> ServiceError:
        return ServiceError(
            f"{self.url} answered {response.status_code} {response.reason_phrase}, but not as whytree does. "
            "Check the address, and any proxy on the way.",
            response.status_code,
            retry_after=_retry_after(response),
        )


def _retry_after(response: httpx.Response) -> float | None:
    """The service gives seconds. A proxy may give a date."""
    text = response.headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    moment = parsedate_tz(text)
    return None if moment is None else max(0.0, mktime_tz(moment) - time())


def path_of(*parts: str | int) -> str:
    """Each part is one segment. A server reads %2F as a slash and `..` as a step up, so both are refused."""
    names = [str(part) for part in parts]
    for name in names:
        if not name or name.startswith(".") or "/" in name:
            raise ServiceError(
                f"{name!r} names nothing: a name is not empty, and has no slash or leading dot."
            )
    return "".join(f"/{quote(name, safe='', errors='backslashreplace')}" for name in names)


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise ServiceError(f"The service's address must be written like {DEFAULT_URL}.")
    if address.userinfo or address.query or address.fragment:
        raise ServiceError("The service's address takes no password or query. Put the key in WHYTREE_KEY.")
    return address


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _key(given: str | None, is_local: bool) -> str:
    key = given or os.environ.get("WHYTREE_KEY", "").strip()
    if not key and not is_local:
        raise ServiceError("Set WHYTREE_KEY. This machine's admin key is not sent to another machine.")
    key = key or _local_admin_key()
    if not key or not all("!" <= letter <= "~" for letter in key):
        raise ServiceError("The key must be printable ASCII with no spaces. Check WHYTREE_KEY.")
    return key


def _local_admin_key() -> str:
    settings = Settings.from_environment()
    try:
        return settings.admin_key or settings.admin_key_file.read_text(errors="replace").strip()
    except OSError as error:
        raise ServiceError(
            f"There is no key: cannot read {settings.admin_key_file} ({error.strerror}). Set WHYTREE_KEY, "
            "or set WHYTREE_HOME to the service's home. The first `whytree serve` makes the key."
        ) from error
