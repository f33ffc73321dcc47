import os
from collections import Counter
from pathlib import Path

import pytest

from tests.support.postgres import Postgres
from tests.support.s3 import S3
from whytree.service.processes.garbage_collection import collect_less_often

TESTS = Path(__file__).resolve().parent
# Each starts another program, so a test that asks for one is slow without saying so.
SLOW_FIXTURES = {"browser", "java", "postgres", "real_server", "s3"}
# Idle threads would spin on cores that other tests need, and Java would optimise code that it runs once.
THRIFTY = {
    "OPENBLAS_THREAD_TIMEOUT": "4",
    "OMP_WAIT_POLICY": "passive",
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


@pytest.fixture(scope="session")
def worked():
    """The folder of small textbook tables."""
    return TESTS / "data" / "worked"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which lies beside the checkout."""
    folder = TESTS.parents[1] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public data sets are not at {folder}")
    return folder


@pytest.fixture(scope="session")
def postgres():
    """A cluster that tests share. A test that stops one starts a `Postgres` of its own."""
    with Postgres() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def s3():
    with S3() as store:
        yield store


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run the service on PostgreSQL and S3")
    parser.addoption("--every-page", action="store_true", help="crawl the whole console, which takes minutes")


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "test_every_page.py" and not config.getoption("--every-page")) or None


def pytest_configure():
    collect_less_often()
    os.environ.update(THRIFTY | dict(os.environ))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
    # The files with the fewest tests are the slow ones, and would otherwise leave cores idle at the end.
    tests_in = Counter(item.path for item in items)
    items.sort(key=lambda item: (tests_in[item.path], item.path))


def _fail_a_skip_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def pytest_make_parametrize_id(val, argname):
    """A packed file holds the time, and every test process has to give a test the same name."""
    return argname if isinstance(val, bytes) else None
