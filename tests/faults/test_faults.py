from pathlib import Path

import pytest

from tests.faults.trial import run_trial

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not Path("/proc/self").exists(), reason="processes are found through /proc"),
]


@pytest.mark.parametrize(("database", "faults"), [("sqlite", 4), ("postgresql", 5)])
def test_nothing_acknowledged_is_lost_when_each_process_is_hit_once(tmp_path, database, faults):
    assert run_trial(tmp_path, database, faults, seed=0) == []
