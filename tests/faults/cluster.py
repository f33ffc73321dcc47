"""Two web and two worker processes on one database, which on PostgreSQL has a synchronous standby."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.faults.disks import Disk
from tests.service.servers import Holds, Process, Server, eventually, new_name
from tests.support.postgres import Postgres

WEBS = ("web 1", "web 2")
WORKERS = ("worker 1", "worker 2")

# Short, so that a fault which has to outlast them is soon over.
_TIMEOUTS = {"worker_timeout_seconds": 3}
_POSTGRES = {"fsync": "on", "wal_retrieve_retry_interval": "50ms", "max_wal_size": "128MB"}


class Cluster:
    """On PostgreSQL each process has a home of its own, as on several machines."""

    def __init__(self, folder, database):
        self._folder, self._database = folder, database
        self.primary = self.standby = None
        self.holds = Holds(folder / "home")
        self._running = {}
        self._stack = ExitStack()

    def __enter__(self):
        with ExitStack() as stack:
            self.own_disk, self.database_disk = stack.enter_context(Disk()), stack.enter_context(Disk())
            if self._database == "postgresql":
                url = self._start_postgres(stack)
                self._homes = {name: self._new_home() for name in WEBS + WORKERS}
            else:
                url = f"sqlite:///{self.database_disk.folder}/whytree.db"
                self._homes = dict.fromkeys(WEBS + WORKERS, self._new_home())
            self._settings = {"database_url": url, "storage_url": self.own_disk.folder / "files", **_TIMEOUTS}
            stack.callback(self._kill_all)
            with ThreadPoolExecutor() as pool:
                list(pool.map(self._start, WORKERS + WEBS))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def webs(self):
        return [server for name in WEBS if (server := self._running.get(name))]

    def service_processes(self):
        return [pid for each in self._running.values() for pid in each.members()]

    def database_processes(self):
        if self.primary is None:
            return self.service_processes()
        return [self.primary.process.pid, *self.primary.backends()]

    def ended_by_themselves(self):
        return [name for name, each in self._running.items() if each.process.poll() is not None]

    def kill_and_start(self, name, on_new_machine=False):
        self._running.pop(name).kill()
        if on_new_machine:
            self._homes[name] = self._new_home()
        self._start(name)
        started = self._running[name]
        if name in WORKERS:
            eventually(lambda: "waiting for" in started.output or started.process.poll() is not None)

    def promote_standby(self):
        """The former primary is then called the standby, though it is none until it follows."""
        self.standby.promote()
        self.primary, self.standby = self.standby, self.primary
        self.database_disk, self._standby_disk = self._standby_disk, self.database_disk

    def _start_postgres(self, stack):
        self._standby_disk = stack.enter_context(Disk())
        self.primary = stack.enter_context(Postgres(self.database_disk.folder, **_POSTGRES))
        name = self.primary.new_database().rpartition("/")[2]
        self.standby = stack.enter_context(self.primary.standby(True, self._standby_disk.folder))
        stack.callback(self._stop_postgres)
        hosts = ",".join(f"127.0.0.1:{each.port}" for each in (self.primary, self.standby))
        return f"postgresql://whytree@{hosts}/{name}?target_session_attrs=read-write&connect_timeout=2"

    def _stop_postgres(self):
        for each in (self.primary, self.standby):
            each.stop("immediate")
            (self._folder / f"postgres-{each.port}.log").write_text(each.output)

    def _new_home(self):
        """A link, because a process's log lies beside its home, and is to be kept when the disk is full."""
        home = self._folder / new_name()
        (self.own_disk.folder / home.name).mkdir(mode=0o700)
        home.symlink_to(self.own_disk.folder / home.name)
        return home

    def _start(self, name):
        home = self._homes[name]
        if name in WEBS:
            self._running[name] = Server(home, "--no-worker", "--workers", "1", **self._settings)
        else:
            self._running[name] = Process(home, "worker", **self._settings)

    def _kill_all(self):
        while self._running:
            self._running.popitem()[1].kill()
