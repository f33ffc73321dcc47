"""The state of the monitors, their alerts and the webhooks, for Prometheus."""

from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from whytree.service.alerts.tables import KINDS, alerts, monitors
from whytree.service.events.tables import events
from whytree.service.registry.tables import models
from whytree.service.storage.db import Database, now


class AlertMetrics(Collector):
    def __init__(self, db: Database) -> None:
        self._db = db

    def collect(self) -> Iterator[Metric]:
        watched = sa.select(models.c.id, models.c.name, monitors.c.due_at).join_from(monitors, models)
        raised = sa.select(alerts.c.model_id, alerts.c.kind).where(alerts.c.cleared_at.is_(None))
        tried = sa.select(sa.func.count(), sa.func.count(events.c.due_at)).where(events.c.attempts > 0)
        with self._db.read() as connection:
            monitored = connection.execute(watched).all()
            firing = {tuple(row) for row in connection.execute(raised)}
            undelivered, trying = connection.execute(tried).one()
        states = GaugeMetricFamily("whytree_alerts_firing", "1 while it fires.", labels=["model", "kind"])
        overdue = GaugeMetricFamily(
            "whytree_monitor_overdue_seconds", "How late a check is.", labels=["model"]
        )
        for model in monitored:
            overdue.add_metric([model.name], max(0.0, (now() - model.due_at).total_seconds()))
            for kind in KINDS:
                states.add_metric([model.name, kind], int((model.id, kind) in firing))
        webhooks = GaugeMetricFamily(
            "whytree_undelivered_webhooks", "Posted, and not taken.", labels=["state"]
        )
        webhooks.add_metric(["trying"], trying)
        webhooks.add_metric(["given_up"], undelivered - trying)
        yield from (states, overdue, webhooks)
