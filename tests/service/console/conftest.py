import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.service.console.visitors import Tab, Visitor


@pytest.fixture(scope="session")
def browser():
    """The headless shell is Chromium's engine without the windows and toolbars, which nobody sees here."""
    if not (program := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture
def tab(browser, real_server):
    """A browser that is signed in as the admin. A console error fails the test."""
    with Tab(browser, real_server) as opened:
        yield opened.sign_in()


@pytest.fixture
def visitor(server):
    """The same with no browser, which is much quicker."""
    return Visitor(server).sign_in()
