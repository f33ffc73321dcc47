"""The text that Prometheus scrapes: this server's counts, and the database's jobs."""

import os
from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from whytree.service.access.caller import Caller
from whytree.service.decisions.tables import retentions
from whytree.service.operations.alert_metrics import AlertMetrics
from whytree.service.storage.db import Database
from whytree.service.telemetry import counter_files, counters
from whytree.service.training.tables import STATES, trainings


def report(db: Database, caller: Caller) -> bytes:
    caller.require("read")
    caller.require_every_model("Reading the metrics")
    return _counts() + generate_latest(_Jobs(db)) + generate_latest(AlertMetrics(db))


def _counts() -> bytes:
    """This process's own, where the server's folder cannot be had."""
    if counter_files.VARIABLE in os.environ:
        with suppress(OSError, ValueError):
            return generate_latest(MultiProcessCollector(None, str(counter_files.restore_folder())))
    return generate_latest(counters.THIS_PROCESS)


class _Jobs(Collector):
    def __init__(self, db: Database) -> None:
        self._db = db

    def collect(self) -> Iterator[Metric]:
        query = sa.select(trainings.c.state, sa.func.count()).group_by(trainings.c.state)
        with self._db.read() as connection:
            counts = dict.fromkeys(STATES, 0) | dict(connection.execute(query).all())
            failing = connection.execute(sa.select(sa.func.count(retentions.c.purge_failed_at))).scalar_one()
        yield GaugeMetricFamily("whytree_failing_purges", "Models whose latest purge failed.", failing)
        jobs = GaugeMetricFamily("whytree_trainings", "Trainings by state.", labels=["state"])
        for state, count in counts.items():
            jobs.add_metric([state], count)
        yield jobs
        yield GaugeMetricFamily("whytree_queue_depth", "Trainings that wait for a worker.", counts["queued"])
