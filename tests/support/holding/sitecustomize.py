"""Lets a test hold up the work of a real server's children, for as long as a file exists.

`Process` puts this folder on the path, and Python runs a module of this name as it starts.
"""

import os
import sys
import time
from pathlib import Path


def wait_while_held(work):
    hold = Path(os.environ["TEST_HOLDS"]) / work
    while hold.exists():
        hold.with_suffix(".reached").touch()
        time.sleep(0.02)


def hold_trainings():
    """Part of the way through, once there is progress to show."""
    from whytree.service.processes.resource_usage import UsageMeter

    report = UsageMeter.report_progress

    def report_and_wait(meter, fraction):
        report(meter, fraction)
        if fraction >= 0.01:
            wait_while_held("trainings")

    UsageMeter.report_progress = report_and_wait


def hold_uploads(event, arguments):
    if event == "open" and f"{os.sep}uploads{os.sep}" in str(arguments[0]):
        wait_while_held("uploads")


if "--multiprocessing-fork" in sys.orig_argv:
    hold_trainings()
    sys.addaudithook(hold_uploads)
