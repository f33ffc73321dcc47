import os
from pathlib import Path

import pytest

from tests.support.postgres import Postgres

TESTS = Path(__file__).resolve().parent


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
