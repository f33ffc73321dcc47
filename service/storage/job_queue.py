"""The durable queues between web processes and workers. A job carries only the id of its row."""

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from whytree.service.storage.db import Database

APPLICATION = "whytree"
# DBOS runs only the jobs of its own application version, so changing this strands queued jobs.
APPLICATION_VERSION = "1"


class JobQueue:
    def __init__(self, db: Database, queue: str, workflow: str) -> None:
        self._queue, self._workflow = queue, workflow
        self._client = DBOSClient(
            system_database_engine=db.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def add(self, connection: sa.Connection, job_id: str) -> None:
        """Queues the job in the transaction that creates it: both happen, or neither."""
        options: EnqueueOptions = {
            "queue_name": self._queue,
            "workflow_name": self._workflow,
            "workflow_id": job_id,
            "app_version": APPLICATION_VERSION,
        }
        self._client.enqueue_in_transaction(connection, options, job_id)
