"""The kinds of fault. Each strikes, waits until the service has recovered, and says what it did."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx

from tests.faults.cluster import WEBS, WORKERS, Cluster
from tests.faults.load import SERVED, Ledger, is_unavailable, noise_table, question
from tests.faults.recovery import (
    Finding,
    every_worker_in_mid_training,
    expect,
    expect_answers,
    expect_trainings,
)

_HANGING_SECONDS = 30  # Far beyond the service's timeouts: an answer that takes so long is not coming.


@dataclass
class Strike:
    cluster: Cluster
    ledger: Ledger
    chance: random.Random
    turn: int  # How often this kind has struck before.

    def kill_web(self):
        name = WEBS[self.turn % 2]
        self.cluster.kill_and_start(name)
        expect_answers(self.cluster, self.ledger)
        return f"kill -9 {name}"

    def kill_worker(self):
        name = WORKERS[self.turn % 2]
        for_good = self.turn // 2 % 2 == 1 and self.cluster.primary is not None
        with every_worker_in_mid_training(self.cluster, self.ledger) as jobs:
            self.cluster.kill_and_start(name, on_new_machine=for_good)
        expect_answers(self.cluster, self.ledger)
        expect(f"the jobs {jobs} end", lambda: all(self.ledger.jobs[job]["finished_at"] for job in jobs))
        return f"kill -9 {name}" + (", which a new machine replaces" if for_good else "")

    def restart(self):
        crashes = self.turn % 2 == 1
        self.cluster.primary.restart("immediate" if crashes else "fast")
        self._expect_all_to_go_on()
        return "PostgreSQL " + ("crashed and restarted" if crashes else "restarted")

    def fail_over_after_crash(self):
        self.cluster.primary.stop("immediate")
        self._fail_over()
        return "the primary crashed, and the standby was promoted"

    def fail_over_from_read_only(self):
        self.cluster.primary.configure("default_transaction_read_only", "on")
        time.sleep(self.chance.uniform(0.2, 0.5))
        self._fail_over()
        return "the primary turned read-only, and the standby was promoted"

    def hang(self):
        """One in three lasts until the service gives up waiting."""
        is_long, webs, started = self.turn % 3 == 0, self.cluster.webs(), time.monotonic()
        with ThreadPoolExecutor(len(webs)) as pool, self.cluster.primary.frozen():
            if is_long:
                path = f"/models/{SERVED}/predict"
                asked = [pool.submit(_answer, web, "POST", path, json=question(self.chance)) for web in webs]
                if not all(is_unavailable(each.result()) for each in asked):
                    raise Finding(f"Predictions got {[each.result() for each in asked]}, not 503.")
            else:
                time.sleep(self.chance.uniform(0.2, 1))
            self._expect_health()
        seconds = time.monotonic() - started
        self._expect_all_to_go_on()
        return f"PostgreSQL hung for {seconds:.1f} s"

    def fill_database_disk(self):
        refused = self.ledger.unanswered["503"]
        with self.cluster.database_disk.full(self.cluster.database_processes) as keep_full:
            # The database first uses up the room that its files have within them.
            expect("writes get 503", lambda: keep_full() or self.ledger.unanswered["503"] > refused + 10)
            self._expect_health()
        if self.cluster.primary:
            self.cluster.primary.revive()
        self._expect_all_to_go_on()
        return "the database's disk was full"

    def fill_own_disk(self):
        web, table = self.chance.choice(self.cluster.webs()), noise_table(self.turn)
        with self.cluster.own_disk.full(self.cluster.service_processes) as keep_full:
            time.sleep(self.chance.uniform(0.3, 0.8))
            keep_full()
            if not is_unavailable(response := _answer(web, "POST", "/datasets", content=table)):
                raise Finding(f"An upload to a full disk got {response.status_code} {response.text}")
            self._expect_health()
        with ThreadPoolExecutor(1) as pool:
            upload = pool.submit(_answer, web, "POST", "/datasets", content=table)
            self._expect_all_to_go_on()
        if not upload.result().is_success:
            raise Finding(f"Once there was room again, an upload got {upload.result().text}")
        return "the disk of the service's own folders was full"

    def _fail_over(self):
        """The former primary stays as it is until all goes on, so the service has to leave it unprompted."""
        self.cluster.promote_standby()
        self._expect_all_to_go_on()
        self.cluster.standby.follow(self.cluster.primary, synchronous=True)

    def _expect_all_to_go_on(self):
        with ThreadPoolExecutor(1) as pool:
            answers = pool.submit(expect_answers, self.cluster, self.ledger)
            try:
                expect_trainings(self.cluster, self.ledger)
            finally:
                answers.result()

    def _expect_health(self):
        for web in self.cluster.webs():
            if not (response := _answer(web, "GET", f"{web.url}/healthz")).is_success:
                raise Finding(f"/healthz got {response.status_code} {response.text}")


def _answer(web, method, path, **request):
    try:
        return web.api.request(method, path, timeout=_HANGING_SECONDS, **request)
    except httpx.TransportError as error:
        raise Finding(f"{method} {path} got no answer: {error!r}") from None


_ON_ANY_DATABASE = {
    "web": Strike.kill_web,
    "worker": Strike.kill_worker,
    "database-disk": Strike.fill_database_disk,
    "own-disk": Strike.fill_own_disk,
}
KINDS = _ON_ANY_DATABASE | {
    "restart": Strike.restart,
    "failover": Strike.fail_over_after_crash,
    "read-only": Strike.fail_over_from_read_only,
    "hang": Strike.hang,
}


def kinds_for(database):
    return list(KINDS if database == "postgresql" else _ON_ANY_DATABASE)


def plan(kinds, count, seed):
    """(kind, turn) for each fault. Each round has every kind once."""
    chance = random.Random(seed)
    rounds = range(count // len(kinds) + 1)
    return [(kind, turn) for turn in rounds for kind in chance.sample(kinds, len(kinds))][:count]
