"""The entry point of the processes that `whytree serve` starts.

Their children import this module again, so it loads nothing heavy until it knows its role.
"""

import signal
import sys

from whytree.service.processes.garbage_collection import collect_less_often
from whytree.service.server.supervisor import COMPILE_ON_USE, stop_with_supervisor
from whytree.service.settings import Settings
from whytree.service.telemetry.counter_files import open_folder
from whytree.service.telemetry.logs import configure_logging


def main(role: str, *arguments: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C during the imports needs no traceback.
    collect_less_often()
    configure_logging()
    stop_with_supervisor()
    settings = Settings.from_environment()
    if role == "worker":
        from whytree.service.server.worker import run_worker

        run_worker(settings, compile_ahead=COMPILE_ON_USE not in arguments)
    else:
        open_folder()
        from whytree.service.server.gunicorn_app import WebServer

        descriptor, workers = map(int, arguments)
        WebServer(settings, descriptor, workers).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
