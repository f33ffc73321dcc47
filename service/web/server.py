"""gunicorn, set up for this service."""

import signal

from flask import Flask
from gunicorn.app.base import BaseApplication

from whytree.service.app import create_app
from whytree.service.settings import Settings
from whytree.service.supervisor import GRACE_SECONDS

# Uploads and `?wait=` each hold a thread while they do nothing.
_THREADS = 32


def _ignore_further_interrupts(worker: object) -> None:
    """Ctrl-C reaches a web process twice, the second time through gunicorn, and would break its clean-up."""
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)  # Under SIG_IGN, Python reports one that was already pending.


class WebServer(BaseApplication):
    def __init__(self, settings: Settings, listener_descriptor: int, workers: int) -> None:
        self._settings = settings
        self._options = {
            "bind": f"fd://{listener_descriptor}",
            "workers": workers,
            "worker_class": "gthread",
            "threads": _THREADS,
            "preload_app": True,
            "graceful_timeout": GRACE_SECONDS,
            "timeout": 120,
            "worker_int": _ignore_further_interrupts,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return create_app(self._settings)
