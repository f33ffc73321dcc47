from pathlib import Path

import pytest

from tests.faults.kinds import kinds_for
from tests.faults.trial import run_trial

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not Path("/proc/self").exists(), reason="processes are found through /proc"),
]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_nothing_is_lost_or_made_twice_when_each_kind_of_fault_strikes_once(tmp_path, database):
    assert run_trial(tmp_path, database, len(kinds_for(database)), seed=0) == []
