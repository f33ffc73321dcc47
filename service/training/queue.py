"""The queue of trainings."""

from whytree.service.context import Service
from whytree.service.storage.job_queue import JobQueue

QUEUE = "trainings"
WORKFLOW = "train"


class TrainingQueue(JobQueue):
    def __init__(self, service: Service) -> None:
        super().__init__(service.db, QUEUE, WORKFLOW)
