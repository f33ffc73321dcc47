"""Runs one training at a time in a warm child process, and watches it."""

import threading
from functools import partial

from whytree.core.problems import InputError
from whytree.service.base.errors import Problem
from whytree.service.context import Service
from whytree.service.processes.limits import Limits
from whytree.service.registry.saving import discard_unused
from whytree.service.training import fitting, jobs

_LIMITS = Limits(
    seconds="max_training_seconds",
    memory="max_training_bytes",
    what="The training",
    cure="Use a smaller table, fewer trees or folds, or a smaller `search`",
)


class _Cancelled(Exception):
    pass


class Runner:
    def __init__(self, service: Service, *, compile_ahead: bool = True) -> None:
        self._settings, self._db = service.settings, service.db
        self._child = service.new_child(fitting.warm_up if compile_ahead else fitting.load_engine)
        self._child.start()
        self._busy = threading.Lock()
        self._stopping = threading.Event()

    def run(self, training_id: str) -> None:
        """Takes the job to its end, or raises if it is worth another attempt. Safe to repeat."""
        with self._busy:
            if not self._stopping.is_set():
                self._attempt(training_id)
        if self._stopping.is_set():
            # Returning would tell the queue that the job is done. The process is about to end.
            threading.Event().wait()

    def stop(self) -> None:
        """Leaves a running job for the next start."""
        self._stopping.set()
        with self._busy:
            self._child.stop()

    def _attempt(self, training_id: str) -> None:
        try:
            if jobs.begin_attempt(self._db, training_id):
                watch = partial(self._watch, training_id)
                self._child.call(fitting.fit_and_save, training_id, watch=watch)
        except _Cancelled:
            pass
        except (InputError, Problem) as error:
            jobs.fail(self._db, training_id, str(error))
        except FileNotFoundError:
            jobs.fail(self._db, training_id, "The dataset's file is not in the storage. Upload it again.")
        except RuntimeError as error:
            jobs.fail(self._db, training_id, f"The training failed unexpectedly. {error}")
        except Exception:
            if not self._stopping.is_set():
                raise
        finally:
            if self._stopping.is_set():
                jobs.put_back(self._db, training_id)
            else:
                _LIMITS.make_room(self._settings, self._child)
                self._child.start()  # After a cancel or a death, a new one warms up for the next job.
            discard_unused(self._db, training_id)

    def _watch(self, training_id: str) -> None:
        _LIMITS.check(self._settings, self._child)
        progress = self._child.meter.progress
        with self._db.read() as connection:
            job = jobs.find_job(connection, training_id)
        if job.state == "cancelled" or self._stopping.is_set():
            raise _Cancelled
        if progress >= job.progress + 0.01:
            with self._db.write() as connection:
                jobs.change(connection, training_id, progress=round(progress, 3))
