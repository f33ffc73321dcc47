"""Just enough of an HTTP client for the demo."""

import json
import urllib.error
import urllib.request
from typing import Any

import click


class DemoError(click.ClickException):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(self, base_url: str, key: str) -> None:
        self.api_url = f"{base_url.rstrip('/')}/api/v1"
        self._key = key
        # The service is on this machine, and a proxy from the environment must not see the key.
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, path: str) -> Any:
        return self._send(path, None, {})

    def post(self, path: str, body: dict[str, Any]) -> Any:
        return self._send(path, json.dumps(body).encode(), {"Content-Type": "application/json"})

    def upload(self, path: str, content: bytes) -> Any:
        return self._send(path, content, {"Content-Type": "text/csv"})

    def _send(self, path: str, body: bytes | None, headers: dict[str, str]) -> Any:
        request = urllib.request.Request(
            self.api_url + path, body, {"Authorization": f"Bearer {self._key}", **headers}
        )
        try:
            with self._opener.open(request, timeout=120) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            problem = error.read().decode(errors="replace")
            raise DemoError(f"{path} answered {error.code}: {problem}", error.code) from error
        except OSError as error:
            raise DemoError(f"{self.api_url} did not answer ({error}).") from error
