from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import webhooks

from tests.service.alerts.receivers import Inbox
from tests.service.inline import InlineServer
from whytree.service.storage import db


@pytest.fixture
def inbox():
    with Inbox() as listening:
        yield listening


@pytest.fixture
def server(tmp_path, inbox):
    """Of the test's own, with no round and no delivery but those that the test makes."""
    with InlineServer(tmp_path / "home", **inbox.settings) as running:
        yield running


@pytest.fixture
def clock(monkeypatch):
    """The service's clock in this process. It runs on from wherever it is moved to."""

    class Clock(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + cls.ahead

        @classmethod
        def move_to(cls, moment):
            cls.ahead = moment - datetime.now(UTC)

    monkeypatch.setattr(db, "datetime", Clock)
    monkeypatch.setattr(webhooks, "datetime", Clock)  # The receiver checks a signature's date.
    return Clock
