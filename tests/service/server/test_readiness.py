import threading
from types import SimpleNamespace

import pytest

from whytree.service.operations import readiness


def test_nobody_waits_again_for_a_question_that_is_overdue(monkeypatch):
    answered = threading.Event()
    probe = readiness.DatabaseProbe(SimpleNamespace(db=SimpleNamespace(first=lambda _: answered.wait())))
    for patience in (0, 3600):
        monkeypatch.setattr(readiness, "PATIENCE_SECONDS", patience)
        with pytest.raises(TimeoutError):
            probe.check()
    answered.set()
