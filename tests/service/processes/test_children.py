"""The one way to run work in a child process."""

import os
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.service.servers import eventually
from whytree.core.problems import InputError
from whytree.service.base.errors import Problem
from whytree.service.base.outages import ChildDied, outage_of
from whytree.service.context import Service
from whytree.service.processes.budget import Budget
from whytree.service.processes.children import retire_child
from whytree.service.settings import Settings


class ReadOnlyError(Exception):
    sqlstate = "25006"


def who(service):
    return os.getpid(), service.settings.home


def retire(_):
    retire_child()
    return os.getpid()


def fail(_, error):
    raise error


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def hold(_, sign: Path):
    """Lasts until the file that it makes is removed."""
    sign.touch()
    while sign.exists():
        time.sleep(0.01)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(Settings(home=tmp_path_factory.mktemp("children")))
    yield service
    service.close()


@pytest.mark.parametrize("error", [InputError("Bad.", "x"), Problem(409, "Taken.")])
def test_a_refusal_reaches_the_parent_as_it_was_raised(service, error):
    with pytest.raises(type(error)) as raised:
        service.in_child(fail, error)
    assert raised.value.args == error.args


@pytest.mark.parametrize(
    "error",
    [
        sa.exc.OperationalError(None, None, Exception()),
        sa.exc.InterfaceError(None, None, Exception()),
        sa.exc.InternalError(None, None, ReadOnlyError()),
        sa.exc.TimeoutError(),
        sqlite3.OperationalError(),
        TimeoutError(),
        FileNotFoundError(),
    ],
)
def test_an_outage_in_a_child_is_the_same_outage_in_its_parent(service, error):
    with pytest.raises(type(error)) as raised:
        service.in_child(fail, error)
    assert outage_of(raised.value) == outage_of(error) is not None


def test_a_fault_is_no_outage(service):
    with pytest.raises(RuntimeError, match="KeyError") as raised:
        service.in_child(fail, KeyError("x"))
    assert outage_of(raised.value) is None


def test_a_child_has_a_service_and_is_kept_until_it_retires_or_dies(service):
    first, home = service.in_child(who)
    assert (first != os.getpid(), home) == (True, service.settings.home)
    assert service.in_child(retire) == first
    second, _ = service.in_child(who)
    with pytest.raises(ChildDied):
        service.in_child(die)
    assert len({first, second, service.in_child(who)[0]}) == 3


def test_work_past_its_deadline_is_stopped(tmp_path):
    service = Service(Settings(home=tmp_path, max_work_seconds=1))
    with pytest.raises(Problem, match="WHYTREE_MAX_WORK_SECONDS") as raised:
        service.in_child(hold, tmp_path / "sign")
    assert raised.value.status == 503


def test_past_the_budget_work_is_refused_and_a_promotions_goes_on(tmp_path):
    service, sign = Service(Settings(home=tmp_path, max_slow_requests=1)), tmp_path / "sign"
    with ThreadPoolExecutor(1) as threads:
        for _ in range(2):
            held = threads.submit(service.in_child, hold, sign, pool="engine")
            eventually(sign.exists)
            with pytest.raises(Problem, match="WHYTREE_MAX_SLOW_REQUESTS") as raised:
                service.in_child(who)
            assert raised.value.status == 503
            service.budget.wait_until(lambda: False, 3600)
            assert service.in_child(who, pool="releases")
            sign.unlink()
            held.result()
    service.close()


def test_waiting_leaves_half_of_the_budget_to_work(tmp_path):
    budget, polls, is_over = Budget(2), [], threading.Event()
    with ThreadPoolExecutor(1) as threads:
        threads.submit(budget.wait_until, lambda: polls.append(1) or is_over.is_set(), 3600)
        eventually(lambda: len(polls) > 1)
        budget.wait_until(lambda: False, 3600)
        with budget.place(), budget.place():
            is_over.set()
