import os
import subprocess
import sys

COUNT_AROUND_A_REMOVAL = """
import shutil, sys
from whytree.service.telemetry import counter_files
counter_files._SECONDS_BETWEEN_LOOKS = 0
from whytree.service.operations.metrics import _counts, counters

counters.count_decisions("loan", 1, ["reject"])
shutil.rmtree(sys.argv[1])
assert b"reject" not in _counts()
counters.count_decisions("loan", 1, ["reject"] * 2)
print(_counts().decode())
"""


def test_counting_starts_again_when_the_folder_is_removed(tmp_path):
    (folder := tmp_path / "counts").mkdir()
    printed = subprocess.check_output(
        [sys.executable, "-c", COUNT_AROUND_A_REMOVAL, folder],
        env={**os.environ, "PROMETHEUS_MULTIPROC_DIR": str(folder)},
        text=True,
    )
    assert 'whytree_decisions_total{model="loan",outcome="reject",version="1"} 2.0' in printed
