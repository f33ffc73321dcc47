"""Two web and two worker processes on one database, and the faults that befall them."""

import random
from contextlib import ExitStack, contextmanager

from tests.service.servers import Holds, Process, Server, eventually, new_name
from tests.support.postgres import Postgres

WEBS = ("web 1", "web 2")
WORKERS = ("worker 1", "worker 2")
DATABASE = "postgresql"


class Cluster:
    """On PostgreSQL each process has a home of its own, as on several machines."""

    def __init__(self, folder, database):
        self._folder = folder
        self._postgres = Postgres(fsync="on") if database == DATABASE else None
        self._homes = {name: folder / (new_name() if self._postgres else "home") for name in WEBS + WORKERS}
        self._running = {}
        self._stack = ExitStack()

    def __enter__(self):
        with ExitStack() as stack:
            url = stack.enter_context(self._postgres).new_database() if self._postgres else ""
            self._settings = {"database_url": url, "storage_url": self._folder / "files"}
            stack.callback(self._kill_all)
            for name in WORKERS + WEBS:
                self._start(name)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def webs(self):
        return [server for name in WEBS if (server := self._running.get(name))]

    def ended_by_themselves(self):
        return [name for name, each in self._running.items() if each.process.poll() is not None]

    def plan(self, count, seed):
        """(victim, harsh) for each fault. Each round hits everything once, and every second one is harsh."""
        chance, faults = random.Random(seed), []
        victims = [*WEBS, *WORKERS, *([DATABASE] if self._postgres else [])]
        while len(faults) < count:
            harsh = len(faults) // len(victims) % 2 == 1
            faults += [(victim, harsh) for victim in chance.sample(victims, len(victims))]
        return faults[:count]

    @contextmanager
    def in_mid_training(self):
        """Within the block, a job has begun and none can end."""
        holds = Holds(self._homes[WORKERS[0]])
        with holds.on("trainings"):
            eventually(lambda: holds.was_reached("trainings"))
            yield

    def strike(self, victim, harsh):
        """Says what it did, once the victim has been started again."""
        if victim == DATABASE:
            self._postgres.restart("immediate" if harsh else "fast")
            return "PostgreSQL " + ("crashed and restarted" if harsh else "restarted")
        self._running.pop(victim).kill()
        for_good = harsh and victim in WORKERS and self._postgres is not None
        if for_good:
            self._homes[victim] = self._folder / new_name()
        self._start(victim)
        return f"kill -9 {victim}" + (", which a new machine replaces" if for_good else "")

    def wait_until_ready(self):
        for server in self.webs():
            eventually(lambda server=server: server.api.get(f"{server.url}/readyz").is_success, 60)
        for worker in map(self._running.get, WORKERS):
            eventually(lambda each=worker: "waiting for" in each.output or each.process.poll() is not None)

    def _start(self, name):
        home = self._homes[name]
        if name in WEBS:
            self._running[name] = Server(home, "--no-worker", "--workers", "1", **self._settings)
        else:
            self._running[name] = Process(home, "worker", **self._settings)

    def _kill_all(self):
        while self._running:
            self._running.popitem()[1].kill()
