"""Strikes whytree's processes, database and disks under load, then checks that nothing was lost."""

import argparse
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from tests.faults.kinds import KINDS, kinds_for
from tests.faults.trial import run_trial

_FINDINGS_SHOWN = 20


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--database", choices=["postgresql", "sqlite"], default="postgresql")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, help="default: all that the database can have")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be at least 1.")
    if impossible := set(options.kinds or ()) - set(kinds_for(options.database)):
        parser.error(f"--kinds {' '.join(sorted(impossible))} needs --database postgresql.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that no server is left behind.
    folder = Path(tempfile.mkdtemp(prefix="whytree-faults-"))
    print(f"The logs are in {folder}, and stay there unless all is well.", flush=True)
    if wrong := run_trial(folder, options.database, options.faults, options.seed, options.kinds):
        sys.exit("\n".join([f"Findings: {len(wrong):,}", *wrong[:_FINDINGS_SHOWN]]))
    shutil.rmtree(folder)
    print("Everything acknowledged is there exactly once, and every job has ended.")


if __name__ == "__main__":
    main()
