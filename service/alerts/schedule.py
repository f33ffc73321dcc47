"""The schedule on which workers look for monitors that are due.

DBOS names a round after its moment, so it is queued once however many workers there are.
"""

import logging
from datetime import timedelta

from dbos import DBOS

from whytree.service.alerts.checking import check_due
from whytree.service.context import Service
from whytree.service.storage.db import now

log = logging.getLogger(__name__)

# The database holds the schedule and its rounds under these names.
QUEUE = "monitors"
WORKFLOW = "check_monitors"
_POLL_SECONDS = 2
_ROUNDS_KEPT = timedelta(minutes=10)
_MOST_FORGOTTEN = 500


class Schedule:
    """Build it before DBOS is launched, and start it after."""

    def __init__(self, service: Service, running: list[str]) -> None:
        """`running` holds the ids of the jobs that this worker is at."""
        self._seconds = service.settings.monitor_round_seconds

        @DBOS.step(name="check_due_monitors")
        def look() -> None:
            try:
                check_due(service)
                _forget_old_rounds()
            except Exception:
                log.exception("The monitors' round failed, and the next will make up for it")

        @DBOS.workflow(name=WORKFLOW)
        def run(_moment: object, _context: object) -> None:
            running.append(round_id := str(DBOS.workflow_id))
            try:
                look()
            finally:
                running.remove(round_id)

        self._run = run

    def start(self) -> None:
        cron = f"*/{self._seconds} * * * * *" if self._seconds < 60 else "* * * * *"
        DBOS.register_queue(
            QUEUE, worker_concurrency=1, polling_interval_sec=min(_POLL_SECONDS, self._seconds)
        )
        DBOS.apply_schedules(
            [{"schedule_name": QUEUE, "workflow_fn": self._run, "schedule": cron, "queue_name": QUEUE}]
        )


def _forget_old_rounds() -> None:
    """DBOS would keep half a million of them a year."""
    old = DBOS.list_workflows(
        name=WORKFLOW,
        status=["SUCCESS", "ERROR"],
        end_time=(now() - _ROUNDS_KEPT).isoformat(),
        limit=_MOST_FORGOTTEN,
        load_input=False,
        load_output=False,
    )
    if old:
        DBOS.delete_workflows([each.workflow_id for each in old])
