import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.service.console.visitors import Tab, Visitor


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def tab(browser, real_server):
    """A browser that is signed in as the admin. A console error fails the test."""
    with Tab(browser, real_server) as opened:
        yield opened.sign_in()


@pytest.fixture
def visitor(server):
    """The same with no browser, which is much quicker."""
    return Visitor(server).sign_in()
