"""The one address that events are posted to, signed as Standard Webhooks."""

import asyncio
import base64
import ssl
from concurrent.futures import ThreadPoolExecutor

import httpx
from standardwebhooks import Webhook

from whytree.core.problems import InputError
from whytree.service.settings import Settings
from whytree.service.storage.db import now

_LEAST_SECRET_BYTES = 24


class Receiver:
    def __init__(self, settings: Settings) -> None:
        self._url = _address(settings.webhook_url)
        self._signer = Webhook(_secret(settings.webhook_secret))
        self.timeout_seconds = settings.webhook_timeout_seconds
        self._trust = ssl.create_default_context()

    def post(self, message_id: str, body: str) -> str | None:
        """Why the receiver did not take it, or None if it did."""
        moment = now()
        headers = {
            "content-type": "application/json",
            "user-agent": "whytree",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": self._signer.sign(message_id, moment, body),
        }
        try:
            with ThreadPoolExecutor(1) as apart:  # The caller's thread may have a loop running already.
                status = apart.submit(asyncio.run, self._status_of(headers, body)).result()
        except TimeoutError:
            return f"no answer within {self.timeout_seconds} s"
        except (httpx.HTTPError, OSError) as error:
            return type(error).__name__  # Its message may quote the address, which may hold a token.
        return None if httpx.codes.is_success(status) else f"status {status}"

    async def _status_of(self, headers: dict[str, str], body: str) -> int:
        """httpx times each read alone, so an answer that trickles needs a limit on the whole."""
        async with (
            asyncio.timeout(self.timeout_seconds),
            httpx.AsyncClient(
                verify=self._trust, trust_env=False, follow_redirects=False, timeout=None
            ) as client,
            client.stream("POST", self._url, headers=headers, content=body) as response,
        ):
            return response.status_code


def receiver_of(settings: Settings) -> Receiver | None:
    return Receiver(settings) if settings.webhook_url else None


def _address(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port is None or 0 < url.port < 2**16):
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError("WHYTREE_WEBHOOK_URL must be a whole address that starts with https:// or http://.")


def _secret(text: str) -> bytes:
    """The library would skip what is not base64, and sign with the rest."""
    encoded = text.removeprefix("whsec_")
    try:
        secret = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        secret = b""
    if len(secret) < _LEAST_SECRET_BYTES:
        raise InputError(
            f"Webhooks are signed, so WHYTREE_WEBHOOK_SECRET must hold {_LEAST_SECRET_BYTES} or more random "
            'bytes in base64. Make one with: echo "whsec_$(openssl rand -base64 32)"'
        )
    return secret
