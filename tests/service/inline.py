"""The service within the test's own process: the real app and the real runner, with no process to start."""

import logging
import pickle
import shutil
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from contextvars import Context
from functools import cache, cached_property
from pathlib import Path
from unittest.mock import patch

import httpx
import sqlalchemy as sa
from werkzeug.serving import WSGIRequestHandler, make_server

from tests.service import servers
from tests.service.servers import Calls, Holds, environment
from whytree.service import context
from whytree.service.app import create_app
from whytree.service.base.outages import outage_of
from whytree.service.processes import children
from whytree.service.processes.resource_usage import UsageMeter
from whytree.service.server.startup import prepare_to_serve
from whytree.service.settings import Settings
from whytree.service.telemetry.logs import request_id
from whytree.service.training.runner import Runner
from whytree.service.training.tables import trainings

_POLL_SECONDS = 0.2


class InlineChild:
    """Does a child's work in the caller's thread. As in a process, the work has a service of its own, sees
    no request, and is sent and answered by pickle."""

    def __init__(self, make_context, warm_up):
        self._context = cache(make_context)  # On first use, since a service has children of its own.
        self.meter = children._meter = UsageMeter()

    def call(self, work, *args, watch):
        outcome = Context().run(children._attempt, self._context(), *_piped((work, args)), request_id.get())
        result, error = _piped(outcome)
        if error is not None:
            raise error
        return result

    def start(self):
        pass

    def stop(self):
        pass

    def held_bytes(self):
        return 0


def _piped(value):
    return pickle.loads(pickle.dumps(value))


@cache
def _ready_home():
    """Migrated once, and copied for each server."""
    folder = tempfile.TemporaryDirectory(prefix="whytree-home-")
    prepare_to_serve(Settings.from_environment(environment(Path(folder.name))))
    return folder


class _Log(logging.Handler):
    """What the threads that work for one server log. As in the real log, an outage has no traceback."""

    def __init__(self):
        super().__init__(logging.WARNING)
        self.lines, self.thread = [], threading.local()

    def emit(self, record):
        if getattr(self.thread, "is_serving", False):
            is_outage = record.exc_info and outage_of(record.exc_info[1])
            self.lines.append(record.getMessage() if is_outage else self.format(record))

    @contextmanager
    def listening(self):
        self.thread.is_serving = True
        try:
            yield
        finally:
            self.thread.is_serving = False


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, *_):
        pass


class InlineServer(Calls):
    """Used as `Server` is. Its access log goes to the test's standard error, and the rest to `output`."""

    def __init__(self, home, *, worker=True, **settings):
        self.home, self.holds = home, Holds(home)
        servers.backends_of(home, ready=True)
        self.settings = Settings.from_environment(environment(home, **settings))
        if home.exists() or self.settings.database_url:
            prepare_to_serve(self.settings)
        else:
            shutil.copytree(_ready_home().name, home)
        with patch.object(context, "Child", InlineChild):
            self._app = create_app(self.settings)
            self._service = self._app.extensions["whytree"]
            self._runner = Runner(self._service)
        self._log, self._may_have_work, self._closing = _Log(), threading.Event(), ExitStack()
        logging.getLogger().addHandler(self._log)
        self._closing.callback(logging.getLogger().removeHandler, self._log)
        self._closing.callback(self._service.close)
        self.api = self.api_at("http://127.0.0.1", transport=httpx.WSGITransport(self._answer_httpx))
        if worker:
            self._closing.enter_context(self.worker())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing.close()

    @property
    def output(self):
        return "\n".join(self._log.lines)

    @cached_property
    def url(self):
        """A real port, for the clients and programs that need one."""
        listener = make_server("127.0.0.1", 0, self._answer, threaded=True, request_handler=_QuietHandler)
        threading.Thread(target=listener.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        self._closing.callback(listener.shutdown)
        return f"http://127.0.0.1:{listener.port}"

    @contextmanager
    def worker(self):
        """Within the block, a thread runs the queued trainings in their order."""
        stopping = threading.Event()
        thread = threading.Thread(target=self._train_until, args=(stopping,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            self._may_have_work.set()
            thread.join()

    def _train_until(self, stopping):
        queued = sa.select(trainings.c.id).where(trainings.c.state == "queued").order_by(trainings.c.serial)
        with self._log.listening():
            while not stopping.is_set():
                self._may_have_work.clear()
                with self._service.db.read() as connection:
                    job = connection.scalar(queued.limit(1))
                if job is None or self.holds.is_on("trainings"):
                    self._may_have_work.wait(_POLL_SECONDS)
                else:
                    self._run(job)

    def _run(self, job):
        try:
            self._runner.run(job)
        except Exception:
            logging.getLogger(__name__).exception("The training broke off")
            with self._service.db.write() as connection:
                connection.execute(trainings.update().where(trainings.c.id == job).values(state="failed"))

    def _answer(self, environ, start_response):
        try:
            with self._log.listening():
                return self._app(environ, start_response)
        finally:
            if environ["REQUEST_METHOD"] == "POST" and "/train" in environ["PATH_INFO"]:
                self._may_have_work.set()

    def _answer_httpx(self, environ, start_response):
        """httpx has read a chunked body to its end, and spells the path as text where WSGI wants bytes."""
        environ["wsgi.input_terminated"] = True
        environ["PATH_INFO"] = environ["PATH_INFO"].encode().decode("latin-1")
        return self._answer(environ, start_response)
