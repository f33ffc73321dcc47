"""The durable queue between web processes and workers. It carries only a training's id."""

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from whytree.service.context import Service

APPLICATION = "whytree"
# DBOS runs only the jobs of its own application version, so changing this strands queued jobs.
APPLICATION_VERSION = "1"
QUEUE = "trainings"
WORKFLOW = "train"


class TrainingQueue:
    def __init__(self, service: Service) -> None:
        self._client = DBOSClient(
            system_database_engine=service.db.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def add(self, connection: sa.Connection, training_id: str) -> None:
        """Queues the job in the transaction that creates it: both happen, or neither."""
        options: EnqueueOptions = {
            "queue_name": QUEUE,
            "workflow_name": WORKFLOW,
            "workflow_id": training_id,
            "app_version": APPLICATION_VERSION,
        }
        self._client.enqueue_in_transaction(connection, options, training_id)
